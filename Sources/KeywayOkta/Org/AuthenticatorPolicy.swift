import KeywayHTTP

/// The org's settings for its custom authenticator.
public struct AuthenticatorPolicy: Sendable {
    /// Whether an enrollment must have a user-verification key.
    public enum UserVerificationSetting: String, Sendable {
        /// An enrollment may have a user-verification key.
        case preferred
        /// An enrollment must have a user-verification key.
        case required
    }

    /// The authenticator's name, as users see it when they sign in.
    public let name: String
    /// Whether an enrollment must have a user-verification key.
    public let userVerificationSetting: UserVerificationSetting

    let org: Org
    let authenticatorID: String
    let enrollEndpoint: String
    let isActive: Bool
    let takesCIBA: Bool
    private let requiresHardware: Bool
    private let takesES256: Bool
    private let takesPIN: Bool

    /// From `/.well-known/app-authenticator-configuration`.
    init(_ document: JSONField, org: Org) throws {
        let listed = try document.elements()
        guard let entry = listed.first(where: { $0["key"]?.value == "custom_app" }) ?? listed.first else {
            throw KeywayError(
                .oktaUnsuitableOrg, "\(org.origin) has no custom authenticator for this client id",
                remedy: "check the client id, or ask an admin to add a Custom Authenticator for the app")
        }
        guard let push = try entry["supportedMethods"]?.elements().first(where: { $0["type"]?.value == "push" }) else {
            throw DeviceAuthenticatorError.noVerificationMethodsToEnroll
        }
        func word(_ field: JSONField?) -> String? { field?.value.string?.uppercased() }
        /// An absent or empty list sets no limit.
        func admits(_ field: JSONField?, _ wanted: String) -> Bool {
            let words = field?.value.array ?? []
            return words.isEmpty || words.contains { $0.string?.uppercased() == wanted }
        }
        self.org = org
        name = entry["name"]?.value.string?.printable ?? ""
        authenticatorID = try entry.text("authenticatorId")
        enrollEndpoint = entry["appAuthenticatorEnrollEndpoint"]?.value.string ?? org.authenticators
        userVerificationSetting = word(entry["settings"]?["userVerification"]) == "REQUIRED" ? .required : .preferred
        takesPIN = admits(entry["settings"]?["userVerificationMethods"], "PIN")
        isActive = word(push["status"]) != "INACTIVE"
        requiresHardware = word(push["settings"]?["keyProtection"]) == "HARDWARE"
        takesES256 = admits(push["settings"]?["algorithms"], "ES256")
        takesCIBA = admits(push["settings"]?["transactionTypes"], "CIBA")
    }

    /// Throws if the org demands something that Keyway's keys are not.
    package func checkKeys(verification: BiometricEnrollmentSettings?) throws {
        _ = try org.owned(enrollEndpoint, name: "enrollment endpoint")
        if requiresHardware {
            throw KeywayError(
                .oktaUnsuitableOrg, "the org demands keys in secure hardware, and Keyway's are software keys",
                remedy: "ask an admin whether the authenticator's key protection may be ANY")
        }
        guard takesES256 else {
            throw KeywayError(
                .oktaUnsuitableOrg, "the org does not take ES256 keys, which are the only ones that Keyway makes",
                remedy: "ask an admin to allow ES256 for the push method")
        }
        if !takesPIN, let verification, verification != .fingerprint {
            throw KeywayError(
                .oktaUnsuitableOrg, "the org takes only biometrics for user verification",
                remedy: Remedy(
                    "protect the key with a security key's fingerprint reader",
                    hint: "use a security key with a fingerprint reader: --user-verification fingerprint"))
        }
    }
}

/// The name that Okta's SDK gives ``AuthenticatorPolicy``.
public typealias AuthenticatorPolicyProtocol = AuthenticatorPolicy

extension OrgClient {
    func org(at address: String) async throws -> Org {
        let origin = try Org.origin(of: address)
        return try await get("\(origin)/.well-known/okta-organization").read("description") {
            try Org($0, origin: origin)
        }
    }

    /// Okta's specification needs no token here, but its SDK sends one. So `token` is sent only if the org asks.
    func policy(of org: Org, clientID: String, token: AuthToken?) async throws -> AuthenticatorPolicy {
        let url = "\(org.origin)/.well-known/app-authenticator-configuration?oauthClientId=\(clientID.percentEncoded)"
        let response: HTTPResponse
        do {
            response = try await call("GET", url)
        } catch let error as KeywayError where error.demandsToken && token != nil {
            response = try await call("GET", url, token: token)
        }
        return try response.read("authenticator settings") { try AuthenticatorPolicy($0, org: org) }
    }

    /// The OpenID configuration of the org's own authorization server, or of a custom one.
    func openIDConfiguration(of org: Org, server: String?) async throws -> HTTPResponse {
        try await get("\(org.origin)\(server.map { "/oauth2/\($0)" } ?? "")/.well-known/openid-configuration")
    }
}
