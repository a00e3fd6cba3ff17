import FoundationEssentials
import KeywayHTTP
import KeywayOAuth

/// Signs a user in to an Okta org with a password, a security key or both, on Classic or Identity Engine.
///
/// ```swift
/// var login = OktaLogin(org: "https://acme.okta.com", user: "ada")
/// login.password = password
/// let token = try await login.token(for: OktaLogin.App(clientId: "0oa1", redirectUri: "http://localhost/cb"))
/// ```
///
/// Every failure is a `KeywayError`. The password is sent at most once, and only to the org.
public struct OktaLogin: Sendable {
    /// The public OAuth client that is to get tokens.
    public struct App: Sendable {
        /// The app's client id.
        public var clientId: String
        /// One of the app's sign-in redirect URIs. Nothing needs to listen there.
        public var redirectUri: String
        /// The scopes to ask for.
        public var scopes = ["openid", "profile", "offline_access"]
        /// The id of a custom authorization server, such as `default`; nil for the org's own.
        public var authorizationServer: String?

        /// An app that asks the org's own authorization server for the default scopes.
        public init(clientId: String, redirectUri: String) {
            self.clientId = clientId
            self.redirectUri = redirectUri
        }
    }

    /// The org's address, such as `https://acme.okta.com`.
    public var org: String
    /// The name that the user signs in with.
    public var user: String
    /// The user's password. Where the org lets the user choose, it is tried before the key.
    public var password: String?
    /// Called if the org asks for a password and ``password`` is nil.
    public var askForPassword: (@Sendable () async throws -> String)?
    /// Whether to enroll the security key, if the org offers that during the sign-in.
    public var registersKey = false
    /// How keys and the user are reached.
    public var keys: KeyAccess
    /// A PEM file of roots to trust besides the system's.
    public var caFile: String?
    /// How long one request may take.
    public var timeout = Duration.seconds(30)

    /// Prepares a sign-in for `user` at `org`. Nothing is sent until the sign-in is started.
    public init(org: String, user: String, keys: KeyAccess = KeyAccess()) {
        self.org = org
        self.user = user
        self.keys = keys
    }

    /// Signs in, and gets OAuth tokens for `app`.
    public func token(for app: App) async throws -> Token {
        let attempt = try await LoginAttempt(self)
        let base = try attempt.org.oauthBase(server: app.authorizationServer)
        let provider = try await attempt.org.provider(server: app.authorizationServer, using: attempt.transport)
        let client = OAuthClient(id: app.clientId, provider: provider, transport: attempt.transport)
        let request = try AuthorizationRequest(clientID: app.clientId, redirectURI: app.redirectUri, scopes: app.scopes)
        guard attempt.isClassic else {
            var login = IdentityEngineLogin(attempt)
            return try await login.token(for: request, of: client, interactAt: "\(base)/v1/interact")
        }
        var login = ClassicLogin(attempt)
        return try await login.token(for: request, of: client)
    }

    /// Signs in to a Classic org, and gives the `sessionToken`, which is good once and for five minutes.
    public func sessionToken() async throws -> String {
        let attempt = try await LoginAttempt(self)
        guard attempt.isClassic else {
            throw KeywayError(
                .invalidInput, "\(attempt.org.origin) runs Identity Engine, which signs in only to an app",
                remedy: Remedy(
                    "name an OAuth app that has the Interaction Code grant",
                    hint: "add --client-id and --redirect-uri of an app that has the Interaction Code grant"))
        }
        var login = ClassicLogin(attempt)
        return try await login.sessionToken()
    }
}

extension OktaLogin: CustomStringConvertible, CustomReflectable {
    /// Leaves the password out.
    public var description: String { "OktaLogin(org: \(org), user: \(user))" }
    /// Leaves the password out.
    public var customMirror: Mirror { Mirror(self, children: []) }
}
