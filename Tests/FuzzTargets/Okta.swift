import FoundationEssentials
import KeywayHTTP
import TestSupport

@testable import KeywayOkta

extension FuzzTarget {
    /// JWTs and Okta's challenges. The input is a header and claims, which the org signs, or else a whole token.
    static let okta = FuzzTarget(
        name: "okta",
        seeds: {
            let parts: JSONValue = ["header": header, "claims": claims]
            return [parts.encoded, Bytes("\(header.encoded.base64URL).\(claims.encoded.base64URL).AAAA".utf8)]
        },
        check: { input in
            let (org, parts) = (try CannedOrg.shared.get(), try? JSONValue(parsing: input))
            guard let header = parts?["header"], let claims = parts?["claims"] else {
                try require(org.challenge(String(decoding: input, as: UTF8.self)) == nil, "a forgery is refused")
                return false
            }
            let signed = "\(header.encoded.base64URL).\(claims.encoded.base64URL)"
            guard let challenge = try org.challenge("\(signed).\(org.key.sign(Bytes(signed.utf8)).base64URL)") else {
                return false
            }
            try require(header["alg"] == "RS256", "a signature counts only for its own algorithm")
            try require(
                claims["aud"] == "app" && claims["orgId"] == "00o" && claims["authenticatorEnrollmentId"] == "pfd",
                "a challenge is for this app, org and enrollment")
            try require(CannedOrg.owns(URL(string: challenge.verificationURL)), "an answer goes only to the org")
            try require(challenge.expirationTime > Date() - 60, "an expired challenge is refused")
            let texts = [
                challenge.transactionId, challenge.appInstanceName, challenge.clientLocation, challenge.clientOS,
                challenge.cibaBindingMessage,
            ]
            try require(texts.allSatisfy { $0?.isPrintable ?? true }, "a challenge's texts are safe to print")
            return true
        })
}

private let origin = "https://org.example"
private let header: JSONValue = ["typ": "okta-pushbind+jwt", "alg": "RS256", "kid": "k"]
private let claims: JSONValue = [
    "iss": "\(origin)/oauth2/default", "authorizationServerId": "default", "aud": "app", "orgId": "00o", "iat": 1,
    "nbf": 1, "exp": 90_000_000_000, "transactionId": "t", "nonce": "n", "authenticatorEnrollmentId": "pfd",
    "userId": "00u", "method": "push", "verificationUri": "\(origin)/verify", "appInstanceName": "Payroll",
    "userVerification": "REQUIRED",
    "challengeContext": [
        "transactionType": "CIBA", "bindingMessage": "Pay%20%E2%82%AC5%1B", "clientOS": "LINUX",
        "clientLocation": "Oslo",
        "challengeTextItems": [],
    ],
]

/// An enrollment whose requests get canned replies, and never reach a socket.
private struct CannedOrg: Sendable {
    static let shared = Result { try blocking { try await CannedOrg() } }

    let key: PrivateKey
    private let enrollment: AuthenticatorEnrollment
    private let strayRequests = Locked(0)

    init() async throws {
        key = try PrivateKey.generate(.rsa)
        let modulus = try require(key.publicKey.cose()[-1]?.bytes, "an RSA key has a modulus")
        let replies: JSONValue = [
            "okta-organization": ["id": "00o", "pipeline": "idx"],
            "app-authenticator-configuration": [["authenticatorId": "aut", "supportedMethods": [["type": "push"]]]],
            "openid-configuration": ["jwks_uri": "\(origin)/keys"],
            "keys": ["keys": [["kty": "RSA", "kid": "k", "n": .base64URL(modulus), "e": "AQAB"]]],
            "app-authenticators": [
                "id": "pfd", "device": ["id": "guo", "clientInstanceId": "cli"], "user": ["id": "00u"],
                "methods": ["push": ["id": "opf"]],
            ],
        ]
        let folder = try TemporaryFolder()
        defer { withExtendedLifetime(folder) {} }
        let config = ApplicationConfig(applicationName: "Fuzz", applicationVersion: "1", platform: .iOS)
        (config.dataFolder, config.keys) = (folder.path, Sample.keys())
        let builder = DeviceAuthenticatorBuilder(applicationConfig: config)
        builder.transport = { [strayRequests] request in
            let reply = Self.owns(request.url) ? replies[request.url.lastPathComponent] : nil
            if reply == nil { strayRequests.withLock { $0 += 1 } }
            return HTTPResponse(status: reply == nil ? 404 : 200, body: reply?.json() ?? Data())
        }
        let org = DeviceAuthenticatorConfig(orgURL: try require(URL(string: origin), "a URL"), oidcClientId: "app")
        enrollment = try await builder.create().enroll(authenticationToken: .bearer("token"), authenticatorConfig: org)
        strayRequests.withLock { $0 = 0 }
    }

    static func owns(_ url: URL?) -> Bool {
        url?.scheme?.lowercased() == "https" && url?.host()?.lowercased() == "org.example" && url?.port ?? 443 == 443
    }

    /// Nil if the token is refused.
    func challenge(_ text: String) throws -> PushChallenge? {
        guard let token = ChallengeToken(payload: ["payloadVersion": "IDXv1", "challenge": JSONValue(text)]) else {
            return nil
        }
        let challenge = try unlessRefused {
            try blocking { try await PushChallenge(verifying: token, for: enrollment, skew: ClockSkew(nil)) }
        }
        try require(strayRequests.value == 0, "a challenge makes Keyway fetch nothing but the org's keys")
        return challenge
    }
}
