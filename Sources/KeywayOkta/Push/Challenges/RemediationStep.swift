/// Something that resolving a challenge needs from the program, or wants it to know.
public protocol RemediationStep: Sendable {
    /// What to call for a step that the program does not handle.
    func defaultProcess()
}

/// Asks the user to approve or deny. Nothing is sent until it is answered, which may be later and on any thread.
public struct RemediationStepUserConsent: RemediationStep {
    /// The user's answer.
    public enum UserResponse: Sendable {
        /// The user approves.
        case approved
        /// The user denies.
        case denied
        /// No answer, which is sent as a denial.
        case none
    }

    /// The challenge to show to the user.
    public let challenge: PushChallenge
    let answers: AsyncStream<UserResponse>.Continuation

    /// The enrollment that the challenge is for.
    public var enrollment: AuthenticatorEnrollment { challenge.enrollment }

    /// Gives the user's answer. Only the first call counts.
    public func provide(_ response: UserResponse) {
        answers.yield(response)
        answers.finish()
    }

    /// Denies the challenge.
    public func defaultProcess() { provide(.none) }
}

/// Says why an approval goes without user verification. It needs no reply.
public struct RemediationStepMessage: RemediationStep {
    /// How serious a message is.
    public enum MessageType: Sendable {
        /// The challenge is still answered.
        case nonBlockingError
    }

    /// Why the user was not verified.
    public enum ReasonType: Sendable {
        /// The enrollment has no user-verification key.
        case userVerificationKeyNotEnrolled
        /// The user dismissed the prompt.
        case userVerificationCancelledByUser
        /// The stored key is damaged.
        case userVerificationKeyCorruptedOrMissing
        /// The PIN or the finger was wrong, or the security key was not there.
        case userVerificationFailed
    }

    /// How serious the message is.
    public let messageType = MessageType.nonBlockingError
    /// Why the user was not verified.
    public let reasonType: ReasonType
    /// The error that stopped user verification.
    public let error: DeviceAuthenticatorError

    /// A sentence for the user.
    public var message: String { "going on without user verification: \(error.keywayError.message)" }

    /// Does nothing, since a message needs no reply.
    public func defaultProcess() {}

    init(_ failure: KeywayError) {
        error = DeviceAuthenticatorError(failure)
        reasonType =
            switch failure.code {
            case .noVerificationKey: .userVerificationKeyNotEnrolled
            case .declined: .userVerificationCancelledByUser
            case .damagedSigningKey: .userVerificationKeyCorruptedOrMissing
            default: .userVerificationFailed
            }
    }
}
