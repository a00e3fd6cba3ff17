/// Asks on `/dev/tty`, and writes events to standard error. Without a terminal it has no answers.
public struct TerminalInteraction: UserInteraction {
    /// Makes an interaction that opens the terminal each time that it needs it.
    public init() {}

    /// Whether the process has a terminal.
    public var isInteractive: Bool { Terminal() != nil }

    /// Writes the event's message, and draws its QR code if it has one.
    public func notify(_ event: InteractionEvent) {
        writeToStandardError(event.message.printableLine)
        guard let drawing = event.drawing else { return }
        if let terminal = Terminal() { terminal.write(drawing + "\n") } else { writeToStandardError(drawing) }
    }

    /// Reads the PIN without echo.
    public func pin(for request: PINRequest) async throws -> String? {
        let site = request.relyingPartyID.map { " to use it at \($0)" } ?? ""
        let tries = request.triesLeft.map { " (\($0) \($0 == 1 ? "try" : "tries") left)" } ?? ""
        return try await Terminal()?.ask(
            "Enter the PIN of \(request.authenticator.name)\(site)\(tries): ", secret: true)
    }

    /// Lists the accounts by number.
    public func chooseAccount(from accounts: [Account], relyingPartyID: String) async throws -> Account? {
        guard let terminal = Terminal() else { return nil }
        return accounts[try await terminal.choose("Accounts for \(relyingPartyID):", from: accounts.labels)]
    }
}
