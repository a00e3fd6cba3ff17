/// Names the OpenID Connect settings in ``JourneyConfig/module(_:_:)``, as Ping's SDK does.
public struct OidcModule: Sendable {
    /// The module that trades a journey's session for OAuth tokens.
    public static let config = OidcModule()
}

/// The public OAuth client for which a journey's session is traded for tokens.
public final class OidcClientConfig {
    /// The client's id.
    public var clientId = ""
    /// A redirect URI that the client has registered. Nothing needs to listen there.
    public var redirectUri = ""
    /// The scopes to ask for. Empty means `openid` and `profile`.
    public var scopes = Set<String>()
    /// The URL of the discovery document, which must be on the server's origin. Empty means the realm's.
    public var discoveryEndpoint = ""
    /// More parameters for the authorization request, such as `acr_values`.
    public var additionalParameters: [String: String] = [:]
    /// Whether to give the user's consent where the app asks for it. Ask the user first.
    public var givesConsent = false

    init() {}

    /// Adds one scope to ``scopes``.
    public func scope(_ scope: String) { scopes.insert(scope) }
}

extension JourneyConfig {
    /// Lets ``Journey/journeyUser()`` get OAuth tokens for the client that `configure` describes.
    public func module(_ module: OidcModule, _ configure: (OidcClientConfig) -> Void) {
        let config = oidc ?? OidcClientConfig()
        configure(config)
        oidc = config
    }
}
