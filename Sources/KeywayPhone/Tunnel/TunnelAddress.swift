import FoundationEssentials

/// A WebSocket URL, split into what a connection and its opening request need.
struct TunnelAddress: Sendable, Equatable {
    let isSecure: Bool
    /// The host, and the port if one is named.
    let authority: String
    /// The path and the query.
    private(set) var target: String
    /// The same server as an HTTP URL.
    let server: URL

    /// The scheme, host and port. Errors show only this, because anyone who knows the path can join the tunnel.
    var origin: String { "\(isSecure ? "wss" : "ws")://\(authority)" }

    /// Parses a `wss` or `ws` URL. Fails for any other text, and for a URL with a user name.
    init?(_ text: String) {
        guard let parts = URLComponents(string: text, encodingInvalidCharacters: false), parts.user == nil,
            let scheme = parts.scheme?.lowercased(), scheme == "wss" || scheme == "ws",
            let host = parts.encodedHost, !host.isEmpty
        else { return nil }
        isSecure = scheme == "wss"
        authority = host + (parts.port.map { ":\($0)" } ?? "")
        let path = parts.percentEncodedPath
        target = (path.isEmpty ? "/" : path) + (parts.percentEncodedQuery.map { "?\($0)" } ?? "")
        guard let server = URL(string: "\(isSecure ? "https" : "http")://\(authority)") else { return nil }
        self.server = server
    }

    /// The address of the tunnel that `advert` announces, on the server that it names or else on `replacement`.
    init(for advert: Advert, tunnelID: Bytes, replacement: TunnelAddress?) throws {
        guard let address = replacement ?? TunnelAddress("wss://\(advert.tunnelHost)") else {
            throw KeywayError.phoneFault("the phone named no usable tunnel server")
        }
        self = address
        target = "/cable/connect/\(advert.routingID.hex.uppercased())/\(tunnelID.hex.uppercased())"
    }

    /// Where a `Location` header leads; nil unless that is `wss`.
    func redirected(to location: String) -> TunnelAddress? {
        guard let url = URL(string: location, relativeTo: URL(string: origin + target)),
            let next = TunnelAddress(url.absoluteString), next.isSecure
        else { return nil }
        return next
    }
}
