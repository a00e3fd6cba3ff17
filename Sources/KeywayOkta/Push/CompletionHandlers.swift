import FoundationEssentials

// The calls as Okta's SDK shapes them. Each starts a task, and calls its handler once, on no particular thread.

private func start<Value: Sendable>(
    _ completion: @escaping @Sendable (Result<Value, DeviceAuthenticatorError>) -> Void,
    _ work: @escaping @Sendable () async throws -> Value
) {
    Task { completion(await outcome(of: work)) }
}

private func start(
    _ completion: @escaping @Sendable (DeviceAuthenticatorError?) -> Void,
    _ work: @escaping @Sendable () async throws -> Void
) {
    Task { completion(await outcome(of: work).failure) }
}

func outcome<Value>(of work: () async throws -> Value) async -> Result<Value, DeviceAuthenticatorError> {
    do { return .success(try await work()) } catch { return .failure(DeviceAuthenticatorError(error)) }
}

extension Result {
    var failure: Failure? { if case .failure(let error) = self { error } else { nil } }
}

extension PushAuthenticator {
    /// Fetches the org's settings for its authenticator.
    public func downloadPolicy(
        authenticationToken: AuthToken? = nil, authenticatorConfig: DeviceAuthenticatorConfig,
        completion: @escaping @Sendable (Result<AuthenticatorPolicy, DeviceAuthenticatorError>) -> Void
    ) {
        start(completion) {
            try await downloadPolicy(authenticationToken: authenticationToken, authenticatorConfig: authenticatorConfig)
        }
    }

    /// Enrolls the token's user.
    public func enroll(
        authenticationToken: AuthToken, authenticatorConfig: DeviceAuthenticatorConfig,
        enrollmentParameters: EnrollmentParameters,
        completion: @escaping @Sendable (Result<AuthenticatorEnrollment, DeviceAuthenticatorError>) -> Void
    ) {
        start(completion) {
            try await enroll(
                authenticationToken: authenticationToken, authenticatorConfig: authenticatorConfig,
                enrollmentParameters: enrollmentParameters)
        }
    }

    /// Unenrolls at the org, and then on this machine.
    public func delete(
        enrollment: AuthenticatorEnrollment, authenticationToken: AuthToken,
        completion: @escaping @Sendable (DeviceAuthenticatorError?) -> Void
    ) {
        enrollment.delete(enrollment: enrollment, authenticationToken: authenticationToken, completion: completion)
    }
}

extension AuthenticatorEnrollment {
    /// Tells the org where to send pushes.
    public func updateDeviceToken(
        _ token: Data, authenticationToken: AuthToken? = nil,
        completion: @escaping @Sendable (DeviceAuthenticatorError?) -> Void
    ) {
        start(completion) { try await self.updateDeviceToken(token, authenticationToken: authenticationToken) }
    }

    /// Adds, replaces or removes the user-verification key.
    public func setUserVerification(
        authenticationToken: AuthToken, enable: Bool, userVerificationSettings: BiometricEnrollmentSettings = .default,
        completion: @escaping @Sendable (DeviceAuthenticatorError?) -> Void
    ) {
        start(completion) {
            try await self.setUserVerification(
                authenticationToken: authenticationToken, enable: enable,
                userVerificationSettings: userVerificationSettings)
        }
    }

    /// Switches CIBA challenges on or off.
    public func enableCIBATransactions(
        authenticationToken: AuthToken? = nil, enable: Bool,
        completion: @escaping @Sendable (DeviceAuthenticatorError?) -> Void
    ) {
        start(completion) {
            try await self.enableCIBATransactions(authenticationToken: authenticationToken, enable: enable)
        }
    }

    /// Unenrolls `enrollment` at the org, and then on this machine. The SDK's README calls it in this form.
    public func delete(
        enrollment: AuthenticatorEnrollment, authenticationToken: AuthToken,
        completion: @escaping @Sendable (DeviceAuthenticatorError?) -> Void
    ) {
        start(completion) { try await enrollment.delete(authenticationToken: authenticationToken) }
    }

    /// Fetches a token that can pull challenges, change the push token and switch CIBA.
    public func retrieveMaintenanceToken(
        scopes: [String] = ["okta.myAccount.appAuthenticator.maintenance.manage"],
        completion: @escaping @Sendable (Result<Oauth2Credential, DeviceAuthenticatorError>) -> Void
    ) {
        start(completion) { try await self.retrieveMaintenanceToken(scopes: scopes) }
    }

    /// Fetches the challenges that are waiting and pass every check.
    public func retrievePushChallenges(
        authenticationToken: AuthToken? = nil, allowedClockSkewInSeconds: Int? = nil,
        completion: @escaping @Sendable (Result<[PushChallenge], DeviceAuthenticatorError>) -> Void
    ) {
        start(completion) {
            try await self.retrievePushChallenges(
                authenticationToken: authenticationToken, allowedClockSkewInSeconds: allowedClockSkewInSeconds)
        }
    }
}

extension PushChallenge {
    /// Asks for consent, verifies the user if the org wants that, and sends the answer.
    public func resolve(
        fallsBackToPossession: Bool = false, onRemediation: @escaping @Sendable (any RemediationStep) -> Void,
        onCompletion: @escaping @Sendable (DeviceAuthenticatorError?) -> Void
    ) {
        start(onCompletion) {
            try await self.resolve(fallsBackToPossession: fallsBackToPossession, onRemediation: onRemediation)
        }
    }

    /// Asks for consent and sends the answer, under the label that the SDK's README uses.
    public func resolve(
        onRemediationStep: @escaping @Sendable (any RemediationStep) -> Void,
        onCompletion: @escaping @Sendable (DeviceAuthenticatorError?) -> Void
    ) {
        resolve(onRemediation: onRemediationStep, onCompletion: onCompletion)
    }
}
