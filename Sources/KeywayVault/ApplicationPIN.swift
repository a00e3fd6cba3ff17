/// Where the PIN of a signing key comes from. It is not a security key's PIN. A new one needs four characters.
public struct ApplicationPIN: Sendable {
    /// What a prompt should show.
    public struct Request: Sendable {
        /// Whether the user is choosing a new PIN, to seal a key, and not giving an existing one.
        public let isNew: Bool
        /// Whether the last answer was wrong.
        public let isRetry: Bool
        /// The tries that this operation has left, this one included.
        public let triesLeft: Int
    }

    package let tries: Int
    package let collect: @Sendable (Request) async throws -> String?

    /// Asks through `collect`, up to `tries` times in one operation. `collect` returns nil when the user declines, and
    /// may be a `@MainActor` closure.
    public init(tries: Int = 3, collect: @escaping @Sendable (Request) async throws -> String?) {
        self.tries = max(tries, 1)
        self.collect = collect
    }

    /// A PIN that is known beforehand. It is tried once.
    public static func fixed(_ pin: String) -> Self { Self(tries: 1) { _ in pin } }

    /// Asks on the terminal, twice for a new PIN. `name` completes "Enter the PIN of …".
    package static func terminal(for name: String, tries: Int = 3) -> Self {
        Self(tries: tries) { request in
            guard let terminal = Terminal() else {
                throw KeywayError(
                    .applicationPINRequired, "\(name) needs a PIN, and there is no terminal to ask on",
                    remedy: Remedy(
                        "have the program collect the PIN, or run it on a terminal",
                        hint: "give it with --app-pin-file or KEYWAY_APP_PIN"))
            }
            guard request.isNew else {
                if request.isRetry { terminal.write("Wrong PIN. Tries left: \(request.triesLeft).\n") }
                return try await terminal.ask("Enter the PIN of \(name): ", secret: true)
            }
            while true {
                do {
                    if let pin = try await choose(for: name, { try await terminal.ask($0, secret: true) }) {
                        return pin
                    }
                    terminal.write("The two PINs differ.\n")
                } catch let error as KeywayError where error.code == .invalidInput {
                    terminal.write("Not accepted: \(error.message).\n")
                }
            }
        }
    }

    /// Asks for a new PIN twice. Nil if the entries differ. Throws `invalidInput` if the first is unfit.
    package static func choose(for name: String, _ ask: (String) async throws -> String) async throws -> String? {
        let pin = try await ask("Choose a PIN for \(name): ")
        try check(new: pin)
        return try await pin == ask("Enter it again: ") ? pin : nil
    }

    /// Throws unless a key may be sealed under `pin`. A key that is already stored opens with any PIN that it has.
    package static func check(new pin: String) throws {
        if pin.count < 4 {
            throw KeywayError(
                .invalidInput, "the new PIN is too short: a signing key's needs at least 4 characters",
                remedy: "choose a longer one; a pass phrase is best")
        }
        if pin.utf8.contains(where: { $0 < 0x20 }) {
            throw KeywayError(
                .invalidInput, "the new PIN holds a control character, such as a tab or a line break",
                remedy: "give it without that")
        }
    }

    /// Asks for the PIN and normalises it to NFC, so that an accent gives the same bytes however it was typed.
    func ask(isNew: Bool, attempt: Int = 0) async throws -> Secret {
        let pin = try await collect(Request(isNew: isNew, isRetry: attempt > 0, triesLeft: tries - attempt))
        if Task.isCancelled { throw KeywayError.cancelled }
        guard let pin else { throw KeywayError(.declined, "the PIN prompt was dismissed") }
        if isNew { try Self.check(new: pin) }
        return Secret(pin.nfcBytes)
    }
}
