import FoundationEssentials
import KeywayHTTP

/// An authorization server, as its OpenID Connect discovery document describes it.
package struct Provider: Sendable {
    package enum Endpoint: String, CaseIterable, Sendable {
        case authorization = "authorization_endpoint"
        case token = "token_endpoint"
        case userinfo = "userinfo_endpoint"
        case revocation = "revocation_endpoint"
    }

    package static let discoveryPath = "/.well-known/openid-configuration"

    package let issuer: String
    package let origins: TrustedOrigins
    /// Whether every authorization response has `iss` (RFC 9207).
    let promisesIssuer: Bool
    private let endpoints: [Endpoint: String]

    /// Downloads the document at `url`, and refuses it if its issuer or an endpoint is outside `origins`.
    package init(discoveredAt url: String, within origins: TrustedOrigins, using transport: OAuthTransport) async throws
    {
        let response = try await transport.send("GET", origins.checked(url, name: "discovery document"))
        if response.status == 404 {
            throw KeywayError(
                .oauthRefused, "there is no OAuth discovery document at \(url.quoted)",
                remedy: "check the realm or the authorization server's id, and that an admin has set OAuth up for it")
        }
        let document = try response.oauthObject("discovery document")
        guard let issuer = document["issuer"]?.tokenText else { throw response.unexpected("discovery document") }
        var endpoints: [Endpoint: String] = [:]
        for endpoint in Endpoint.allCases {
            let name = endpoint.rawValue
            endpoints[endpoint] = try document[name]?.string.map { try origins.checked($0, name: name) }
        }
        self.issuer = try origins.checked(issuer, name: "issuer")
        self.origins = origins
        self.endpoints = endpoints
        promisesIssuer = document["authorization_response_iss_parameter_supported"] == true
    }

    package func url(of endpoint: Endpoint) throws -> String {
        guard let url = endpoints[endpoint] else {
            throw KeywayError(
                .oauthBadReply, "the discovery document of \(issuer.quoted) has no \(endpoint.rawValue)",
                remedy: "ask an admin whether the server offers it")
        }
        return url
    }

    /// Whether `text` names this issuer. Ping writes the default port, and an Okta org may name any of its aliases.
    func isIssuer(_ text: String) -> Bool { origins.path(of: text) == origins.path(of: issuer) }
}
