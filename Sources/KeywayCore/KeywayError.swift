import FoundationEssentials

/// What went wrong and what to do about it. Programs match ``code``; people read the rest. It never holds a secret.
public struct KeywayError: Error, Sendable, Equatable {
    /// The kind of failure, stable across releases.
    public let code: Code
    /// The cause, as a lower-case phrase.
    public let message: String
    /// What the user can do, where something helps.
    public let remedy: String?
    /// The `DOMException` name that a browser would give, such as `NotAllowedError`.
    public package(set) var exceptionName: String?
    /// The error that an app's own code threw, such as one of its prompts, if that is what caused this one.
    public package(set) var underlyingError: (any Error)?
    /// The value behind ``remedy``, where a front end may want to word it differently.
    package private(set) var advice: (any Advice)?
    /// Facts for programs, as an object whose members `keyway --json` adds to the error.
    package var details: JSONValue?

    /// Makes an error, such as one to throw from a prompt or to test error handling with.
    ///
    /// Control characters are dropped from both texts, which may quote a server or a key.
    public init(_ code: Code, _ message: String, remedy: String? = nil) {
        self.code = code
        self.message = message.printable
        self.remedy = remedy?.printable
        self.exceptionName = code.exceptionName
    }

    /// An error whose remedy is `advice`.
    package init(_ code: Code, _ message: String, advice: any Advice) {
        self.init(code, message, remedy: advice.text)
        self.advice = advice
    }

    /// The same failure and remedy under another message, for a caller that knows more of the context.
    package func reworded(_ message: String) -> KeywayError {
        var error = KeywayError(code, message, remedy: remedy)
        (error.exceptionName, error.advice, error.details) = (exceptionName, advice, details)
        error.underlyingError = underlyingError
        return error
    }

    /// Whether the code, the texts and the exception name are all equal.
    public static func == (a: KeywayError, b: KeywayError) -> Bool {
        (a.code, a.message, a.remedy, a.exceptionName) == (b.code, b.message, b.remedy, b.exceptionName)
    }

    /// Converts any error to a `KeywayError`. One that already is a `KeywayError` is kept as it is.
    package init(_ error: any Error) {
        switch error {
        case let error as KeywayError: self = error
        case is CancellationError: self = .cancelled
        default:
            self.init(.system, "\(error)")
            underlyingError = error
        }
    }

    package static let cancelled = KeywayError(.cancelled, "cancelled")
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

    /// The classes of failure that scripts tell apart. The raw value is the exit status.
    package enum Category: Int32, Sendable {
        case failure = 1
        case input, noKey, noCredential, verification, declined, excluded, refused
        case interrupted = 130
    }
}
