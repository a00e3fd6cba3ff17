import FoundationEssentials

// The calls of CompletionHandlers.swift for a `@MainActor` class, whose handlers may then touch its state. They are
// disfavoured so that a trailing closure, which has no label, still means the call that it meant in 0.1.

private func start<Value: Sendable>(
    _ completion: @escaping @MainActor (Result<Value, DeviceAuthenticatorError>) -> Void,
    _ work: @escaping @Sendable () async throws -> Value
) {
    Task { await completion(outcome(of: work)) }
}

private func start(
    _ completion: @escaping @MainActor (DeviceAuthenticatorError?) -> Void,
    _ work: @escaping @Sendable () async throws -> Void
) {
    Task { await completion(outcome(of: work).failure) }
}

extension PushAuthenticator {
    /// Fetches the org's settings for its authenticator, and calls the handler on the main actor.
    @_disfavoredOverload
    public func downloadPolicy(
        authenticationToken token: AuthToken? = nil, authenticatorConfig config: DeviceAuthenticatorConfig,
        onMainCompletion: @escaping @MainActor (Result<AuthenticatorPolicy, DeviceAuthenticatorError>) -> Void
    ) {
        start(onMainCompletion) { try await downloadPolicy(authenticationToken: token, authenticatorConfig: config) }
    }

    /// Enrolls the token's user, and calls the handler on the main actor.
    @_disfavoredOverload
    public func enroll(
        authenticationToken token: AuthToken, authenticatorConfig config: DeviceAuthenticatorConfig,
        enrollmentParameters parameters: EnrollmentParameters,
        onMainCompletion: @escaping @MainActor (Result<AuthenticatorEnrollment, DeviceAuthenticatorError>) -> Void
    ) {
        start(onMainCompletion) {
            try await enroll(authenticationToken: token, authenticatorConfig: config, enrollmentParameters: parameters)
        }
    }

    /// Unenrolls at the org and then on this machine, and calls the handler on the main actor.
    @_disfavoredOverload
    public func delete(
        enrollment: AuthenticatorEnrollment, authenticationToken token: AuthToken,
        onMainCompletion: @escaping @MainActor (DeviceAuthenticatorError?) -> Void
    ) {
        enrollment.delete(enrollment: enrollment, authenticationToken: token, onMainCompletion: onMainCompletion)
    }
}

extension AuthenticatorEnrollment {
    /// Tells the org where to send pushes, and calls the handler on the main actor.
    @_disfavoredOverload
    public func updateDeviceToken(
        _ deviceToken: Data, authenticationToken token: AuthToken? = nil,
        onMainCompletion: @escaping @MainActor (DeviceAuthenticatorError?) -> Void
    ) {
        start(onMainCompletion) { try await self.updateDeviceToken(deviceToken, authenticationToken: token) }
    }

    /// Adds, replaces or removes the user-verification key, and calls the handler on the main actor.
    @_disfavoredOverload
    public func setUserVerification(
        authenticationToken token: AuthToken, enable: Bool,
        userVerificationSettings settings: BiometricEnrollmentSettings = .default,
        onMainCompletion: @escaping @MainActor (DeviceAuthenticatorError?) -> Void
    ) {
        start(onMainCompletion) {
            try await self.setUserVerification(
                authenticationToken: token, enable: enable, userVerificationSettings: settings)
        }
    }

    /// Switches CIBA challenges on or off, and calls the handler on the main actor.
    @_disfavoredOverload
    public func enableCIBATransactions(
        authenticationToken token: AuthToken? = nil, enable: Bool,
        onMainCompletion: @escaping @MainActor (DeviceAuthenticatorError?) -> Void
    ) {
        start(onMainCompletion) { try await self.enableCIBATransactions(authenticationToken: token, enable: enable) }
    }

    /// Unenrolls `enrollment` at the org and then on this machine, and calls the handler on the main actor.
    @_disfavoredOverload
    public func delete(
        enrollment: AuthenticatorEnrollment, authenticationToken token: AuthToken,
        onMainCompletion: @escaping @MainActor (DeviceAuthenticatorError?) -> Void
    ) {
        start(onMainCompletion) { try await enrollment.delete(authenticationToken: token) }
    }

    /// Fetches a token that needs no sign-in, and calls the handler on the main actor.
    @_disfavoredOverload
    public func retrieveMaintenanceToken(
        scopes: [String] = ["okta.myAccount.appAuthenticator.maintenance.manage"],
        onMainCompletion: @escaping @MainActor (Result<Oauth2Credential, DeviceAuthenticatorError>) -> Void
    ) {
        start(onMainCompletion) { try await self.retrieveMaintenanceToken(scopes: scopes) }
    }

    /// Fetches the challenges that are waiting and pass every check, and calls the handler on the main actor.
    @_disfavoredOverload
    public func retrievePushChallenges(
        authenticationToken token: AuthToken? = nil, allowedClockSkewInSeconds skew: Int? = nil,
        onMainCompletion: @escaping @MainActor (Result<[PushChallenge], DeviceAuthenticatorError>) -> Void
    ) {
        start(onMainCompletion) {
            try await self.retrievePushChallenges(authenticationToken: token, allowedClockSkewInSeconds: skew)
        }
    }
}

extension PushChallenge {
    /// Asks for consent, verifies the user if the org wants that, and sends the answer. Each step is handled on the
    /// main actor.
    @_disfavoredOverload
    public func resolve(
        fallsBackToPossession: Bool = false, onMainRemediation: @escaping @MainActor (any RemediationStep) -> Void
    ) async throws {
        try await answer(fallsBackToPossession: fallsBackToPossession) { await onMainRemediation($0) }
    }

    /// Asks for consent, verifies the user if the org wants that, and sends the answer. Both handlers are called on
    /// the main actor, the completion last.
    @_disfavoredOverload
    public func resolve(
        fallsBackToPossession: Bool = false, onMainRemediation: @escaping @MainActor (any RemediationStep) -> Void,
        onMainCompletion: @escaping @MainActor (DeviceAuthenticatorError?) -> Void
    ) {
        start(onMainCompletion) {
            try await self.resolve(fallsBackToPossession: fallsBackToPossession, onMainRemediation: onMainRemediation)
        }
    }
}
