/// Where a set of options came from, written as a browser would: `https://example.com:8443`.
public struct Origin: Sendable, Hashable, CustomStringConvertible {
    package let scheme: String
    /// The host in lower-case ASCII.
    public let host: String
    /// The port. Nil for the scheme's default.
    package let port: UInt16?
    /// The text of an origin that is exempt from every rule; nil for a real one.
    private var uncheckedText: String?

    private static let googleAppIDs = [
        "https://www.gstatic.com/securitykey/origins.json",
        "https://www.gstatic.com/securitykey/a/google.com/origins.json",
    ]

    /// Reads an origin or a whole URL, and refuses one on which a browser would not offer WebAuthn.
    public init(_ text: String) throws {
        try self.init(url: text)
        try requireSecureDomain()
    }

    /// Any text, kept as it is and allowed any rp id, for testing what a server refuses. The host is empty unless the text
    /// is an http or https URL.
    package init(unchecked text: String) {
        let parsed = try? Origin(url: text)
        (scheme, host, port) = (parsed?.scheme ?? "", parsed?.host ?? "", parsed?.port)
        uncheckedText = text
    }

    /// Whether this was made by `init(unchecked:)`.
    package var isUnchecked: Bool { uncheckedText != nil }

    /// The origin of a page that embeds a frame. It must be a secure context, but may be an IP address.
    package init(topLevel text: String) throws {
        try self.init(url: text, called: "the top origin")
        try requireSecureContext(called: "the top origin")
    }

    /// The origin of any http or https URL.
    package init(url: String) throws { try self.init(url: url, called: "the origin") }

    private init(url: String, called subject: String) throws {
        let text = url.trimmed
        guard let separator = text.firstRange(of: "://"),
            case let scheme = text[..<separator.lowerBound].lowercased(), scheme == "https" || scheme == "http"
        else {
            throw KeywayError(
                .originRefused, "\(subject) does not start with https://", remedy: Self.remedy(forSchemeless: text))
        }
        let authority = String(
            text.unicodeScalars[separator.upperBound...].prefix { !"/?#\\".unicodeScalars.contains($0) })
        guard !authority.utf8.contains(UInt8(ascii: "@")) else {
            throw KeywayError(.originRefused, "\(subject) holds a user name", remedy: "leave out the part before the @")
        }
        let hostEnd = authority.lastIndex(of: "]").map(authority.index(after:)) ?? authority.firstIndex(of: ":")
        let (name, rest) = (
            authority[..<(hostEnd ?? authority.endIndex)], authority[(hostEnd ?? authority.endIndex)...]
        )
        let digits = rest.dropFirst()
        guard rest.isEmpty || rest.first == ":", digits.allSatisfy(\.isNumber), digits.isEmpty || UInt16(digits) != nil
        else { throw KeywayError(.originRefused, "\(subject) \(authority.quoted) has no valid port") }
        guard let host = try Self.ipv6Literal(name) ?? DomainName.ascii(String(name)) else {
            throw KeywayError(.originRefused, "\(subject)'s host \(String(name).quoted) is not a valid host name")
        }
        self.scheme = scheme
        self.host = host
        self.port = UInt16(digits).flatMap { $0 == (scheme == "https" ? 443 : 80) ? nil : $0 }
    }

    /// The text that goes into clientDataJSON.
    public var description: String { uncheckedText ?? "\(scheme)://\(host)\(port.map { ":\($0)" } ?? "")" }

    /// The relying party id that options from this origin may use: `claimed` in ASCII, or the host if it is nil.
    ///
    /// Throws unless `claimed` is the host, or a parent of it that is not a public suffix.
    public func relyingPartyID(for claimed: String?) throws -> String {
        if isUnchecked { return try uncheckedRelyingPartyID(for: claimed) }
        try requireSecureDomain()
        guard let claimed else { return host }
        let id = try DomainName.relyingPartyID(claimed)
        if id == host { return id }
        guard host.hasSuffix("." + id) else {
            throw KeywayError(
                .originRefused, "the rp id \(id.quoted) does not belong to the origin \(self)",
                remedy: Remedy(
                    "check that the origin is where the options came from; if \(id) shares its credentials with "
                        + "it, allow "
                        + "related origins",
                    hint: "check that the origin is where the options came from; if \(id) lists it in "
                        + "/.well-known/webauthn, add --related-origins"))
        }
        guard let site = try DomainName.site(of: host), id == site || id.hasSuffix("." + site) else {
            throw KeywayError(
                .originRefused, "the rp id \(id.quoted) is a public suffix, which no site may claim",
                remedy: "have the server use \(host) as its rp id")
        }
        return id
    }

    /// A U2F AppID must be an https URL on the origin's own site. As in browsers, google.com may also use the two AppIDs
    /// under which it registered keys before WebAuthn.
    package func check(appID: String) throws {
        if isUnchecked { return }
        if Self.googleAppIDs.contains(appID), host == "google.com" || host.hasSuffix(".google.com") { return }
        if let other = try? Origin(url: appID), other.scheme == "https" {
            if other.host == host { return }
            if let site = try DomainName.site(of: host), try DomainName.site(of: other.host) == site { return }
        }
        throw KeywayError(
            .originRefused, "the AppID \(appID.quoted) is not an https URL on the site of the origin \(self)")
    }

    private func uncheckedRelyingPartyID(for claimed: String?) throws -> String {
        let id = try claimed.map { try DomainName.ascii($0) ?? $0 } ?? host
        guard !id.isEmpty, !id.utf8.contains(0) else {
            throw KeywayError(
                .invalidInput, "the options have no usable rp id, and the origin \(description.quoted) gives none",
                remedy: "put an rp id in the options")
        }
        return id
    }

    func requireSecureDomain() throws {
        guard !DomainName.isAddress(host) else {
            throw KeywayError(
                .originRefused, "the origin \(self) is an IP address, and WebAuthn needs a domain name",
                remedy: "use the server's name, or localhost")
        }
        try requireSecureContext()
    }

    private func requireSecureContext(called subject: String = "the origin") throws {
        guard scheme == "https" || DomainName.isLoopback(host) else {
            throw KeywayError(
                .originRefused, "\(subject) \(self) is not secure", remedy: "use https; http is for localhost only")
        }
    }

    /// Suggests the scheme that was left out: http for localhost, and https for any other host.
    private static func remedy(forSchemeless text: String) -> String {
        // An address cannot be an rp id, so a loopback address is suggested by its name.
        let loopback = ["127.0.0.1", "[::1]"].first { text == $0 || text.hasPrefix($0 + ":") }
        let name = loopback.map { "localhost" + text.dropFirst($0.count) } ?? text
        let completed = name.contains("://") ? nil : (try? Origin("http://" + name)) ?? (try? Origin("https://" + name))
        return "give the address that the options came from, such as \(completed?.description ?? "https://example.com")"
    }

    private static func ipv6Literal(_ name: Substring) -> String? {
        let inside = name.dropFirst().dropLast()
        let isLiteral = name.first == "[" && name.last == "]" && inside.contains(":")
        return isLiteral && inside.allSatisfy { $0.isHexDigit || $0 == ":" || $0 == "." } ? name.lowercased() : nil
    }
}

extension KeywayError.Code {
    /// The origin is not one that a browser would accept, or the rp id or AppID does not belong to it.
    public static let originRefused = Self("originRefused", .input, exception: "SecurityError")
}
