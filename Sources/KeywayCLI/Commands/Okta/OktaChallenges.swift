import FoundationEssentials
import KeywayOkta

extension Command {
    static let oktaPending = Command(
        name: "pending", summary: "Show the challenges that are waiting for an answer",
        options: OktaOption.reaching + [.serverTimeout],
        details: "A challenge that fails a check is not shown; a warning gives the reason.",
        examples: ["keyway okta pending"],
        run: { invocation in
            let challenges = try await OktaSession(invocation).pending()
            let lines = challenges.map(\.lines).joined(separator: [""])
            try invocation.output.result(JSONValue(challenges.map(\.json)), lines: Array(lines))
        })

    static let oktaApprove = Command(
        name: "approve", summary: "Approve one challenge", operands: ["ID"],
        options: [OktaOption.allowUnverified] + OktaOption.reaching + OktaOption.verifying,
        details: "ID is the challenge's transactionId, from keyway okta pending.",
        examples: ["keyway okta approve ft1x2y3z"],
        run: { try await OktaSession($0).answerNamedChallenge(approving: true) })

    static let oktaDeny = Command(
        name: "deny", summary: "Deny one challenge", operands: ["ID"], options: OktaOption.reaching + [.serverTimeout],
        details: "ID is the challenge's transactionId, from keyway okta pending.",
        examples: ["keyway okta deny ft1x2y3z"],
        run: { try await OktaSession($0).answerNamedChallenge(approving: false) })
}

extension OktaSession {
    /// The challenges that are waiting, or those of them that have this id.
    ///
    /// One enrollment's failure does not hide another's challenges. It is an error only if all fail, or if the id is
    /// not found and a later pull might find it.
    fileprivate func pending(id: String? = nil) async throws -> [PushChallenge] {
        let all = try await enrollments()
        var found: [PushChallenge] = []
        var failures: [(enrollment: AuthenticatorEnrollment, error: KeywayError)] = []
        for enrollment in all {
            do {
                found += try await enrollment.retrievePushChallenges().filter { id == nil || $0.transactionId == id }
            } catch  where !Task.isCancelled {
                failures.append((enrollment, KeywayError(error)))
            }
        }
        var fatal = failures.count == all.count ? failures.last : nil
        if id != nil, found.isEmpty, let transient = failures.last(where: { $0.error.isTransient }) {
            fatal = transient
        }
        for (enrollment, error) in failures where enrollment !== fatal?.enrollment {
            output.warn("cannot pull for \(enrollment): \(error.explanation)")
        }
        if let fatal { throw fatal.error }
        return found
    }

    fileprivate func answerNamedChallenge(approving: Bool) async throws {
        let id = invocation.operands.first ?? ""
        let matches = try await pending(id: id)
        guard let challenge = matches.first else {
            throw KeywayError(
                .noChallenge, "no challenge with the id \(id.quoted) is waiting",
                remedy:
                    "it may have expired or been answered, or this machine's clock may be wrong; see keyway okta pending"
            )
        }
        guard matches.count == 1 else { throw Self.choiceNeeded(among: matches.map(\.enrollment)) }
        if !output.isJSON { challenge.lines.forEach(writeToStandardError) }
        try await answer(challenge, approving: approving)
    }

    func answer(_ challenge: PushChallenge, approving: Bool) async throws {
        challenge.userResponse = approving ? .userApproved : .userDenied
        try await challenge.resolve(fallsBackToPossession: invocation.has(OktaOption.allowUnverified)) { step in
            if let step = step as? RemediationStepMessage { output.warn(step.message) }
        }
        var json = challenge.json
        json["answer"] = approving ? "approved" : "denied"
        try output.after("the challenge has been \(approving ? "approved" : "denied")") {
            try $0.result(json, lines: ["\(approving ? "Approved" : "Denied") \(challenge.transactionId)."])
        }
    }
}

extension PushChallenge {
    var lines: [String] {
        let facts: KeyValuePairs<String, String?> = [
            "App": appInstanceName, "Message": cibaBindingMessage, "Place": clientLocation, "System": clientOS,
            "Time": transactionTime.formatted(.iso8601), "Id": transactionId,
        ]
        let heading = "\(transactionType == .ciba ? "Request" : "Sign-in") for \(enrollment)"
        return [heading] + facts.compactMap { name, value in value.map { "  \(name.padded(to: 9))\($0)" } }
    }

    var json: JSONValue {
        return .object([
            "transactionId": transactionId, "transactionType": transactionType.rawValue,
            "enrollmentId": enrollment.enrollmentId, "user": .nullable(enrollment.user.name),
            "org": enrollment.organization.url.absoluteString, "app": .nullable(appInstanceName),
            "bindingMessage": .nullable(cibaBindingMessage), "location": .nullable(clientLocation),
            "clientOS": .nullable(clientOS),
            "time": transactionTime.formatted(.iso8601),
            "expires": expirationTime.formatted(.iso8601),
            "userVerification": userVerification.rawValue, "canBeApproved": canBeApproved,
        ])
    }
}
