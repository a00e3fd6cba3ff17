import KeywayOAuth

/// A sign-in through Classic Engine's Authentication API, where each reply's `status` says what comes next.
struct ClassicLogin {
    private var attempt: LoginAttempt
    /// The ids of the keys whose own challenge no attached key could answer.
    private var absentFactors: [JSONValue] = []

    init(_ attempt: LoginAttempt) { self.attempt = attempt }

    /// Signs in, and trades the session token for an authorization code, and that for tokens.
    mutating func token(for request: AuthorizationRequest, of client: OAuthClient) async throws -> Token {
        let endpoint = try client.provider.url(of: .authorization)
        let session = try await sessionToken()
        let query = request.query + [("sessionToken", session), ("prompt", "none")]
        let response = try await attempt.transport.send("GET", endpoint.appending(query: query))
        guard let code = try request.code(in: response, from: client.provider, hiding: [session]) else {
            throw KeywayError(oauthError: "login_required", description: nil)
                .reworded("the org gave no authorization code, so the app's policy wants more than this sign-in gave")
        }
        return try await client.redeem(code: code, for: request)
    }

    mutating func sessionToken() async throws -> String {
        let credentials: JSONValue = [
            "username": JSONValue(attempt.settings.user), "password": try await attempt.takePassword(),
        ]
        var reply = try await post(credentials, to: "\(attempt.org.origin)/api/v1/authn", attempt.wrongPassword)
        for _ in 0..<LoginAttempt.stepLimit {
            if reply["status"] == "SUCCESS" {
                guard let token = reply["sessionToken"]?.string, !token.isEmpty else {
                    throw LoginFailure.unreadable("it reports success without a session token")
                }
                attempt.noteSuccess()
                return token
            }
            reply = try await answer(reply)
        }
        throw LoginFailure.endless
    }

    private mutating func answer(_ reply: JSONValue) async throws -> JSONValue {
        let skip = reply.link("skip")
        switch reply["status"]?.string {
        case "MFA_REQUIRED": return try await askForChallenge(reply)
        case "MFA_CHALLENGE": return try await sign(reply)
        case "MFA_ENROLL":
            let key = reply.keyFactors.first { $0.link("enroll") != nil }
            if let key, attempt.wantsToEnrollKey {
                return try await follow(
                    key.link("enroll"), of: reply, with: ["factorType": "webauthn", "provider": "FIDO"])
            }
            if skip != nil { return try await follow(skip, of: reply) }
            throw key != nil && !attempt.settings.registersKey
                ? LoginFailure.enrollmentNeeded
                : LoginFailure.unanswered("the enrollment of another factor", choices: reply.otherFactorTypes)
        case "MFA_ENROLL_ACTIVATE" where attempt.wantsToEnrollKey:
            let activation = reply["_embedded"]?["factor"]?["_embedded"]?["activation"]
            let link = try reply.link("next").map(attempt.checked)
            let next = try await follow(
                link, of: reply, with: attempt.attestation(for: activation), LoginFailure.keyRefused)
            guard next["status"] != "MFA_ENROLL_ACTIVATE" else { throw refusal(ofKeyIn: next) }
            attempt.noteEnrollment()
            return next
        case "PASSWORD_WARN" where skip != nil:
            attempt.notify("The password expires soon. Change it in a browser.")
            return try await follow(skip, of: reply)
        case "PASSWORD_EXPIRED": throw LoginFailure.passwordExpired
        case "LOCKED_OUT": throw LoginFailure.locked()
        case let status: throw LoginFailure.unanswered("another step", choices: [status ?? ""])
        }
    }

