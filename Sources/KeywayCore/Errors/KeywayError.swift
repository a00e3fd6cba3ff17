import FoundationEssentials

/// What went wrong and what to do about it. Programs match ``code``; people read the rest. It never holds a secret.
public struct KeywayError: Error, Sendable, Equatable {
    /// The kind of failure, stable across releases.
    public let code: Code
    /// The cause, as a lower-case phrase.
    public let message: String
    /// What the user can do, where something helps.
    public var remedy: String? { fullRemedy?.text }
    /// The `DOMException` name that a browser would give, such as `NotAllowedError`.
    public package(set) var exceptionName: String?
    /// The error that an app's own code threw, such as one of its prompts, if that is what caused this one.
    public package(set) var underlyingError: (any Error)?
    /// ``remedy``, with the command line's wording.
    package let fullRemedy: Remedy?
    /// What the client acts on, where the code alone does not say enough.
    package private(set) var fact: Fact?
    /// Facts for programs, as an object whose members `keyway --json` adds to the error.
    package var details: JSONValue?
    /// The server's reply behind this error, in a type of the module that read it.
    package var reply: (any Sendable)?

    /// Makes an error, such as one to throw from a prompt or to test error handling with.
    ///
    /// Control characters are dropped from both texts, which may quote a server or a key.
    public init(_ code: Code, _ message: String, remedy: String? = nil) {
        self.init(code, message, remedy: remedy.map { Remedy($0) })
    }

    package init(_ code: Code, _ message: String, remedy: Remedy?, fact: Fact? = nil) {
        self.code = code
        self.message = message.printable
        self.fullRemedy = remedy
        self.fact = fact
        self.exceptionName = code.exceptionName
    }

    /// The remedy as the command line words it.
    package var hint: String? { fullRemedy?.hint }
    /// The cause and then the hint, for a warning on the command line.
    package var explanation: String { hint.map { "\(message); \($0)" } ?? message }

    /// The same failure under another message, and maybe another remedy, for a caller that knows more of the context.
    package func reworded(_ message: String, remedy: Remedy? = nil) -> KeywayError {
        var error = KeywayError(code, message, remedy: remedy ?? fullRemedy, fact: fact)
        (error.exceptionName, error.details, error.underlyingError) = (exceptionName, details, underlyingError)
        error.reply = reply
        return error
    }

    /// This error, followed by what a server may have changed all the same.
    package func noting(_ changes: [String], remedy: Remedy? = nil) -> KeywayError {
        let fresh = changes.reduce(into: [String]()) { if !message.contains($1), !$0.contains($1) { $0.append($1) } }
        guard !fresh.isEmpty else { return self }
        return reworded(
            ([self == .cancelled ? "interrupted" : message] + fresh).joined(separator: "; "), remedy: remedy)
    }

    /// Whether the code, the texts and the exception name are all equal.
    public static func == (a: KeywayError, b: KeywayError) -> Bool {
        (a.code, a.message, a.remedy, a.exceptionName) == (b.code, b.message, b.remedy, b.exceptionName)
    }

    /// Converts any error to a `KeywayError`. One that already is a `KeywayError` is kept as it is.
    package init(_ error: any Error) {
        switch error {
        case let error as KeywayError: self = error
        case let error as any KeywayErrorWrapper: self = error.keywayError
        case is CancellationError: self = .cancelled
        default:
            self.init(.system, "\(error)")
            underlyingError = error
        }
    }

    package static let cancelled = KeywayError(.cancelled, "cancelled")
}

/// An error in the form that a vendor's SDK gives it.
package protocol KeywayErrorWrapper: Error {
    var keywayError: KeywayError { get }
}

extension KeywayError: LocalizedError, CustomStringConvertible {
    /// The cause of the failure, for `localizedDescription`.
    public var errorDescription: String? { message }
    /// What the user can do about the failure; nil if nothing helps.
    public var recoverySuggestion: String? { remedy }
    /// The cause, then the remedy.
    public var description: String { remedy.map { "\(message); \($0)" } ?? message }
}

extension KeywayError {
    /// A kind of failure. Later releases add more, so give a `switch` a default.
    public struct Code: Sendable, Hashable, CustomStringConvertible {
        /// The name that `keyway --json` prints.
        public let rawValue: String
        package let category: Category
        let exceptionName: String?

        package init(_ rawValue: String, _ category: Category, exception: String? = nil) {
            self.rawValue = rawValue
            self.category = category
            self.exceptionName = exception
        }

        /// The code's name, such as `timedOut`.
        public var description: String { rawValue }
    }

    package enum Fact: Sendable, Equatable {
        /// A given PIN was not sent, because the key has too few tries left.
        case pinWithheld
        /// A library is absent, as opposed to broken.
        case notInstalled
        /// pcscd refuses this user, so its readers may as well be empty.
        case cardServiceRefused
        /// pcscd does not answer, and may well have a card on a reader.
        case cardServiceStalled
        /// A card that shows no FIDO applet lies on a reader. The reader works, so a key may still be tapped.
        case noFIDOApplet
        /// The key holds a passkey for the account, as a silent probe showed.
        case holdsAccount
        /// The key states built-in verification and refuses to do it, so the request can be planned without.
        case refusedVerification
        /// The key at this device name may hide the credential until its PIN is given.
        case mayHideCredential(device: String)
        /// A certificate of a metadata BLOB's signer is on a revocation list.
        case signerRevoked
    }

    /// The classes of failure that scripts tell apart. The raw value is the exit status.
    package enum Category: Int32, Sendable {
        case failure = 1
        case input, noKey, noCredential, verification, declined, excluded, refused
        case interrupted = 130
    }
}
