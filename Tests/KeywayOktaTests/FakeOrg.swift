import FoundationEssentials
import KeywayHTTP
import TestSupport
import Testing

@testable import KeywayOkta

/// Canned replies in the place of HTTP. It checks nothing: the strict org is in Tests/Interop.
final class FakeOrg: Sendable {
    static let origin = "https://atko.okta.com"
    static let signingKey = Result { try PrivateKey.generate(.rsa) }

    let folder: TemporaryFolder
    let requests = Locked<[HTTPRequest]>([])
    let pending = Locked<[JSONValue]>([])
    let log = Locked<[String]>([])
    /// Replies that come before the usual ones, each used once, by how the request's path ends.
    private let planned = Locked<[(suffix: String, reply: Result<HTTPResponse, KeywayError>)]>([])

    init() throws { folder = try TemporaryFolder() }

    func plan(_ suffix: String, status: Int = 200, _ body: JSONValue) {
        planned.withLock { $0.append((suffix, .success(HTTPResponse(status: status, body: body.json())))) }
    }

    func drop(_ suffix: String) {
        planned.withLock { $0.append((suffix, .failure(KeywayError(.connectionLost, "dropped")))) }
    }

    func authenticator(_ config: ApplicationConfig? = nil, pin: ApplicationPIN = .fixed("1234")) throws
        -> PushAuthenticator
    {
        let usual = ApplicationConfig(applicationName: "Test", applicationVersion: "1", platform: .iOS)
        usual.keys = KeyAccess(sources: [])
        let config = config ?? usual
        config.dataFolder = folder.path
        config.applicationPIN = pin
        let builder = DeviceAuthenticatorBuilder(applicationConfig: config)
        builder.transport = { try self.reply(to: $0) }
        return try builder.addLogger { message in self.log.withLock { $0.append(message) } }.create()
    }

    func enroll(verification: BiometricEnrollmentSettings? = nil, clientID: String = "client_id") async throws
        -> AuthenticatorEnrollment
    {
        var parameters = EnrollmentParameters()
        if let verification { parameters.enableUserVerification(enable: true, userVerificationSettings: verification) }
        let org = DeviceAuthenticatorConfig(orgURL: try #require(URL(string: Self.origin)), oidcClientId: clientID)
        return try await authenticator()
            .enroll(authenticationToken: .bearer("manage"), authenticatorConfig: org, enrollmentParameters: parameters)
    }

    /// Lists a good challenge, with `changes` to its claims, and gives the payload of its push.
    @discardableResult
    func challenge(_ changes: JSONValue = [:], header: JSONValue = [:]) throws -> Data {
        let (now, id) = (Int(Date().timeIntervalSince1970), UUID().uuidString)
        var claims: JSONValue = [
            "iss": "\(Self.origin)", "aud": "client_id", "iat": JSONValue(now), "exp": JSONValue(now + 300),
            "transactionId": "\(id)", "nonce": "n", "orgId": "00o", "authenticatorEnrollmentId": "pfd",
            "verificationUri": "\(Self.origin)/\(id)/verify", "appInstanceName": "Payroll", "challengeContext": [:],
        ]
        var whole: JSONValue = ["typ": "okta-pushbind+jwt", "alg": "RS256", "kid": "k"]
        for (name, value) in changes.members ?? [] { claims[name] = value }
        for (name, value) in header.members ?? [] { whole[name] = value }
        let input = "\(whole.encoded.base64URL).\(claims.encoded.base64URL)"
        let signature = try Self.signingKey.get().sign(Bytes(input.utf8))
        let payload: JSONValue = ["payloadVersion": "IDXv1", "challenge": "\(input).\(signature.base64URL)"]
        pending.withLock { $0.append(payload) }
        return payload.json()
    }

    func bodies(_ method: String, _ suffix: String = "") throws -> [JSONValue] {
        try requests.value.filter { $0.method == method && $0.url.path().hasSuffix(suffix) }
            .map { try JSONValue(parsing: $0.body ?? Data("null".utf8)) }
    }

    /// The claims of each answer that was sent.
    func answers() throws -> [JSONValue] {
        try bodies("POST", "/verify").map { body in
            let parts = try #require(body["challengeResponse"]?.string).split(separator: ".")
            return try JSONValue(parsing: #require(Bytes(base64: String(parts[1]))))
        }
    }

    func consents() throws -> [String] {
        try answers().compactMap { $0["challengeResponseContext"]?["userConsent"]?.string }
    }

    private func reply(to request: HTTPRequest) throws -> HTTPResponse {
        requests.withLock { $0.append(request) }
        let path = request.url.path()
        let plan = planned.withLock { all in all.firstIndex { path.hasSuffix($0.suffix) }.map { all.remove(at: $0) } }
        if plan == nil, request.method == "DELETE" { return HTTPResponse(status: 204) }
        return try plan?.reply.get()
            ?? HTTPResponse(status: 200, body: usualBody(path.split(separator: "/").last).json())
    }

    private func usualBody(_ name: Substring?) throws -> JSONValue {
        switch name {
        case "okta-organization": return ["id": "00o", "pipeline": "idx"]
        case "app-authenticator-configuration":
            return [["authenticatorId": "aut", "supportedMethods": [["type": "push"]]]]
        case "openid-configuration": return ["jwks_uri": "\(Self.origin)/oauth2/v1/keys"]
        case "token": return ["access_token": "maintenance", "expires_in": 3600]
        case "notifications": return JSONValue(pending.value)
        case "keys":
            let modulus = try #require(Self.signingKey.get().publicKey.cose()[-1]?.bytes)
            return ["keys": [["kty": "RSA", "kid": "k", "n": .base64URL(modulus), "e": "AQAB"]]]
        default:
            let device: JSONValue = ["id": "guo", "clientInstanceId": "cli"]
            return ["id": "pfd", "device": device, "user": ["id": "00u"], "methods": ["push": ["id": "opf"]]]
        }
    }
}

/// The error that `body` throws, which must be this module's own kind; nil if it succeeds.
func oktaFailure<Value>(of body: () async throws -> Value) async throws -> DeviceAuthenticatorError? {
    do {
        _ = try await body()
        return nil
    } catch let error as DeviceAuthenticatorError {
        return error
    }
}
