import FoundationEssentials

/// How wrong this machine's clock may be.
struct ClockSkew: Sendable {
    let early: Double
    let late: Double

    /// By default a challenge may be five minutes early, as on iOS, but never late.
    init(_ seconds: Int?) {
        early = Double(max(seconds ?? 300, 0))
        late = Double(max(seconds ?? 0, 0))
    }
}

/// A challenge's JWT, taken apart but not yet trusted. No error from here quotes any of it.
struct ChallengeToken: Sendable {
    static let type = "okta-pushbind+jwt"
    private static let digests = ["RS256": "SHA256", "RS384": "SHA384", "RS512": "SHA512"]

    let claims: JSONValue
    private let jws: JWS

    /// From an element of the pending list, or from a push. Nil if it is neither.
    init?(payload: JSONValue) {
        func member(_ name: String) -> String? { (payload[name] ?? payload["okta.\(name)"])?.string }
        guard member("payloadVersion") == "IDXv1", let text = member("challenge"),
            let jws = JWS(Bytes(text.utf8)), let claims = jws.claims
        else { return nil }
        (self.jws, self.claims) = (jws, claims)
    }

    private var server: String? { claims["authorizationServerId"]?.string }

    func names(_ enrollment: EnrollmentRecord) -> Bool {
        claims["authenticatorEnrollmentId"] == JSONValue(enrollment.id)
    }

    func isIssued(by org: Org) -> Bool { claims["iss"]?.string.map { org.isIssuer($0, server: server) } == true }

    /// Checks the signature and every claim but the times. The claims come first, so that a stray challenge costs no request.
    ///
    /// Keys that were fetched before `receipt` are fetched again if they lack the one that signed.
    func verify(for enrollment: EnrollmentRecord, keys: OrgKeys, receipt: ContinuousClock.Instant) async throws {
        func matches(_ name: String, ifPresent expected: String) -> Bool {
            JSONField(claims)[name].map { $0.value == JSONValue(expected) } ?? true
        }
        let (org, header) = (enrollment.org, jws.header)
        guard let digest = header["alg"]?.string.flatMap({ Self.digests[$0] }), let kid = header["kid"]?.string else {
            throw Self.untrusted("is not signed with one of the org's RSA keys")
        }
        let isPush = header["typ"]?.string?.lowercased() == Self.type && matches("method", ifPresent: "push")
        try require(isPush && header["crit"] == nil, "is not a push challenge")
        try require(server.map(Org.isServerID) ?? true, "names an impossible authorization server")
        try require(isIssued(by: org) && claims["orgId"] == JSONValue(org.id), "is from another issuer or org")
        try require(claims["aud"] == JSONValue(enrollment.clientID), "is addressed to another app than this client id")
        try require(
            names(enrollment) && matches("userId", ifPresent: enrollment.userID)
                && matches("methodEnrollmentId", ifPresent: enrollment.methodID), "is for another enrollment")
        try require(claims["verificationUri"]?.string.map(org.owns) == true, "wants its answer sent outside the org")
        guard let key = try await keys.key(kid, of: org, server: server, receipt: receipt) else {
            throw Self.untrusted("is signed with a key that the org does not publish")
        }
        try require(key.isValid(signature: jws.signature, for: jws.signingInput, digest: digest), "has a bad signature")
    }

    /// When it was issued and when it expires, if now is between the two.
    func checkTimes(skew: ClockSkew) throws -> (issued: Date, expiry: Date) {
        func time(_ name: String) -> Date? {
            claims[name]?.double.flatMap { (0..<1e11).contains($0) ? Date(timeIntervalSince1970: $0) : nil }
        }
        guard let issued = time("iat"), let expiry = time("exp") else { throw Self.untrusted("lacks its times") }
        guard max(issued, time("nbf") ?? issued) <= Date() + skew.early else {
            throw KeywayError(
                .untrustedChallenge, "the challenge is dated in the future", remedy: "check this machine's clock")
        }
        guard Date() < expiry + skew.late else {
            throw KeywayError(
                .challengeExpired, "the challenge has expired by this machine's clock",
                remedy: "if the sign-in is new, the clock may be wrong: set it right, and start the sign-in again")
        }
        return (issued, expiry)
    }

    static let expired = KeywayError(
        .challengeExpired, "the challenge has expired",
        remedy: "start the sign-in again; if it was new, check this machine's clock")

    static func untrusted(_ reason: String) -> KeywayError {
        KeywayError(.untrustedChallenge, "the challenge \(reason)")
    }

    private func require(_ condition: Bool, _ reason: String) throws {
        if !condition { throw Self.untrusted(reason) }
    }
}
