import KeywayOAuth

/// An org's id and the origins at which it answers. No request goes anywhere else.
struct Org: Sendable, Equatable {
    let id: String
    /// The origin that the user named, such as `https://acme.okta.com`.
    let origin: String
    /// Its other origins, where it has a custom domain.
    let aliases: [String]

    var authenticators: String { "\(origin)/idp/myaccount/app-authenticators" }

    var origins: TrustedOrigins { TrustedOrigins(origin, aliases: aliases) }

    func owns(_ url: String) -> Bool { origins.contains(url) }

    /// `url`, which the org's reply gave as `name`, if it is the org's own.
    func owned(_ url: String, name: String) throws -> String {
        guard owns(url) else {
            throw KeywayError(
                .oktaBadReply, "the org's \(name) is \(url.quoted), which is outside the org",
                remedy: "check the org's address; nothing was sent there")
        }
        return url
    }

    /// Whether `issuer` is the org, or its authorization server `server`.
    func isIssuer(_ issuer: String, server: String?) -> Bool {
        ([origin] + aliases).contains { origin in
            issuer.isIdentical(to: origin) || server.map { issuer.isIdentical(to: "\(origin)/oauth2/\($0)") } == true
        }
    }

    /// Scheme, host and port. A bare host means HTTPS.
    static func origin(of address: String) throws -> String {
        let full = address.firstRange(of: "://") == nil ? "https://\(address)" : address
        guard let origin = TrustedOrigins.origin(of: full) else {
            throw KeywayError(
                .invalidInput, "the org's address is not an https URL",
                remedy: "write it as https://acme.okta.com, with no user name")
        }
        return origin
    }

    /// Where the OAuth endpoints of the custom authorization server `server` are, or with nil those of the org's own.
    func oauthBase(server: String?) throws -> String {
        guard let server else { return "\(origin)/oauth2" }
        guard Self.isServerID(server) else {
            throw KeywayError(
                .invalidInput, "\(server.quoted) is not an authorization server's id",
                remedy: "give the part after /oauth2/ in its issuer, such as default")
        }
        return "\(origin)/oauth2/\(server)"
    }

    /// Downloads the discovery document of that authorization server.
    func provider(server: String?, using transport: OAuthTransport) async throws -> Provider {
        let issuer = server == nil ? origin : try oauthBase(server: server)
        return try await Provider(discoveredAt: issuer + Provider.discoveryPath, within: origins, using: transport)
    }

    /// An authorization server's id goes into a path, so it may hold nothing that could leave its segment.
    static func isServerID(_ id: String) -> Bool {
        (1...128).contains(id.utf8.count)
            && id.allSatisfy { $0.isASCII && ($0.isLetter || $0.isNumber || $0 == "_" || $0 == "-") }
    }
}

extension Org {
    /// Reads `/.well-known/okta-organization`, of an org that can have a custom authenticator.
    init(_ document: JSONField, origin: String) throws {
        guard document["pipeline"]?.value != "v1" else {
            throw KeywayError(
                .oktaUnsuitableOrg, "\(origin) runs Classic Engine, which has no custom authenticators",
                remedy: "ask an admin to upgrade the org to Identity Engine")
        }
        try self.init(anyPipeline: document, origin: origin)
    }

    /// Reads `/.well-known/okta-organization`, of a Classic or an Identity Engine org.
    init(anyPipeline document: JSONField, origin: String) throws {
        let links = ["organization", "alternate"].compactMap { document["_links"]?[$0]?["href"]?.value.string }
        let aliases = links.compactMap { try? Self.origin(of: $0) }
            .filter { $0 != origin && ($0.hasPrefix("https:") || origin.hasPrefix("http:")) }
        self.init(id: try document.text("id"), origin: origin, aliases: aliases)
    }
}
