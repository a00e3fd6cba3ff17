import FoundationEssentials
import KeywayWebAuthn

/// A URL that Keyway will connect to: HTTPS, or plain HTTP on loopback.
package struct Endpoint: Sendable, CustomStringConvertible {
    let url: String
    let isEncrypted: Bool
    let isLoopback: Bool
    /// The path for a trace, without parameters such as `;jsessionid=…`.
    let path: String
    /// Scheme, host and port: all that an error may show, since a path or a query can hold a secret.
    package let description: String
    /// ``description`` without a default port.
    package let origin: String

    package init(_ url: URL, allowingPlainHTTP: Bool = false) throws {
        guard let parts = URLComponents(url: url, resolvingAgainstBaseURL: true), let text = parts.string,
            let scheme = parts.scheme?.lowercased(), scheme == "https" || scheme == "http",
            let host = parts.encodedHost?.lowercased(), !host.isEmpty, (1...65535).contains(parts.port ?? 443)
        else {
            throw KeywayError(
                .urlRefused, "the server's address is not an https URL",
                remedy: "write it in full, such as https://id.example.com")
        }
        guard parts.user == nil, parts.password == nil else {
            throw KeywayError(
                .urlRefused, "the server's address holds a user name", remedy: "leave out the part before the @")
        }
        self.url = text
        path = String(parts.percentEncodedPath.prefix { $0 != ";" })
        isEncrypted = scheme == "https"
        isLoopback = DomainName.isLoopback(host)
        description = "\(scheme)://\(host)\(parts.port.map { ":\($0)" } ?? "")"
        origin = parts.port == (isEncrypted ? 443 : 80) ? "\(scheme)://\(host)" : description
        guard isEncrypted || isLoopback || allowingPlainHTTP else {
            throw KeywayError(
                .urlRefused, "\(description) is not encrypted", remedy: "use https; http is for loopback only")
        }
    }
}
