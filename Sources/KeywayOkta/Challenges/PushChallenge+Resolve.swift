extension PushChallenge {
    /// Asks for consent, verifies the user if the org wants that, and sends the answer once.
    ///
    /// Success means that the org took the answer; its policy may still refuse the sign-in.
    ///
    /// - Parameters:
    ///   - fallsBackToPossession: Whether an approval is still sent, marked as unverified, when user verification
    ///     fails, is cancelled, or is required and has no key. iOS always does that. By default nothing is sent and
    ///     the call throws, so the challenge can be resolved again.
    ///   - onRemediation: Gets each step. Without an answer to the consent step, the call lasts until the
    ///     challenge expires.
    public func resolve(fallsBackToPossession: Bool = false, onRemediation: (any RemediationStep) -> Void) async throws
    {
        try await reporting {
            guard !wasAnswered.value else { throw Self.alreadyAnswered }
            guard !isExpired else { throw ChallengeToken.expired }
            guard try await isApproved(asking: onRemediation) else {
                return try await sendUnverified("DENIED_CONSENT_PROMPT")
            }
            guard canBeApproved else {
                throw KeywayError(
                    .numberChallenge, "the challenge asks for a number, which a custom authenticator cannot answer",
                    remedy: "deny it, and sign in with another authenticator")
            }
            guard userVerification != .discouraged else { return try await sendUnverified("APPROVED_CONSENT_PROMPT") }
            guard let failure = try await sendVerified() else { return }
            let isOptional = failure.code == .noVerificationKey && userVerification == .preferred
            guard isOptional || fallsBackToPossession else { throw failure }
            let step = RemediationStepMessage(failure)
            onRemediation(step)
            try await sendUnverified(isOptional ? "APPROVED_CONSENT_PROMPT" : step.reasonType.consent)
        }
    }

    private func isApproved(asking handle: (any RemediationStep) -> Void) async throws -> Bool {
        if case let given = userResponse, given != .userNotResponded { return given == .userApproved }
        let (answers, sink) = AsyncStream.makeStream(of: RemediationStepUserConsent.UserResponse.self)
        defer { sink.finish() }
        handle(RemediationStepUserConsent(challenge: self, answers: sink))
        return try await beforeExpiry {
            for await answer in answers { return answer == .approved }
            throw KeywayError.cancelled
        }
    }

    /// Nil once a verified approval is sent; otherwise why the user could not be verified.
    private func sendVerified() async throws -> KeywayError? {
        let record = try enrollment.reload()
        let unlocker = enrollment.installation.unlocker(for: record.org)
        var failure = KeywayError(
            .noVerificationKey, "the org wants user verification, and this enrollment has no key for it",
            remedy: "add one with `keyway okta update --user-verification pin`, or security-key")
        // There are several after changes that the org never confirmed. Its answer shows which one it holds.
        let candidates = [record.verificationKey].compactMap(\.self) + record.unconfirmedKeys
        for sealed in candidates {
            let key: SigningKey
            do {
                key = try await beforeExpiry { try await sealed.open(using: unlocker) }
            } catch {
                failure = KeywayError(error)
                if [.cancelled, .challengeExpired].contains(failure.code) { throw failure }
                if failure.code == .declined { break }
                continue
            }
            do {
                let method = key.wasOpenedByFingerprint ? "fpt" : "pin"
                try await send("APPROVED_USER_VERIFICATION", signedBy: key, keyType: "userVerification", amr: [method])
            } catch let error as DeviceAuthenticatorError
                where sealed != candidates.last && error.keywayError.code == .oktaRefused && error.refusal?.state == nil
            {
                continue
            }
            if case let unconfirmed = record.unconfirmedKeys, !unconfirmed.isEmpty {
                // The answer has been sent, so this must not fail the call. All the keys then stay.
                try? enrollment.change {
                    if $0.unconfirmedKeys == unconfirmed { ($0.verificationKey, $0.unconfirmedKeys) = (sealed, []) }
                }
            }
            return nil
        }
        return failure
    }

    private func sendUnverified(_ consent: String) async throws {
        let key = try await enrollment.reload().possessionKey.open()
        try await send(consent, signedBy: key, keyType: "proofOfPossession", amr: [])
    }

    private func send(_ consent: String, signedBy key: SigningKey, keyType: String, amr: [String]) async throws {
        let jwt = try key.jwt(type: ChallengeToken.type, answer(consent, keyType: keyType, amr: amr))
        guard !isExpired else { throw ChallengeToken.expired }
        try Task.checkCancellation()
        try wasAnswered.withLock { wasAnswered in
            if wasAnswered { throw Self.alreadyAnswered }
            wasAnswered = true
        }
        do {
            let body: JSONValue = ["method": "push", "challengeResponse": JSONValue(jwt)]
            try await enrollment.notingState {
                let reply = ServerAPIErrorModel(
                    try await enrollment.installation.client.call("POST", verificationURL, body: body))
                // Nothing says which status comes with a rejection, so it may be 200.
                if reply.wasRejected { throw DeviceAuthenticatorError.serverAPIError(reply.keywayError, reply) }
            }
        } catch {
            let failure = DeviceAuthenticatorError(error)
            if failure.leavesOutcomeUnknown {
                throw failure.advising("the answer may have arrived, so it was not sent again; look at the sign-in")
            }
            wasAnswered.withLock { $0 = false }
            throw failure
        }
    }

    private func answer(_ consent: String, keyType: String, amr: [String]) -> JSONValue {
        func unserved(_ list: String) -> JSONValue {
            let names = claims[list]?.array?.compactMap { $0["name"] } ?? []
            return JSONValue(names.map { JSONValue.object(["name": $0, "error": "not available on Linux"]) })
        }
        let record = enrollment.record
        let wanted = claims["signals"]?.array?.compactMap(\.string) ?? []
        let context: JSONValue = [
            "userConsent": JSONValue(consent), "transactionType": JSONValue(transactionType.rawValue),
        ]
        return .object([
            "iss": JSONValue(record.id), "sub": JSONValue(record.userID), "aud": claims["iss"],
            "tx": claims["transactionId"], "nonce": claims["nonce"], "methodEnrollmentId": JSONValue(record.methodID),
            "keyType": JSONValue(keyType), "amr": .strings(amr), "integrations": unserved("integrations"),
            "signalProviders": unserved("signalProviders"), "challengeResponseContext": context,
            "deviceSignals": enrollment.installation.signals.answering(wanted, for: record.device),
        ])
    }

    private static let alreadyAnswered = KeywayError(
        .challengeAlreadyAnswered, "an answer to this challenge has already been sent")
}

extension RemediationStepMessage.ReasonType {
    /// How an approval without verification tells the org why.
    fileprivate var consent: String {
        switch self {
        case .userVerificationCancelledByUser: "CANCELLED_USER_VERIFICATION"
        case .userVerificationFailed: "UV_TEMPORARILY_UNAVAILABLE"
        case .userVerificationKeyNotEnrolled, .userVerificationKeyCorruptedOrMissing: "UV_PERMANENTLY_UNAVAILABLE"
        }
    }
}
