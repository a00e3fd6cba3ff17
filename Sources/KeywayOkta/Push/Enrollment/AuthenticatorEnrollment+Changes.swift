import FoundationEssentials

extension AuthenticatorEnrollment {
    /// Tells the org where to send pushes.
    public func updateDeviceToken(_ token: DeviceToken, authenticationToken: AuthToken? = nil) async throws {
        try await reporting {
            try await patch(
                ["pushToken": JSONValue(token.text)], token: authenticationToken,
                ifUnknown: "the org may have taken the push token; repeat the change")
        }
    }

    /// Tells the org to send pushes to this APNs token.
    public func updateDeviceToken(_ token: Data, authenticationToken: AuthToken? = nil) async throws {
        try await updateDeviceToken(.tokenData(token), authenticationToken: authenticationToken)
    }

    /// Switches CIBA challenges on or off.
    public func enableCIBATransactions(authenticationToken: AuthToken? = nil, enable: Bool) async throws {
        let change = "switched CIBA \(enable ? "on" : "off")"
        try await reporting {
            try await exclusively {
                try await patch(
                    ["capabilities": .capabilities(ciba: enable)], token: authenticationToken,
                    ifUnknown: "the org may have \(change); repeat the change")
                try await afterOrg(has: change) { try await updateRecord { $0.takesCIBA = enable } }
            }
        }
    }

    /// Adds, replaces or removes the user-verification key. The token needs the `manage` scope.
    ///
    /// Old keys are destroyed only once the org has confirmed a change. Until then, every key it may hold is kept.
    public func setUserVerification(
        authenticationToken: AuthToken, enable: Bool, userVerificationSettings: BiometricEnrollmentSettings = .default
    ) async throws {
        try await reporting {
            guard enable else {
                return try await replaceVerificationKey(with: .absence(), jwk: .null, token: authenticationToken)
            }
            let record = try await reload()
            try record.verificationKeys.requireRoom(remedy: .settleKeys)
            try await installation.client.policy(of: record.org, clientID: record.clientID, token: authenticationToken)
                .checkKeys(verification: userVerificationSettings)
            let new = try await installation.newKey(userVerificationSettings.protection, for: record.org)
            try await replaceVerificationKey(
                with: KeyRing.Key(new.sealed), jwk: new.key.enrollmentJWK(), token: authenticationToken)
        }
    }

    /// Unenrolls at the org, and then removes the enrollment from this machine. The token needs the `manage` scope.
    ///
    /// As on iOS, it also succeeds when the org says that the user, the device or the enrollment is gone or suspended.
    public func delete(authenticationToken: AuthToken) async throws {
        try await reporting {
            var outcome = "deleted the enrollment"
            do {
                try await notingState(onSuccess: nil) {
                    try await installation.client.change(
                        "DELETE", record.url, token: authenticationToken,
                        ifUnknown:
                            "the org may have deleted the enrollment; this machine has kept it, so delete it again"
                    ) { reply in
                        guard reply.status == 204 else { throw reply.doesNotConfirm("the deletion") }
                    }
                }
            } catch let error as KeywayError where error.refusal?.errorCode?.state != nil {
                installation.log("removing it from this machine only, because \(error.message)")
                outcome = "said that the enrollment is not active"
            }
            try await afterOrg(has: outcome) { try await removeRecord() }
        }
    }

    /// Sends only what changes: a maintenance token may not touch the keys, even to repeat them.
    ///
    /// The org confirms a change by answering with the enrollment.
    func patch(_ push: JSONValue, token: AuthToken?, ifUnknown: String) async throws {
        let record = try await reload()
        try await authorized(by: token, or: Scope.maintenanceManage) { token in
            try await installation.client.change(
                "PATCH", record.url, token: token, body: ["methods": ["push": push]], ifUnknown: ifUnknown
            ) { reply in
                guard (try? reply.read("enrollment") { try $0.text("id") }) == record.id else {
                    throw reply.doesNotConfirm("the change")
                }
            }
        }
    }
}
