import KeywayHTTP

extension PushChallenge {
    /// Asks for consent, verifies the user if the org wants that, and sends the answer once.
    ///
    /// Success means that the org took the answer; its policy may still refuse the sign-in.
    ///
    /// - Parameters:
    ///   - fallsBackToPossession: Whether an approval is still sent, marked as unverified, when user verification
    ///     fails, is cancelled, or is required and has no key. iOS always does that. By default nothing is sent and
    ///     the call throws, so the challenge can be resolved again.
    ///   - isolation: Leave it out.
    ///   - onRemediation: Gets each step, on the caller's actor. Without an answer to the consent step, the call lasts
    ///     until the challenge expires.
    public func resolve(
        fallsBackToPossession: Bool = false, isolation: isolated (any Actor)? = #isolation,
        onRemediation: (any RemediationStep) -> Void
    ) async throws {
        do {
            guard !wasAnswered.value else { throw Self.alreadyAnswered }
            guard !isExpired else { throw ChallengeToken.expired }
            guard try await isApproved(asking: onRemediation) else {
                return try await sendUnverified(Self.denial)
            }
            guard canBeApproved else {
                throw KeywayError(
                    .numberChallenge, "the challenge asks for a number, which a custom authenticator cannot answer",
                    remedy: "deny it, and sign in with another authenticator")
            }
            guard userVerification != .discouraged else { return try await sendUnverified("APPROVED_CONSENT_PROMPT") }
            guard let failure = try await sendVerifiedApproval() else { return }
            let isOptional = failure.code == .noVerificationKey && userVerification == .preferred
            guard isOptional || fallsBackToPossession else { throw failure }
            let step = RemediationStepMessage(failure)
            onRemediation(step)
            try await sendUnverified(isOptional ? "APPROVED_CONSENT_PROMPT" : step.reasonType.consent)
        } catch {
            throw DeviceAuthenticatorError(error)
        }
    }

    private func isApproved(asking handle: (any RemediationStep) -> Void, isolation: isolated (any Actor)? = #isolation)
        async throws -> Bool
    {
        if case let given = userResponse, given != .userNotResponded { return given == .userApproved }
        let (answers, sink) = AsyncStream.makeStream(of: RemediationStepUserConsent.UserResponse.self)
        defer { sink.finish() }
        handle(RemediationStepUserConsent(challenge: self, answers: sink))
        return try await beforeExpiry {
            for await answer in answers { return answer == .approved }
            throw KeywayError.cancelled
        }
    }

    private func sendUnverified(_ consent: String) async throws {
        let key = try await enrollment.reload().possessionKey.open()
        try await send(consent, signedBy: key, keyType: "proofOfPossession", amr: [])
    }

    /// Signs an answer and sends it, unless an earlier one may have arrived.
    func send(_ consent: String, signedBy key: SigningKey, keyType: String, amr: [String]) async throws {
        let jwt = try key.jwt(type: ChallengeToken.type, answerClaims(consent, keyType: keyType, amr: amr))
        guard !isExpired else { throw ChallengeToken.expired }
        try Task.checkCancellation()
        try wasAnswered.withLock { wasAnswered in
            if wasAnswered { throw Self.alreadyAnswered }
            wasAnswered = true
        }
        do {
            let body: JSONValue = ["method": "push", "challengeResponse": JSONValue(jwt)]
            try await enrollment.notingState {
                try await enrollment.installation.client.change(
                    "POST", verificationURL, body: body,
                    ifUnknown: "the answer may have arrived, so it was not sent again; look at the sign-in"
                ) { try $0.confirmAnswer(isDenial: consent == Self.denial) }
            }
        } catch let failure as KeywayError where !failure.leavesOutcomeUnknown {
            wasAnswered.withLock { $0 = false }
            throw failure
        }
    }

    private func answerClaims(_ consent: String, keyType: String, amr: [String]) -> JSONValue {
        func unserved(_ list: String) -> JSONValue {
            let names = claims[list]?.array?.compactMap { $0["name"] } ?? []
            return JSONValue(names.map { JSONValue.object(["name": $0, "error": "not available on Linux"]) })
        }
        let record = enrollment.record
        let wanted = claims["signals"]?.array?.compactMap(\.string) ?? []
        let context = JSONValue.object(["userConsent": consent, "transactionType": transactionType.rawValue])
        return .object([
            "iss": record.id, "sub": record.userID, "aud": claims["iss"], "tx": claims["transactionId"],
            "nonce": claims["nonce"], "methodEnrollmentId": record.methodID, "keyType": keyType, "amr": amr,
            "integrations": unserved("integrations"), "signalProviders": unserved("signalProviders"),
            "challengeResponseContext": context,
            "deviceSignals": enrollment.installation.signals.answering(wanted, for: record.device),
        ])
    }

    private static let denial = "DENIED_CONSENT_PROMPT"
    private static let alreadyAnswered = KeywayError(
        .challengeAlreadyAnswered, "an answer to this challenge has already been sent")
}

extension HTTPResponse {
    /// Throws unless the org took the answer. It answers 200 when it has verified one and 204 when it records a denial.
    /// Neither has a documented body, so none or any JSON object that is not an error will do.
    fileprivate func confirmAnswer(isDenial: Bool) throws {
        // Nothing says which status comes with a rejection, so it may be 200.
        if case let reply = ServerAPIErrorModel(self), reply.wasRejected || reply.errorCode != nil {
            throw reply.keywayError
        }
        let members = body.isEmpty ? [:] : object?.dictionary
        guard status == 200 || (status == 204 && isDenial), let members, members["error"] == nil else {
            throw doesNotConfirm(isDenial ? "the denial" : "the approval")
        }
    }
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
