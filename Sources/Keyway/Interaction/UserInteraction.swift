/// How a ceremony reaches the user. Implement it to show your own prompts; every member has a default.
///
/// The asking methods are cancelled when the ceremony is, or when its deadline passes. Return nil when there is no
/// way to ask, and throw when the user says no: any error that is not a ``KeywayError`` becomes `declined`,
/// with that error as its ``KeywayError/underlyingError``.
///
/// An interaction that wraps another should pass on all its members. With ``chooseAccount(from:relyingPartyID:)``
/// alone, a named account is still chosen among several, but is not compared with a key's only account.
public protocol UserInteraction: Sendable {
    /// Whether someone is there to plug a key in. If not, a ceremony with no key and no timeout fails at once.
    var isInteractive: Bool { get }

    /// Whether ``pin(for:)`` answers with a PIN that was given beforehand, without asking anyone.
    ///
    /// If not, a CTAP 2.0 key registers a plain second factor through U2F, which needs no PIN.
    var hasStoredPIN: Bool { get }

    /// The account that was named beforehand: a name, a display name or a base64url user id.
    ///
    /// It takes the place of ``chooseAccount(from:relyingPartyID:)``. Unlike a choice, it also refuses a key's only
    /// account, or the one picked on a phone or a desk, unless that is shown to have this name.
    var wantedAccount: String? { get }

    /// Tells the user what to do next. It may be called on any thread, and must return promptly.
    func notify(_ event: InteractionEvent)

    /// The key's PIN. With nil, a ceremony that only prefers verification goes on without it.
    func pin(for request: PINRequest) async throws -> String?

    /// One of several `accounts` that a key holds for the site.
    func chooseAccount(from accounts: [Account], relyingPartyID: String) async throws -> Account?

    /// Whether a registration may erase the passkey of `account` on `authenticator`. With false, it fails with
    /// `alreadyRegistered`. It is not asked if ``KeyAccess/replacesPasskeys`` is set.
    func confirmReplacing(_ account: Account, relyingPartyID: String, on authenticator: AuthenticatorDescription)
        async throws -> Bool
}

extension UserInteraction {
    /// By default there is no user to plug a key in.
    public var isInteractive: Bool { false }
    /// By default no PIN was given beforehand.
    public var hasStoredPIN: Bool { false }
    /// By default no account was named beforehand.
    public var wantedAccount: String? { nil }
    /// By default nothing is shown.
    public func notify(_ event: InteractionEvent) {}
    /// By default no PIN is available.
    public func pin(for request: PINRequest) async throws -> String? { nil }
    /// By default no account is chosen, so several are the error `accountChoiceNeeded`.
    public func chooseAccount(from accounts: [Account], relyingPartyID: String) async throws -> Account? { nil }
    /// By default no passkey is replaced.
    public func confirmReplacing(_ account: Account, relyingPartyID: String, on authenticator: AuthenticatorDescription)
        async throws -> Bool
    { false }
}

/// What a PIN prompt should show.
public struct PINRequest: Sendable {
    /// The key that will get the PIN. No other does.
    public let authenticator: AuthenticatorDescription
    /// The site; nil when the key itself is being managed.
    public let relyingPartyID: String?
    /// Wrong PINs left before the key blocks itself, if it says.
    public let triesLeft: Int?
    /// Whether a PIN was already given in this ceremony. A stored PIN should not be given again.
    public let isRetry: Bool
    /// Whether the key refused the last PIN. A retry may also be for another key.
    package var followsWrongPIN = false

    /// A request such as a ceremony makes, for testing a prompt.
    public init(
        authenticator: AuthenticatorDescription, relyingPartyID: String? = nil, triesLeft: Int? = nil,
        isRetry: Bool = false
    ) {
        self.authenticator = authenticator
        self.relyingPartyID = relyingPartyID
        self.triesLeft = triesLeft
        self.isRetry = isRetry
    }

    /// The question, for a terminal or an askpass program.
    package var prompt: String {
        "Enter the PIN of \(authenticator.name)\(relyingPartyID.map { " to use it at \($0)" } ?? "")\(triesNote): "
    }

    /// The tries left, in brackets after a space. Empty if the key does not say.
    package var triesNote: String { triesLeft.map { " (\($0) \($0 == 1 ? "try" : "tries") left)" } ?? "" }

    /// Why only a PIN that a person types may be sent, since a wrong one could soon block the key. Nil if any may be.
    package var reasonToWithhold: String? {
        triesLeft.flatMap { $0 < 3 ? "\(authenticator) has fewer than 3 tries left (\($0))" : nil }
    }
}

/// Something that the user should do or know.
public struct InteractionEvent: Sendable {
    /// What happened. Later releases add more kinds; show ``InteractionEvent/message`` for any that you do not know.
    public struct Kind: Sendable, Hashable {
        /// The name that `keyway --json` prints.
        public let rawValue: String

        package init(_ rawValue: String) { self.rawValue = rawValue }

        /// No key is attached, or a card was lifted too early.
        public static let insert = Self("insert")
        /// A key waits for a touch.
        public static let touch = Self("touch")
        /// Several keys blink, and the one that is touched will be used.
        public static let select = Self("select")
        /// A key waits for a finger on its reader.
        public static let fingerprint = Self("fingerprint")
        /// The key did not recognise the finger.
        public static let wrongFingerprint = Self("wrongFingerprint")
        /// The PIN was wrong.
        public static let wrongPIN = Self("wrongPIN")
        /// No key is attached, so the fallback is used.
        public static let fallback = Self("fallback")
        /// Something that the user may want to know, and need not act on now.
        public static let notice = Self("notice")
        /// The key has to be pulled out, and then plugged in again.
        public static let replug = Self("replug")
    }

    /// The kind of event, by which a program chooses what to show.
    public let kind: Kind
    /// A sentence for the user, safe to print.
    public let message: String
    /// The site, in a ceremony.
    public let relyingPartyID: String?
    /// The authenticator that is meant, if one is.
    public let authenticator: AuthenticatorDescription?
    /// Text to show as a QR code. It holds a secret: do not log it.
    public package(set) var qrCode: String?
    /// ``qrCode`` drawn for a terminal.
    package var drawing: String?
    /// ``message``, with any remedy in it as the command line words it.
    package private(set) var commandLineMessage: String

    /// An event such as a ceremony makes, for testing a prompt. Control characters are dropped from `message`.
    public init(
        _ kind: Kind, _ message: String, relyingPartyID: String? = nil, authenticator: AuthenticatorDescription? = nil
    ) {
        self.kind = kind
        self.message = message.printable
        self.commandLineMessage = self.message
        self.relyingPartyID = relyingPartyID
        self.authenticator = authenticator
    }

    /// A notice whose message is `statement` and then `remedy`.
    package init(
        notice statement: String, remedy: Remedy?, relyingPartyID: String? = nil,
        authenticator: AuthenticatorDescription? = nil
    ) {
        let message = statement + (remedy.map { "; \($0.text)" } ?? ".")
        self.init(.notice, message, relyingPartyID: relyingPartyID, authenticator: authenticator)
        if let remedy { commandLineMessage = "\(statement.printable); \(remedy.hint)" }
    }
}
