import KeywayHTTP

/// Trades a session at PingAM for OAuth tokens, by the authorization code flow with no browser.
final class TokenSource: Sendable {
    private let clientID: String
    private let redirectURI: String
    private let scopes: [String]
    private let discoveryURL: String
    private let extraParameters: Parameters
    private let givesConsent: Bool
    private let origins: TrustedOrigins
    /// It has a cookie jar of its own, so that the session's cookie goes to no endpoint but the one that needs it.
    private let transport: OAuthTransport
    private let discovered = Locked<OAuthClient?>(nil)

    /// `realmURL` is where the realm's OAuth endpoints are.
    init(_ config: OidcClientConfig, realmURL: String, http: HTTPClient) throws {
        guard !config.clientId.isEmpty, !config.redirectUri.isEmpty, let origin = TrustedOrigins.origin(of: realmURL)
        else { throw KeywayError(.invalidInput, "the OIDC module needs a clientId and a redirectUri") }
        (clientID, redirectURI, givesConsent) = (config.clientId, config.redirectUri, config.givesConsent)
        scopes = config.scopes.isEmpty ? ["openid", "profile"] : config.scopes.sorted()
        discoveryURL = config.discoveryEndpoint.isEmpty ? realmURL + Provider.discoveryPath : config.discoveryEndpoint
        extraParameters = config.additionalParameters.sorted { $0.key < $1.key }.map { ($0.key, $0.value) }
        origins = TrustedOrigins(origin)
        transport = OAuthTransport(http.fresh())
    }

    /// The client, from the discovery document, which is downloaded once.
    func client() async throws -> OAuthClient {
        if let known = discovered.value { return known }
        let provider = try await Provider(discoveredAt: discoveryURL, within: origins, using: transport)
        let client = OAuthClient(id: clientID, provider: provider, transport: transport)
        discovered.withLock { $0 = client }
        return client
    }

    /// `cookieName` is also the name of the header that carries the session.
    func token(for session: Session, cookieName: String) async throws -> Token {
        let client = try await client()
        let request = try AuthorizationRequest(clientID: clientID, redirectURI: redirectURI, scopes: scopes)
        let (endpoint, query) = (try client.provider.url(of: .authorization), request.query + extraParameters)
        let headers = [cookieName: session.value, "Accept-API-Version": "resource=2.1, protocol=1.0"]
        let response: HTTPResponse
        if givesConsent {
            // AM takes the session token as its CSRF token. In a form, that stays out of the server's access log.
            let form = query + [("decision", "allow"), ("csrf", session.value)]
            response = try await transport.post(endpoint, form: form, headers: headers)
        } else {
            response = try await transport.send("GET", endpoint.appending(query: query), headers: headers)
        }
        do {
            guard let code = try request.code(in: response, from: client.provider, hiding: [session.value]) else {
                throw failure(shownBy: response)
            }
            return try await client.redeem(code: code, for: request)
        } catch let error as KeywayError where error.code == .consentNeeded && !givesConsent {
            throw KeywayError(
                error.code, error.message,
                remedy: Remedy(
                    "give the user's consent, or ask an admin to let the app skip it",
                    hint: "add --consent to give it, or ask an admin to let the app skip consent"))
        }
    }

    /// AM leads to its login page when it does not accept the session, and shows a page when it wants consent.
    private func failure(shownBy response: HTTPResponse) -> KeywayError {
        if response.status >= 300 {
            return KeywayError(
                .invalidSession, "the server asks for a sign-in in place of giving an authorization code",
                remedy: "sign in again; check that the client is in this realm, and that it demands no other journey")
        }
        guard !givesConsent else { return response.unexpected("authorization code") }
        return KeywayError(
            .consentNeeded, "the server shows a page in place of giving an authorization code, as it does for consent")
    }
}
