/// CTAP messages over a link, within one ceremony: it minds the deadline and tells the user when to touch.
///
/// A CTAP status other than success is thrown as `CTAPStatus`.
final class KeyChannel {
    private(set) var key: AuthenticatorDescription
    private let waiter: Waiter
    private let link: any Link
    private let ceremony: Ceremony

    init(to key: SecurityKey, ceremony: Ceremony, waiter: Waiter) throws {
        try waiter.check()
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
            let info = KeyInfo(try ask(.getInfo))
            guard !info.versions.isEmpty else { throw KeywayError.fault(in: key, "names no protocol version") }
            if info.isVirtual { key.isVirtual = true }
            return info
        } catch CTAPStatus.invalidCommand where !link.capabilities.contains(.noU2F) {
            return .u2fOnly
        }
    }

    /// Sends a request, and reads the reply as a `Response`.
    func ask<Response: CTAPMap>(_ command: CTAPCommand, _ parameters: CBOR? = nil, prompt: InteractionEvent.Kind? = nil)
        throws -> Response
    {
        guard let response = Response(lenient: try send(command, parameters, prompt: prompt)) else {
            throw malformedReply
        }
        return response
    }

    /// The reply's map, which is empty for a bare success. `prompt` is announced if the key waits for a touch.
    @discardableResult
    func send(_ command: CTAPCommand, _ parameters: CBOR? = nil, prompt: InteractionEvent.Kind? = nil) throws -> CBOR {
        var reader = ByteReader(try exchange(.cbor, command.request(parameters), prompt: prompt))
        guard let status = reader.byte().map(CTAPStatus.init) else { throw malformedReply }
        Trace.log("\(key.device): \(CTAP2.RequestSummary(command, parameters)): \(status.name)")
        // Cards say "PIN blocked for now" when they mean that the tap is spent, or too long ago.
        if prompt != nil, command != .reset, key.transport == .nfc,
            status == .pinAuthBlocked || status == .presenceRequired
        {
            throw SpentTap()
        }
        guard status == .ok else { throw status }
        guard let reply = reader.rest.isEmpty ? [:] : reader.cbor(), reply.map != nil else { throw malformedReply }
        return reply
    }

    /// With `pollsForTouch`, the deadline passing means that the key was not touched.
    func sendU2F(_ request: Bytes, pollsForTouch: Bool = false) throws -> APDU.Response {
        guard let reply = APDU.Response(decoding: try exchange(.message, request, awaitsTouch: pollsForTouch)) else {
            throw malformedReply
        }
        Trace.log("\(key.device): U2F \(request.prefix(3).hex): \(Bytes(bigEndian: reply.status).hex)")
        return reply
    }

    func announce(_ prompt: InteractionEvent.Kind?) {
        guard let prompt else { return }
        let purpose = prompt == .select ? " to choose it" : ""
        let action = key.transport == .nfc ? "Keep the key on \(key.name)" : "Touch \(key)\(purpose)"
        ceremony.notify(prompt, "\(action)\(ceremony.forSite).", about: key)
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

    private func exchange(
        _ command: CTAPHID.Command, _ payload: Bytes, prompt: InteractionEvent.Kind? = nil, awaitsTouch: Bool = false
    ) throws -> Bytes {
        var (prompt, awaitsTouch) = (prompt, awaitsTouch)
        let start = ContinuousClock.now
        do {
            return try link.exchange(command, payload, waiter: waiter) { progress in
                awaitsTouch = progress == .presenceNeeded
                // Not every key says that it is waiting.
                let isSlow = key.transport != .nfc && start.duration(to: .now) >= .seconds(1)
                if awaitsTouch || isSlow { announce(prompt.take()) }
            }
        } catch let error as KeywayError where error.code == .timedOut {
            if awaitsTouch { throw CTAPStatus.userActionTimeout }
            throw KeywayError.silent(key)
        }
    }
}
