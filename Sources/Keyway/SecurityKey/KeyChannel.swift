/// CTAP messages over a link, within one ceremony: it minds the deadline and tells the user when to touch.
///
/// A CTAP status other than success is thrown as `CTAPStatus`.
final class KeyChannel {
    var key: AuthenticatorDescription
    let waiter: Waiter
    private let link: any Link
    private let ceremony: Ceremony
    /// What to say, once, when the key next waits for the user.
    var touchPrompt: InteractionEvent.Kind? = .touch

    init(to key: SecurityKey, ceremony: Ceremony, waiter: Waiter) throws {
        do {
            link = try key.connect(waiter)
        } catch let error as KeywayError where error.code == .timedOut {
            throw KeywayError.silent(key.description)
        }
        self.key = key.description
        self.ceremony = ceremony
        self.waiter = waiter
    }

    /// Falls back to U2F only if the key says that it has no CTAP2, never because it misbehaved.
    func readInfo() throws -> KeyInfo {
        guard link.capabilities.contains(.cbor) else { return .u2fOnly }
        do {
            let info = KeyInfo(try send(.getInfo))
            guard !info.versions.isEmpty else { throw KeywayError.fault(in: key, "names no protocol version") }
            return info
        } catch CTAPStatus.invalidCommand where !link.capabilities.contains(.noU2F) {
            return .u2fOnly
        }
    }

    /// The reply's map, which is empty for a bare success.
    @discardableResult
    func send(_ command: CTAPCommand, _ parameters: CBOR? = nil) throws -> CBOR {
        let isCeremony = command == .makeCredential || command == .getAssertion
        let wantsTouch = isCeremony && parameters?[5]?["up"] != false || command == .selection || command == .reset
        var reader = ByteReader(try exchange(.cbor, command.request(parameters), wantsTouch: wantsTouch))
        guard let status = reader.byte().map(CTAPStatus.init) else { throw malformedReply }
        // Cards say "PIN blocked for now" when they mean that the tap is spent, or too long ago.
        if isCeremony, wantsTouch, key.transport == .nfc, status == .pinAuthBlocked || status == .presenceRequired {
            throw SpentTap()
        }
        guard status == .ok else { throw status }
        guard let reply = reader.rest.isEmpty ? [:] : reader.cbor(), reply.map != nil else { throw malformedReply }
        return reply
    }

    func sendU2F(_ request: Bytes) throws -> APDU.Response {
        guard let reply = APDU.Response(decoding: try exchange(.message, request, wantsTouch: false)) else {
            throw malformedReply
        }
        return reply
    }

    func promptForTouch() {
        guard let kind = touchPrompt else { return }
        touchPrompt = nil
        let purpose = kind == .select ? " to choose it" : ""
        let site = ceremony.relyingPartyID.map { " for \($0)" } ?? ""
        let action = key.transport == .nfc ? "Keep the key on \(key.name)" : "Touch \(key)\(purpose)"
        ceremony.notify(kind, "\(action)\(site).", about: key)
    }

    /// After a prompt, during which a card may have been lifted. True if it was.
    func resume() throws -> Bool {
        var wasLifted = false
        try link.resume(waiter: waiter) {
            wasLifted = true
            ceremony.notify(.insert, "Put the key back on \(key).", about: key)
        }
        return wasLifted
    }

    /// Runs `operation`, and again with new power if a card wants another tap. The card has then lost its token.
    func renewingTap<Value>(_ operation: () throws -> Value) throws -> Value {
        for isRetry in [false, true] {
            if isRetry { try link.renewPresence(waiter: waiter) }
            do { return try operation() } catch is SpentTap {}
        }
        throw KeywayError(
            .timedOut, "the card on \(key) wants a new tap", remedy: "lift it off the reader and try again")
    }

    private struct SpentTap: Error {}

    func close() { link.close() }

    var malformedReply: KeywayError { .fault(in: key, "sent a malformed reply") }

    private func exchange(_ command: CTAPHID.Command, _ payload: Bytes, wantsTouch: Bool) throws -> Bytes {
        var awaitsTouch = false
        let start = ContinuousClock.now
        do {
            return try link.exchange(command, payload, waiter: waiter) { progress in
                awaitsTouch = progress == .presenceNeeded
                // Not every key says that it is waiting.
                let isSlow = key.transport != .nfc && start.duration(to: .now) >= .seconds(1)
                if wantsTouch, awaitsTouch || isSlow { promptForTouch() }
            }
        } catch let error as KeywayError where error.code == .timedOut {
            if awaitsTouch || command == .message && touchPrompt == nil { throw CTAPStatus.userActionTimeout }
            throw KeywayError.silent(key)
        }
    }
}