    /// Asks for one challenge for all the user's keys. An org that has no link for that gets asked key by key.
    private mutating func askForChallenge(_ reply: JSONValue) async throws -> JSONValue {
        let allKeys = reply["_embedded"]?["factorTypes"]?.array?.first { $0["factorType"] == "webauthn" }?.link("next")
        let nextKey = reply.keyFactors.first { !absentFactors.contains($0["id"] ?? .null) }?.link("verify")
        guard let link = allKeys ?? nextKey else {
            throw LoginFailure.unanswered("a factor that is not a security key", choices: reply.otherFactorTypes)
        }
        let challenge = try await follow(link, of: reply)
        guard allKeys == nil, challenge["status"] == "MFA_CHALLENGE" else { return challenge }
        do {
            return try await sign(challenge)
        } catch let error as KeywayError where error.code == .noCredential {
            absentFactors.append(challenge["_embedded"]?["factor"]?["id"] ?? .null)
            guard absentFactors.count < reply.keyFactors.count else { throw error }
            guard let back = challenge.link("prev") else { return reply }
            return try await follow(back, of: challenge)
        }
    }

    private mutating func sign(_ reply: JSONValue) async throws -> JSONValue {
        let keys = reply.keyFactors
        guard !keys.isEmpty else {
            throw LoginFailure.unanswered("a factor that is not a security key", choices: reply.otherFactorTypes)
        }
        let link = try reply.link("next").map(attempt.checked)
        var answer = try await attempt.assertion(
            of: reply["_embedded"]?["challenge"] ?? keys.first?["_embedded"]?["challenge"],
            by: keys.compactMap { $0["profile"]?["credentialId"] })
        answer["userHandle"] = nil
        let next = try await follow(link, of: reply, with: answer, LoginFailure.keyRefused)
        guard next["status"] != "MFA_CHALLENGE" else { throw refusal(ofKeyIn: next) }
        return next
    }

    private func refusal(ofKeyIn reply: JSONValue) -> KeywayError {
        LoginFailure.keyRefused(attempt.detail(code: reply["factorResult"]?.string, nil))
    }

    /// Posts the state token of `reply`, and `members`, to one of its links.
    private mutating func follow(
        _ link: String?, of reply: JSONValue, with members: JSONValue = [:],
        _ refusal: (_ detail: String) -> KeywayError = LoginFailure.refused
    ) async throws -> JSONValue {
        var body = members
        body["stateToken"] = reply["stateToken"]
        return try await post(body, to: link, refusal)
    }

    /// `refusal` words the error if the org does not accept what was sent.
    private mutating func post(_ body: JSONValue, to link: String?, _ refusal: (_ detail: String) -> KeywayError)
        async throws -> JSONValue
    {
        let (response, reply) = try await attempt.post(body, to: link)
        if (200..<300).contains(response.status), reply["status"]?.string != nil { return reply }
        guard let code = reply["errorCode"]?.string else {
            throw LoginFailure.unreadable("it has neither a status nor an error code (HTTP \(response.status))")
        }
        let cause = reply["errorCauses"]?.array?.first?["errorSummary"] ?? reply["errorSummary"]
        let detail = attempt.detail(code: code, cause?.string)
        switch code {
        case "E0000011": throw LoginFailure.expired(detail)
        case "E0000064": throw LoginFailure.passwordExpired
        case "E0000069": throw LoginFailure.locked(detail)
        default: throw body["password"] != nil && code != "E0000004" ? LoginFailure.refused(detail) : refusal(detail)
        }
    }
}

extension JSONValue {
    fileprivate func link(_ name: String) -> String? { self["_links"]?[name]?["href"]?.string }

    /// Okta gives a list as `factors` or as `factor`, and one factor as `factor`.
    private var factors: [JSONValue] {
        (self["_embedded"]?["factors"] ?? self["_embedded"]?["factor"]).map { $0.array ?? [$0] } ?? []
    }

    fileprivate var keyFactors: [JSONValue] { factors.filter { $0["factorType"] == "webauthn" } }

    fileprivate var otherFactorTypes: [String] {
        factors.compactMap { $0["factorType"]?.string }.filter { $0 != "webauthn" }
    }
}
