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
        try await Terminal()?.ask(request.prompt, secret: true)
    }

    /// Lists the accounts by number.
    public func chooseAccount(from accounts: [Account], relyingPartyID: String) async throws -> Account? {
        guard let terminal = Terminal() else { return nil }
        return accounts[try await terminal.choose("Accounts for \(relyingPartyID):", from: accounts.labels)]
    }

    /// Says what would be lost, and asks. Any answer but yes is `declined`.
    public func confirmReplacing(_ account: Account, relyingPartyID: String, on authenticator: AuthenticatorDescription)
        async throws -> Bool
    {
        guard let terminal = Terminal() else { return false }
        let loss =
            "\(authenticator) already holds a passkey for \(account.label) at \(relyingPartyID). "
            + "A new one erases it, with its prf secrets and its large blob."
        terminal.write(loss.printableLine + "\n")
        guard try await terminal.confirm("Replace it?") else {
            throw KeywayError(.declined, "not confirmed; the passkey was kept")
        }
        return true
    }
}
