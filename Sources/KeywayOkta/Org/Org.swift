import FoundationEssentials

/// An org's id and the origins at which it answers. No request goes anywhere else.
struct Org: Sendable, Equatable {
    let id: String
    /// The origin that the user named, such as `https://acme.okta.com`.
    let origin: String
    /// Its other origins, where it has a custom domain.
    let aliases: [String]

    var authenticators: String { "\(origin)/idp/myaccount/app-authenticators" }

    /// Compares text, up to the slash that ends the authority, so that no two URL parsers can disagree on the host.
    func owns(_ url: String) -> Bool {
        guard url.utf8.allSatisfy({ $0 > 0x20 && $0 < 0x7F }), URL(string: url) != nil else { return false }
        let lowered = url.lowercased()
        return ([origin] + aliases).contains { origin in
            lowered.hasPrefix("\(origin)/") || (origin.hasPrefix("https:") && lowered.hasPrefix("\(origin):443/"))
        }
    }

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
        guard let parts = URLComponents(string: full), let scheme = parts.scheme?.lowercased(),
            scheme == "https" || scheme == "http", parts.user == nil, parts.password == nil,
            let host = parts.encodedHost?.lowercased(), !host.isEmpty
        else {
            throw KeywayError(
                .invalidInput, "the org's address is not an https URL",
                remedy: "write it as https://acme.okta.com, with no user name")
        }
        let port = parts.port == (scheme == "https" ? 443 : 80) ? nil : parts.port
        return "\(scheme)://\(host)\(port.map { ":\($0)" } ?? "")"
    }

    /// An authorization server's id goes into a path, so it may hold nothing that could leave its segment.
    static func isServerID(_ id: String) -> Bool {
        (1...128).contains(id.utf8.count)
            && id.allSatisfy { $0.isASCII && ($0.isLetter || $0.isNumber || $0 == "_" || $0 == "-") }
    }
}

extension Org {
    /// From `/.well-known/okta-organization`.
    init(_ document: JSONField, origin: String) throws {
        guard document["pipeline"]?.value != "v1" else {
            throw KeywayError(
                .oktaUnsuitableOrg, "\(origin) runs Classic Engine, which has no custom authenticators",
                remedy: "ask an admin to upgrade the org to Identity Engine")
        }
        let links = ["organization", "alternate"].compactMap { document["_links"]?[$0]?["href"]?.value.string }
        let aliases = links.compactMap { try? Self.origin(of: $0) }
            .filter { $0 != origin && ($0.hasPrefix("https:") || origin.hasPrefix("http:")) }
        self.init(id: try document.required("id").string(), origin: origin, aliases: aliases)
    }
}
