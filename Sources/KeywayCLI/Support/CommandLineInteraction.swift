import Keyway

/// Answers from the command line and the environment where they give one, and from the terminal otherwise.
struct CommandLineInteraction: UserInteraction, AccountNaming {
    let wantedAccount: String?
    private let output: Output
    private let fallback: String?
    private let script: ScriptedInteraction?
    private let terminal = TerminalInteraction()

    init(output: Output, pin: String?, account: String?, fallback: String?) {
        self.output = output
        self.fallback = fallback
        wantedAccount = account
        script = pin.map { ScriptedInteraction(pin: $0) }
    }

    var hasStoredPIN: Bool { script != nil }
    var isInteractive: Bool { terminal.isInteractive }

    func notify(_ event: InteractionEvent) {
        script?.notify(event)
        // A script's PIN gets no second try, so the error that follows says it all.
        if event.kind == .wrongPIN, script != nil, !output.isJSON { return }
        let suffix = event.kind == .fallback ? fallback.map { " (\($0))" } : nil
        let show = [.notice, .fallback].contains(event.kind) && event.qrCode == nil ? output.event : output.prompt
        show(
            event.kind.rawValue, suffix.map { event.message.dropLast() + $0 + "." } ?? event.commandLineMessage,
            [
                "rpId": event.relyingPartyID.map { JSONValue($0) },
                "device": event.authenticator.map { JSONValue($0.device) },
                "qrCode": event.qrCode.map { JSONValue($0) },
            ])
        guard let drawing = event.drawing else { return }
        if let terminal = Terminal() {
            terminal.write(drawing + "\n")
        } else if !output.isJSON {
            writeToStandardError(drawing)
        }
    }

    func pin(for request: PINRequest) async throws -> String? {
        if let script { return try await script.pin(for: request) }
        return try await terminal.pin(for: request)
    }

    func chooseAccount(from accounts: [Account], relyingPartyID: String) async throws -> Account? {
        try await terminal.chooseAccount(from: accounts, relyingPartyID: relyingPartyID)
    }
}
