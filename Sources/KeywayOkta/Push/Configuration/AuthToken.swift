/// An access token. Keyway never stores one, and it prints as `<secret>`.
public struct AuthToken: Sendable {
    let secret: Secret

    /// An OAuth bearer token.
    public static func bearer(_ token: String) -> Self { Self(secret: Secret(token.utf8)) }

    var text: String { String(decoding: secret.exposed, as: UTF8.self) }
}

/// A token endpoint's reply. The member names are OAuth's, as in Okta's SDK.
// swift-format-ignore: AlwaysUseLowerCamelCase
public struct Oauth2Credential: Sendable {
    let token: AuthToken
    /// The access token.
    public var access_token: String { token.text }
    /// The token's type, usually `Bearer`.
    public let token_type: String
    /// The token's lifetime in seconds, if the org says.
    public let expires_in: Int?
    /// The scopes that the token has, separated by spaces, if the org says.
    public let scope: String?

    init(_ reply: JSONField) throws {
        token = .bearer(try reply.text("access_token"))
        guard !token.text.isEmpty else { throw KeywayError(.invalidInput, "access_token is empty") }
        token_type = reply["token_type"]?.value.string ?? "Bearer"
        expires_in = reply["expires_in"]?.value.lenientInt
        scope = reply["scope"]?.value.string
    }
}

enum Scope {
    static let manage = "okta.myAccount.appAuthenticator.manage"
    static let maintenanceManage = "okta.myAccount.appAuthenticator.maintenance.manage"
    static let maintenanceRead = "okta.myAccount.appAuthenticator.maintenance.read"
}
