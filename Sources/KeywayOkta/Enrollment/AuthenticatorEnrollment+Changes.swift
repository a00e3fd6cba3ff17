import FoundationEssentials

extension AuthenticatorEnrollment {
    /// Tells the org where to send pushes.
    public func updateDeviceToken(_ token: DeviceToken, authenticationToken: AuthToken? = nil) async throws {
        try await reporting { try await patch(["pushToken": JSONValue(token.text)], token: authenticationToken) }
    }

    /// The same, with the bytes of an APNs token.
    public func updateDeviceToken(_ token: Data, authenticationToken: AuthToken? = nil) async throws {
        try await updateDeviceToken(.tokenData(token), authenticationToken: authenticationToken)
    }

    /// Switches CIBA challenges on or off.
    public func enableCIBATransactions(authenticationToken: AuthToken? = nil, enable: Bool) async throws {
        try await reporting {
            try await patch(["capabilities": .capabilities(ciba: enable)], token: authenticationToken)
            try change { $0.takesCIBA = enable }
        }
    }

    /// Adds, replaces or removes the user-verification key. The token needs the `manage` scope.
    ///
    /// Old keys are destroyed only once the org has confirmed a change. Until then, every key it may hold is kept.
    public func setUserVerification(
        authenticationToken: AuthToken, enable: Bool, userVerificationSettings: BiometricEnrollmentSettings = .default
    ) async throws {
        try await reporting {
            if enable { return try await replaceVerificationKey(userVerificationSettings, token: authenticationToken) }
            try await patch(["keys": ["userVerification": .null]], token: authenticationToken)
            try change { ($0.verificationKey, $0.unconfirmedKeys) = (nil, []) }
        }
    }

    /// Unenrolls at the org, and then removes the enrollment from this machine. The token needs the `manage` scope.
    ///
    /// As on iOS, it also succeeds when the org says that the user, the device or the enrollment is gone or suspended.
    public func delete(authenticationToken: AuthToken) async throws {
        try await reporting {
            do {
                try await notingState(onSuccess: nil) {
                    _ = try await installation.client.call("DELETE", record.url, token: authenticationToken)
                }
            } catch let error as DeviceAuthenticatorError where error.serverErrorCode?.state != nil {
                installation.log("removed from this machine only, because \(error.keywayError.message)")
            }
            try deleteFromDevice()
        }
    }

    private func replaceVerificationKey(_ settings: BiometricEnrollmentSettings, token: AuthToken) async throws {
        let before = try reload()
        try await installation.client.policy(of: before.org, clientID: before.clientID).checkKeys(
            verification: settings)
        let new = try await installation.newKey(settings.protection, for: before.org)
        // Stored first, so that the org never holds a key that this machine has lost.
        try change { $0.unconfirmedKeys.append(new.sealed) }
        do {
            try await patch(["keys": ["userVerification": try new.key.enrollmentJWK()]], token: token)
        } catch {
            let failure = DeviceAuthenticatorError(error)
            if failure.leavesOutcomeUnknown {
                throw failure.advising("the org may have taken the new key, so it is kept too; repeat the change")
            }
            try change { $0.unconfirmedKeys.removeAll { $0 == new.sealed } }
            throw failure
        }
        try change { ($0.verificationKey, $0.unconfirmedKeys) = (new.sealed, []) }
    }

    /// Sends only what changes: a maintenance token may not touch the keys, even to repeat them.
    private func patch(_ push: JSONValue, token: AuthToken?) async throws {
        let url = try reload().url
        try await authorized(by: token, or: Scope.maintenanceManage) {
            _ = try await installation.client.call("PATCH", url, token: $0, body: ["methods": ["push": push]])
        }
    }
}
