import FoundationEssentials

/// What every call in this module throws. The cases are those of Okta's SDK; ``keywayError`` has the words.
public enum DeviceAuthenticatorError: Error, Sendable {
    /// The org refused, failed, or sent a reply that cannot be read; the last has no model.
    case serverAPIError(KeywayError, ServerAPIErrorModel?)
    /// The org could not be reached, or did not answer.
    case networkError(KeywayError)
    /// A challenge failed a check, or a key could not be used.
    case securityError(KeywayError)
    /// The data folder could not be read or written.
    case storageError(KeywayError)
    /// Anything else, such as a bad argument or a cancelled task.
    case genericError(KeywayError)
    /// A system call or a library failed.
    case internalError(KeywayError)
    /// A push is for an enrollment that this machine does not have.
    case accountNotFoundForChallenge
    /// A push is not an Okta challenge.
    case pushNotRecognized
    /// The org's authenticator has no push method.
    case noVerificationMethodsToEnroll

    /// The cause, the remedy and a stable code.
    public var keywayError: KeywayError {
        switch self {
        case .serverAPIError(let error, _), .networkError(let error), .securityError(let error),
            .storageError(let error), .genericError(let error), .internalError(let error):
            error
        case .accountNotFoundForChallenge:
            KeywayError(.noEnrollment, "the challenge is for an enrollment that this machine does not have")
        case .pushNotRecognized: KeywayError(.malformedInput, "the payload is not an Okta push challenge")
        case .noVerificationMethodsToEnroll:
            KeywayError(
                .oktaUnsuitableOrg, "the org's custom authenticator has no push method",
                remedy: "ask an admin to add a push provider to it")
        }
    }

    /// The SDK's number for the case, from -1 to -9.
    public var errorCode: Int {
        switch self {
        case .serverAPIError: -1
        case .networkError: -2
        case .securityError: -3
        case .storageError: -4
        case .genericError: -5
        case .internalError: -6
        case .accountNotFoundForChallenge: -7
        case .pushNotRecognized: -8
        case .noVerificationMethodsToEnroll: -9
        }
    }

    /// Okta's code, if the org gave one.
    public var serverErrorCode: ServerErrorCode? {
        if case .serverAPIError(_, let model) = self { model?.errorCode } else { nil }
    }

    init(_ error: any Error) {
        if let error = error as? Self {
            self = error
            return
        }
        let error = KeywayError(error)
        switch error.code {
        case _ where error.isNetworkFailure: self = .networkError(error)
        case .oktaBadReply: self = .serverAPIError(error, nil)
        case _ where error.refusal != nil: self = .serverAPIError(error, error.refusal)
        case .damagedFile, .newerFile, .storageUnavailable: self = .storageError(error)
        case .system, .missingLibrary: self = .internalError(error)
        case .untrustedChallenge, .challengeExpired, .damagedSigningKey: self = .securityError(error)
        default:
            self = [.noKey, .verification].contains(error.code.category) ? .securityError(error) : .genericError(error)
        }
    }
}

extension DeviceAuthenticatorError: KeywayErrorWrapper, LocalizedError, CustomStringConvertible {
    /// The cause of the failure, for `localizedDescription`.
    public var errorDescription: String? { keywayError.message }
    /// What the user can do, where something helps.
    public var recoverySuggestion: String? { keywayError.remedy }
    /// The cause, then the remedy.
    public var description: String { keywayError.description }
}

/// Runs `store`, which records a change that the org has made. If that fails, the error says what the org has done.
func afterOrg(has change: String, _ store: () async throws -> Void) async throws {
    do {
        try await store()
    } catch {
        let failure = KeywayError(error)
        throw failure.reworded("\(failure.message); the org has \(change), but this machine could not record that")
    }
}

/// Runs the body of a public call, so that it throws nothing but a ``DeviceAuthenticatorError``.
func reporting<Value>(_ body: () async throws -> Value) async throws -> Value {
    do { return try await body() } catch { throw DeviceAuthenticatorError(error) }
}

/// Runs the body of a public call that is not async, so that it throws nothing but a ``DeviceAuthenticatorError``.
func reportingAtOnce<Value>(_ body: () throws -> Value) throws -> Value {
    do { return try body() } catch { throw DeviceAuthenticatorError(error) }
}
