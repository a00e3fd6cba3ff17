// This file imports full Foundation for CustomNSError. The command line does not link this module, so it stays small.
import Foundation

// swift-format-ignore: AlwaysUseLowerCamelCase
/// The domain of ``ASAuthorizationError``.
public let ASAuthorizationErrorDomain = "com.apple.AuthenticationServices.AuthorizationError"

/// Why a controller's requests failed: Apple's code, and beneath it Keyway's own error.
public struct ASAuthorizationError: LocalizedError, CustomNSError, CustomStringConvertible, Equatable {
    /// Apple's error codes.
    public struct Code: RawRepresentable, Sendable, Hashable {
        /// The code's number, the same as on iOS.
        public let rawValue: Int
        /// The code that has this number.
        public init(rawValue: Int) { self.rawValue = rawValue }

        /// A system call or a library failed.
        public static let unknown = Self(rawValue: 1000)
        /// The flow was cancelled, declined or timed out, or nothing holds a matching credential.
        public static let canceled = Self(rawValue: 1001)
        /// The authenticator's response is malformed, or is one that a server would refuse.
        public static let invalidResponse = Self(rawValue: 1002)
        /// No authenticator that could serve the request is available.
        public static let notHandled = Self(rawValue: 1003)
        /// Any other failure, such as a wrong PIN or a refused origin.
        public static let failed = Self(rawValue: 1004)
        /// The user would have had to be asked for something, and could not be.
        public static let notInteractive = Self(rawValue: 1005)
        /// The authenticator holds one of the excluded credentials.
        public static let matchedExcludedCredential = Self(rawValue: 1006)
        /// Keyway never reports this code. It is declared so that a `switch` from iOS compiles.
        public static let credentialImport = Self(rawValue: 1007)
        /// Keyway never reports this code. It is declared so that a `switch` from iOS compiles.
        public static let credentialExport = Self(rawValue: 1008)
        /// Keyway never reports this code. It is declared so that a `switch` from iOS compiles.
        public static let preferSignInWithApple = Self(rawValue: 1009)
        /// Keyway never reports this code. It is declared so that a `switch` from iOS compiles.
        public static let deviceNotConfiguredForPasskeyCreation = Self(rawValue: 1010)

        /// Lets `catch ASAuthorizationError.canceled` match.
        public static func ~= (code: Self, error: any Error) -> Bool { (error as? ASAuthorizationError)?.code == code }
    }

    /// The kind of failure, as one of Apple's codes.
    public let code: Code
    /// The exact cause, which tells a wrong PIN from a blocked one, and the remedy.
    public let underlyingError: KeywayError

    init(_ error: any Error) {
        underlyingError = KeywayError(error)
        code =
            switch underlyingError.code {
            case .cancelled, .declined, .timedOut, .noCredential: .canceled
            case .alreadyRegistered: .matchedExcludedCredential
            case .keyFault: .invalidResponse
            case .noKey: .notHandled
            case .pinRequired, .accountChoiceNeeded, .keyChoiceNeeded, .notImmediatelyAvailable: .notInteractive
            case .system, .missingLibrary: .unknown
            default: .failed
            }
    }

    /// The domain that the error has as an `NSError`, which is ``ASAuthorizationErrorDomain``.
    public static var errorDomain: String { ASAuthorizationErrorDomain }
    /// The number of ``code``, which is also the error's `code` as an `NSError`.
    public var errorCode: Int { code.rawValue }
    /// The cause and the underlying error, under the keys that `NSError` has for them.
    public var errorUserInfo: [String: Any] {
        [NSLocalizedDescriptionKey: underlyingError.message, NSUnderlyingErrorKey: underlyingError]
    }
    /// The cause of the failure, for `localizedDescription`.
    public var errorDescription: String? { underlyingError.message }
    /// The remedy, where there is one.
    public var recoverySuggestion: String? { underlyingError.remedy }
    /// The cause, the remedy and Apple's number.
    public var description: String { "\(underlyingError) (\(errorCode))" }
}

extension ASAuthorizationError {
    /// The code for a failed system call or library.
    public static let unknown = Code.unknown
    /// The code for a flow that was cancelled, declined or timed out, or that found no matching credential.
    public static let canceled = Code.canceled
    /// The code for an authenticator's response that is malformed, or that a server would refuse.
    public static let invalidResponse = Code.invalidResponse
    /// The code for a request that no available authenticator could serve.
    public static let notHandled = Code.notHandled
    /// The code for any failure that has no code of its own, such as a wrong PIN.
    public static let failed = Code.failed
    /// The code for a request that needed a prompt where none could be shown.
    public static let notInteractive = Code.notInteractive
    /// The code for an authenticator that holds one of the excluded credentials.
    public static let matchedExcludedCredential = Code.matchedExcludedCredential
}

extension KeywayError.Code {
    /// Only a phone could serve the request, and `preferImmediatelyAvailableCredentials` rules that out.
    public static let notImmediatelyAvailable = Self("notImmediatelyAvailable", .noKey, exception: "NotAllowedError")
}
