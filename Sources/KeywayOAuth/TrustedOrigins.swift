import FoundationEssentials
import KeywayHTTP

/// The origins to which a token, a session or a password may go: the one that the user named, and its aliases.
package struct TrustedOrigins: Sendable, Equatable {
    /// The origin that the user named, such as `https://acme.okta.com`.
    package let named: String
    package let aliases: [String]

    package init(_ named: String, aliases: [String] = []) {
        self.named = named
        self.aliases = aliases
    }

    /// The scheme, host and port of an http or https URL, without a default port. Nil if the URL has a user name.
    package static func origin(of url: String) -> String? {
        URL(string: url).flatMap { try? Endpoint($0, allowingPlainHTTP: true).origin }
    }

    /// What follows the origin in `url`, or nil if that origin is not one of these.
    ///
    /// It compares text up to the slash that ends the authority, so that no two URL parsers can disagree on the host.
    package func path(of url: String) -> Substring? {
        guard url.utf8.allSatisfy({ $0 > 0x20 && $0 < 0x7F }), URL(string: url) != nil else { return nil }
        let lowered = url.lowercased() + "/"
        let spellings = ([named] + aliases).flatMap { [$0, $0 + ($0.hasPrefix("https:") ? ":443" : ":80")] }
        return spellings.first { lowered.hasPrefix($0 + "/") }.map { url.dropFirst($0.count) }
    }

    package func contains(_ url: String) -> Bool { path(of: url) != nil }

    /// Returns `url`, which a reply gave as its `name`, if it is at one of these origins.
    package func checked(_ url: String, name: String) throws -> String {
        guard contains(url) else {
            // Only the origin is shown, since a path or a query can hold a secret.
            let place = Self.origin(of: url).flatMap { contains($0) ? nil : $0 }
            throw KeywayError(
                .untrustedReply,
                "the server's \(name) points \(place.map { "to \($0.quoted)" } ?? "elsewhere"), and not to \(named), "
                    + "so nothing was sent there",
                remedy: "check the server's address, and name it as the server names itself")
        }
        return url
    }
}
