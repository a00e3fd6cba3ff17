import FoundationEssentials
import KeywayVault

/// Why binding or signing failed. The callback's `failure` has the exact cause and its remedy.
public enum DeviceBindingStatus: LocalizedError, Sendable, Equatable {
    /// The user took longer than the server allows.
    case timeout
    /// The user cancelled.
    case abort
    /// This machine cannot protect or reach the key as it must.
    case unsupported(errorMessage: String?)
    /// This machine has no key for the user, or the security key that sealed it is not the one attached.
    case clientNotRegistered
    /// A PIN or a fingerprint was wrong or missing.
    case unAuthorize
    /// A custom claim has a reserved name, or a value that JSON cannot hold. The message names a reserved one.
    case invalidCustomClaims(errorMessage: String)

    /// The status as Ping's SDK spells it, with no message of its own.
    public static let invalidCustomClaims = Self.invalidCustomClaims(errorMessage: "a custom claim is not allowed")

    /// Compares two statuses. Every `invalidCustomClaims` is equal, as in Ping's SDK.
    public static func == (one: Self, other: Self) -> Bool {
        if case (.invalidCustomClaims, .invalidCustomClaims) = (one, other) { return true }
        return one.clientError == other.clientError && one.errorMessage == other.errorMessage
    }

    /// What the server is told: the name of the node's outcome.
    public var clientError: String {
        switch self {
        case .timeout: "Timeout"
        case .unsupported: "Unsupported"
        case .clientNotRegistered: "ClientNotRegistered"
        case .abort, .unAuthorize, .invalidCustomClaims: "Abort"
        }
    }

    /// What to tell the user.
    public var errorMessage: String { keywayError.message }
    /// The cause of the failure, for `localizedDescription`.
    public var errorDescription: String? { errorMessage }

    /// The nearest error of Keyway's own.
    public var keywayError: KeywayError {
        switch self {
        case .timeout: KeywayError(.timedOut, "the key was not released in time")
        case .abort: KeywayError(.declined, "the user cancelled")
        case .unsupported(let message):
            KeywayError(.missingCapability, message ?? "this machine cannot protect the key")
        case .clientNotRegistered: KeywayError(.noCredential, "this machine has no key for the user")
        case .unAuthorize: KeywayError(.verificationFailed, "the PIN or the fingerprint was wrong or missing")
        case .invalidCustomClaims(let message): KeywayError(.invalidCustomClaims, message)
        }
    }

    init(_ error: KeywayError) {
        switch (error.code, error.code.category) {
        case (.timedOut, _): self = .timeout
        case (.invalidCustomClaims, _): self = .invalidCustomClaims(errorMessage: error.message)
        case (.pinNotSet, _): self = .unsupported(errorMessage: error.description)
        case (.keyRemoved, _), (.tooManyUnconfirmedKeys, _), (_, .declined), (_, .interrupted), (_, .input):
            self = .abort
        case (_, .verification): self = .unAuthorize
        case (_, .noCredential): self = .clientNotRegistered
        default: self = .unsupported(errorMessage: error.description)
        }
    }
}

extension KeywayError.Code {
    /// A custom claim has a reserved name, or a value that JSON cannot hold.
    public static let invalidCustomClaims = Self("invalidCustomClaims", .input)
}
