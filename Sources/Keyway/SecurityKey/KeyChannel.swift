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

    init(_ link: any Link, to key: AuthenticatorDescription, ceremony: Ceremony, waiter: Waiter) {
        self.link = link
        self.key = key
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
        // A finger for a token was asked for already, in other words.
        var reader = ByteReader(try exchange(.cbor, command.request(parameters), prompts: command != .clientPIN))
        guard let status = reader.byte().map(CTAPStatus.init) else { throw malformedReply }
        guard status == .ok else { throw status }
        guard let reply = reader.rest.isEmpty ? [:] : reader.cbor(), reply.map != nil else { throw malformedReply }
        return reply
    }

    func sendU2F(_ request: Bytes) throws -> APDU.Response {
        guard let reply = APDU.Response(decoding: try exchange(.message, request, prompts: false)) else {
            throw malformedReply
        }
        return reply
    }

    func promptForTouch() {
        guard let kind = touchPrompt else { return }
        touchPrompt = nil
        let purpose = kind == .select ? " to choose it" : ""
        let site = ceremony.relyingPartyID.map { " for \($0)" } ?? ""
        ceremony.notify(kind, "Touch \(key)\(purpose)\(site).", about: key)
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

    func close() { link.close() }

    var malformedReply: KeywayError { .fault(in: key, "sent a malformed reply") }

    private func exchange(_ command: CTAPHID.Command, _ payload: Bytes, prompts: Bool) throws -> Bytes {
        var awaitsTouch = false
        do {
            return try link.exchange(command, payload, waiter: waiter) { progress in
                awaitsTouch = progress == .presenceNeeded
                if awaitsTouch, prompts { promptForTouch() }
            }
        } catch let error as KeywayError where error.code == .timedOut {
            if awaitsTouch || command == .message && touchPrompt == nil { throw CTAPStatus.userActionTimeout }
            throw KeywayError(.timedOut, "\(key) did not answer in time", remedy: "plug it in again")
        }
    }
}
