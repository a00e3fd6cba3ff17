import KeywayVirtual

/// The user of one call. Answers come from its parameters, or with `prompts` from the client; never from a terminal.
struct RPCUser: UserInteraction {
    let isInteractive: Bool
    let wantedAccount: String?
    private let call: RPCCall
    private let key: OpenKey
    private let stored: ScriptedInteraction
    private let lastAnswer = Locked<String?>(nil)

    init(_ call: RPCCall, key: OpenKey) throws {
        (self.call, self.key) = (call, key)
        (isInteractive, wantedAccount) = (try call.flag("prompts"), try call.string("account"))
        let given = try call.string("pin").map { key.own == nil ? $0.withoutLineEnd : $0 }
        stored = ScriptedInteraction(pin: given ?? (isInteractive ? nil : key.pin))
    }

    var hasStoredPIN: Bool { stored.hasStoredPIN }

    func notify(_ event: InteractionEvent) {
        stored.notify(event)
        call.event(
            event.kind.rawValue, event.message,
            ["rpId": event.relyingPartyID, "device": event.authenticator?.device, "qrCode": event.qrCode])
    }

    func pin(for request: PINRequest) async throws -> String? {
        guard isInteractive, !hasStoredPIN else { return try await stored.pin(for: request) }
        let pin = try await ask(
            "pin",
            [
                "rpId": request.relyingPartyID, "device": request.authenticator.device,
                "name": request.authenticator.name, "triesLeft": request.triesLeft, "wrong": request.followsWrongPIN,
                "message": request.prompt.trimmed,
            ])?.withoutLineEnd
        // The answer may be a saved PIN that nobody is watching, so it is kept from using up the key's tries.
        if lastAnswer.withLock({ exchange(&$0, with: pin) }) == pin, pin != nil, request.followsWrongPIN {
            throw KeywayError(
                .wrongPIN, "wrong PIN for \(request.authenticator)\(request.triesNote), and it was given again",
                remedy: "check it before trying again; it was not sent a second time")
        }
        return pin
    }

    func chooseAccount(from accounts: [Account], relyingPartyID: String) async throws -> Account? {
        if let picked = try await key.state()?.pick(from: accounts, at: relyingPartyID) { return picked }
        guard isInteractive else { return nil }
        let name = try await ask("account", ["rpId": relyingPartyID, "accounts": accounts.json])
        return try name.map { try accounts.named($0, at: relyingPartyID) }
    }

    /// Nil if the client has no such dialog, and so answers "method not found". Null declines, and so does another error.
    private func ask(_ method: String, _ params: Output.Members) async throws -> String? {
        let reply = try await call.ask(method, params)
        if reply["error"]?["code"]?.int == -32601 { return nil }
        let answer = reply["result"] ?? .null
        if answer.isNull { throw KeywayError(.declined, "the request for the \(method) was declined") }
        guard let text = answer.string else {
            throw KeywayError(.invalidInput, "the answer to the request \(method) is neither a string nor null")
        }
        return text
    }
}

extension String {
    /// A PIN that was read from a file or a program ends in a line break, which would cost a real key one of its tries.
    fileprivate var withoutLineEnd: String { last?.isNewline == true ? String(dropLast()) : self }
}
