/// CTAP messages over a link, within one ceremony. It minds the deadline, and tells the user when to touch.
///
/// A CTAP status other than success is thrown as `CTAPStatus`.
final class KeyChannel {
    /// What a touch is for.
    enum Prompt {
        case confirm, choose
        /// A reset, on a key that wants its touch held.
        case hold
    }

    /// A card wants a new tap: the last one was spent on an operation, or is too long ago.
    struct SpentTap: Error {}

    /// The commands during which a key may wait for a touch or a finger.
    private static let commandsThatWait: [CTAPCommand] = [
        .makeCredential, .getAssertion, .selection, .clientPIN, .reset, .bioEnrollment, .bioEnrollmentPreview,
    ]

    private(set) var key: AuthenticatorDescription
    private let waiter: Waiter
    private let link: any Link
    private let ceremony: Ceremony
    private var hasPIN = false

    init(to key: SecurityKey, ceremony: Ceremony, waiter: Waiter) throws {
        try waiter.check()
        link = try ceremony.waitingWhileBusy(key.description, waiter: waiter) { try key.connect(waiter) }
        (self.key, self.ceremony, self.waiter) = (key.description, ceremony, waiter)
    }

    /// Falls back to U2F only if the key says that it has no CTAP2, never because it misbehaved.
    func readInfo() throws -> KeyInfo {
        guard link.capabilities.contains(.cbor) else { return .u2fOnly }
        do {
            let (status, body, _) = try transact(.getInfo, nil, prompt: nil)
            guard status == .ok else { throw status }
            let info = KeyInfo(try response(in: map(in: body)))
            guard !info.versions.isEmpty else { throw KeywayError.fault(in: key, "names no protocol version") }
            if info.isVirtual { key.isVirtual = true }
            hasPIN = info.hasPIN
            return info
        } catch CTAPStatus.invalidCommand where !link.capabilities.contains(.noU2F) {
            return .u2fOnly
        }
    }

    /// Sends a request, and reads the reply as a `Response`.
    func ask<Response: CTAPMap>(_ command: CTAPCommand, _ parameters: CBOR? = nil, prompt: Prompt? = nil) throws
        -> Response
    {
        try response(in: send(command, parameters, prompt: prompt))
    }

    /// The reply's map, which is empty for a bare success. `prompt` is announced if the key waits for a touch.
    @discardableResult
    func send(_ command: CTAPCommand, _ parameters: CBOR? = nil, prompt: Prompt? = nil) throws -> CBOR {
        let (status, body, _) = try transact(command, parameters, prompt: prompt)
        guard status == .ok else { throw status }
        return try map(in: body)
    }

    /// The reply's status and the bytes after it, and whether the key waited for the user first.
    ///
    /// Throws ``KeyTimer/Expired`` or ``SpentTap`` if the request is worth sending again.
    func transact(_ command: CTAPCommand, _ parameters: CBOR?, prompt: Prompt?) throws -> (
        status: CTAPStatus, body: Bytes, hasWaited: Bool
    ) {
        let summary = CTAP2.RequestSummary(command, parameters)
        var timer = KeyTimer(lacksPIN: hasPIN && !summary.isAuthenticated)
        let reply = try exchange(.cbor, command.request(parameters), prompt: prompt, timer: &timer)
        guard let status = reply.first.map(CTAPStatus.init) else { throw malformedReply }
        Trace.log("\(key.device): \(summary): \(status.name)")
        if Self.commandsThatWait.contains(command),
            timer.allowsRetry(after: status, isVirtual: key.isVirtual, isInteractive: ceremony.isInteractive)
        {
            throw KeyTimer.Expired()
        }
        // Cards say "PIN blocked for now" when they mean that the tap is spent.
        if prompt != nil, command != .reset, key.transport == .nfc,
            [.pinAuthBlocked, .presenceRequired].contains(status)
        {
            throw SpentTap()
        }
        return (timer.meaning(of: status), Bytes(reply.dropFirst()), timer.hasWaited)
    }

    /// With `pollsForTouch`, the deadline passing means that the key was not touched.
    func sendU2F(_ request: Bytes, pollsForTouch: Bool = false) throws -> APDU.Response {
        var timer = KeyTimer(awaitedTouch: pollsForTouch)
        guard let reply = APDU.Response(decoding: try exchange(.message, request, prompt: nil, timer: &timer)) else {
            throw malformedReply
        }
        let name = request.dropFirst().first == 1 ? "register" : pollsForTouch ? "authenticate" : "check"
        Trace.log("\(key.device): U2F \(name): \(Bytes(bigEndian: reply.status).hex)")
        return reply
    }

    func announce(_ prompt: Prompt?) {
        guard let prompt else { return }
        let action =
            switch prompt {
            case _ where key.transport == .nfc: "Keep the key on \(key.name)"
            case .confirm: "Touch \(key)"
            case .choose: "Touch \(key) to choose it"
            case .hold: "Touch \(key), and hold it until it stops blinking"
            }
        ceremony.notify(prompt == .choose ? .select : .touch, "\(action)\(ceremony.forSite).", about: key)
    }

    /// Waits for a card that was lifted. True if it had to be connected to anew, and so may be another.
    func resume() throws -> Bool {
        do {
            return try link.reconnectIfLifted(waiter: waiter) {
                ceremony.notify(.insert, "Put the key back on \(key.name), and hold it on the reader.", about: key)
            }
        } catch let error as KeywayError where error.code == .timedOut {
            throw KeywayError.notTappedAgain
        }
    }

    func renewPresence() throws { try link.renewPresence(waiter: waiter) }

    func close() { link.close() }

    var malformedReply: KeywayError { .fault(in: key, "sent a malformed reply") }

    private func map(in body: Bytes) throws -> CBOR {
        var reader = ByteReader(body)
        guard let reply = body.isEmpty ? [:] : reader.cbor(), reply.map != nil else { throw malformedReply }
        return reply
    }

    private func response<Response: CTAPMap>(in reply: CBOR) throws -> Response {
        guard let response = Response(lenient: reply) else { throw malformedReply }
        return response
    }

    private func exchange(_ command: CTAPHID.Command, _ payload: Bytes, prompt: Prompt?, timer: inout KeyTimer) throws
        -> Bytes
    {
        var prompt = prompt
        return try ceremony.waitingWhileBusy(key, waiter: waiter) {
            let start = ContinuousClock.now
            defer { timer.elapsed = start.duration(to: .now) }
            do {
                return try link.exchange(command, payload, waiter: waiter) { progress in
                    timer.awaitedTouch = progress == .presenceNeeded
                    // Not every key says that it is waiting.
                    let isSlow = key.transport != .nfc && start.duration(to: .now) >= .seconds(1)
                    if timer.awaitedTouch || isSlow { announce(prompt.take()) }
                }
            } catch let error as KeywayError where error.code == .timedOut && timer.awaitedTouch {
                throw CTAPStatus.userActionTimeout
            }
        }
    }
}
