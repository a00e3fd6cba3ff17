import FoundationEssentials

// The calls as Okta's SDK shapes them. Each starts a task, and calls its handler once, on the main actor.

private func start<Value: Sendable>(
    _ completion: @escaping @MainActor (Result<Value, DeviceAuthenticatorError>) -> Void,
    _ work: @escaping @Sendable () async throws -> Value
) {
    Task {
        do { await completion(.success(try await work())) } catch {
            await completion(.failure(DeviceAuthenticatorError(error)))
        }
    }
}

private func start(
    _ completion: @escaping @MainActor (DeviceAuthenticatorError?) -> Void,
    _ work: @escaping @Sendable () async throws -> Void
) {
    Task {
        do {
            try await work()
            await completion(nil)
        } catch {
            await completion(DeviceAuthenticatorError(error))
        }
    }
}

extension PushAuthenticator {
    /// Fetches the org's settings for its authenticator.
    public func downloadPolicy(
        authenticationToken: AuthToken? = nil, authenticatorConfig: DeviceAuthenticatorConfig,
        completion: @escaping @MainActor (Result<AuthenticatorPolicy, DeviceAuthenticatorError>) -> Void
    ) {
        start(completion) {
            try await downloadPolicy(authenticationToken: authenticationToken, authenticatorConfig: authenticatorConfig)
        }
    }

    /// Enrolls the token's user.
    public func enroll(
        authenticationToken: AuthToken, authenticatorConfig: DeviceAuthenticatorConfig,
        enrollmentParameters: EnrollmentParameters,
        completion: @escaping @MainActor (Result<AuthenticatorEnrollment, DeviceAuthenticatorError>) -> Void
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
        completion: @escaping @MainActor (DeviceAuthenticatorError?) -> Void
    ) {
        enrollment.delete(enrollment: enrollment, authenticationToken: authenticationToken, completion: completion)
    }
}

extension AuthenticatorEnrollment {
    /// Tells the org where to send pushes.
    public func updateDeviceToken(
        _ token: Data, authenticationToken: AuthToken? = nil,
        completion: @escaping @MainActor (DeviceAuthenticatorError?) -> Void
    ) {
        start(completion) { try await self.updateDeviceToken(token, authenticationToken: authenticationToken) }
    }

    /// Adds, replaces or removes the user-verification key.
    public func setUserVerification(
        authenticationToken: AuthToken, enable: Bool, userVerificationSettings: BiometricEnrollmentSettings = .default,
        completion: @escaping @MainActor (DeviceAuthenticatorError?) -> Void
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
        completion: @escaping @MainActor (DeviceAuthenticatorError?) -> Void
    ) {
        start(completion) {
            try await self.enableCIBATransactions(authenticationToken: authenticationToken, enable: enable)
        }
    }

    /// Unenrolls `enrollment` at the org, and then on this machine. The SDK's README calls it in this form.
    public func delete(
        enrollment: AuthenticatorEnrollment, authenticationToken: AuthToken,
        completion: @escaping @MainActor (DeviceAuthenticatorError?) -> Void
    ) {
        start(completion) { try await enrollment.delete(authenticationToken: authenticationToken) }
    }

    /// Fetches a token that can pull challenges, change the push token and switch CIBA.
    public func retrieveMaintenanceToken(
        scopes: [String] = ["okta.myAccount.appAuthenticator.maintenance.manage"],
        completion: @escaping @MainActor (Result<Oauth2Credential, DeviceAuthenticatorError>) -> Void
    ) {
        start(completion) { try await self.retrieveMaintenanceToken(scopes: scopes) }
    }

    /// Fetches the challenges that are waiting and pass every check.
    public func retrievePushChallenges(
        authenticationToken: AuthToken? = nil, allowedClockSkewInSeconds: Int? = nil,
        completion: @escaping @MainActor (Result<[PushChallenge], DeviceAuthenticatorError>) -> Void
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
        fallsBackToPossession: Bool = false, onRemediation: @escaping @MainActor (any RemediationStep) -> Void,
        onCompletion: @escaping @MainActor (DeviceAuthenticatorError?) -> Void
    ) {
        start(onCompletion) { @MainActor in
            try await self.resolve(fallsBackToPossession: fallsBackToPossession) { onRemediation($0) }
        }
    }

    /// Asks for consent and sends the answer, under the label that the SDK's README uses.
    public func resolve(
        onRemediationStep: @escaping @MainActor (any RemediationStep) -> Void,
        onCompletion: @escaping @MainActor (DeviceAuthenticatorError?) -> Void
    ) {
        resolve(onRemediation: onRemediationStep, onCompletion: onCompletion)
    }
}
