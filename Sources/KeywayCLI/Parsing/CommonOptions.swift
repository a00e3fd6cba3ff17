import Keyway

extension Option {
    static let help = Option("help", letter: "h", "Show this help")
    static let verbose = Option(
        "verbose", letter: "v", "Show what is read, found and sent, on standard error. It never shows a secret")
    static let quiet = Option("quiet", letter: "q", "Show only errors and prompts on standard error")
    static let json = Option("json", "Print results as JSON, and events and errors as JSON lines on standard error")
    static let yes = Option("yes", "Confirm without being asked")
    static let device = Option(
        "device", "DEVICE",
        "The key to use: auto (USB and NFC, the default), usb, nfc, /dev/hidrawN, nfc:READER, socket:PATH, virtual, "
            + "virtual:FILE, remote:PATH or phone",
        environment: "KEYWAY_DEVICE", isRepeatable: true)
    static let fallback = Option(
        "fallback", "DEVICE", "The device to use when no key is attached", environment: "KEYWAY_FALLBACK")
    static let timeout = Option("timeout", "SECONDS", "How long to wait, for a key to be attached too")
    static let serverTimeout = Option("timeout", "SECONDS", "How long to wait for each answer of the server")
    static let account = Option(
        "account", "NAME", "The account to sign in as: its name, display name or user id")
    static let replace = Option("replace", "Replace a passkey that the key holds for the same site and user id")
    static let caFile = Option("ca-file", "FILE", "More trust roots for HTTPS, in PEM")

    /// What every command accepts.
    static let everywhere: [Option] = [.json, .verbose, .quiet, .help]
    /// What every command that uses a key accepts.
    static let keyOptions: [Option] = [.device, .fallback, SecretOption.pin.option, .askpass, .timeout]
    /// For a command that changes a key after asking, and for one that does not ask.
    static let confirmingOptions = [.yes] + keyOptions
    static let managementOptions = keyOptions + [yes.unlisted]

    /// ``managementOptions`` for a command that has no use for some of them.
    static func managementOptions(without unused: Option...) -> [Option] {
        managementOptions.map { unused.contains($0) ? $0.unlisted : $0 }
    }
}

extension SecretOption {
    static let pin = SecretOption("pin-file", variable: "KEYWAY_PIN", "the security key's PIN")
    static let appPIN = SecretOption("app-pin-file", variable: "KEYWAY_APP_PIN", "the PIN of a binding or Okta key")
}

extension Invocation {
    func timeout() throws -> Duration? {
        try self[.timeout].map { text in
            guard let seconds = Double(text), seconds > 0, seconds <= 1e7 else {
                throw usageError("--timeout takes a number of seconds above zero")
            }
            return .seconds(seconds)
        }
    }
}
