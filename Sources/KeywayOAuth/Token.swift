import FoundationEssentials

/// A user's OAuth tokens. The members are named as in Ping's SDK. It prints without the tokens.
///
/// Its JSON is a token file: the token endpoint's reply, with `issuer`, `client_id` and `expires_at` added.
public struct Token: Sendable, Equatable {
    /// The bearer token for an API.
    public let accessToken: String
    /// When the access token expires, in seconds since 1970.
    public let expiresAt: Int64
    /// The authorization server that issued the tokens.
    public let issuer: String
    /// The OAuth client to which they were issued.
    public let clientId: String
    package let document: JSONValue

    /// The access token's type, which is usually `Bearer`.
    public var tokenType: String? { text("token_type") }
    /// The granted scopes, separated by spaces.
    public var scope: String? { text("scope") }
    /// The access token's whole lifetime in seconds, or 0 if the server did not say.
    public var expiresIn: Int64 { Int64(document["expires_in"]?.lenientInt ?? 0) }
    /// The token that gets a new access token, if the server gave one.
    public var refreshToken: String? { text("refresh_token") }
    /// The OpenID Connect ID token, if the server gave one.
    public var idToken: String? { text("id_token") }
    /// Whether the access token has expired, by this machine's clock.
    public var isExpired: Bool { isExpired(threshold: 0) }

    /// Whether the access token expires within `threshold` seconds.
    public func isExpired(threshold: Int64) -> Bool {
        Double(expiresAt) - Double(threshold) <= Date().timeIntervalSince1970
    }

    /// Reads what ``json()`` wrote.
    public init(json: Data) throws { try self.init(JSONValue(parsing: json), name: "the document") }

    /// The token file's contents. They are as secret as a password.
    public func json() -> Data { document.json() }

    package init(_ document: JSONValue, name: String) throws {
        func required<Value>(_ member: String, _ read: (JSONValue) -> Value?) throws -> Value {
            guard let value = document[member].flatMap(read) else {
                let fault = document[member] == nil ? "is missing" : "has no usable value"
                throw KeywayError(
                    .invalidInput, "\(name) is not a token file: the member \(member) \(fault)",
                    remedy: Remedy(
                        "use the tokens of a sign-in that named an OAuth client",
                        hint: "give the output of `keyway journey login` or `keyway okta login`, run with --client-id"))
            }
            return value
        }
        guard !document.isRevoked else {
            throw KeywayError(.tokenRevoked, "the tokens of \(name) have been revoked", remedy: "sign in again")
        }
        accessToken = try required("access_token", \.tokenText)
        issuer = try required("issuer", \.tokenText)
        clientId = try required("client_id", \.tokenText)
        expiresAt = try required("expires_at") { value in
            (value.double ?? value.string.flatMap(Double.init)).flatMap { Int64(exactly: $0.rounded(.down)) }
        }
        self.document = document
    }

    /// True a little before the access token expires, so that it does not expire on its way to an API.
    package var isDueForRefresh: Bool {
        isExpired(threshold: document["expires_in"] == nil ? 30 : min(max(expiresIn / 2, 0), 30))
    }

    /// The same tokens with another refresh token.
    func replacingRefreshToken(with token: String) throws -> Token {
        var changed = document
        changed["refresh_token"] = JSONValue(token)
        return try Token(changed, name: "the reply")
    }

    private func text(_ member: String) -> String? { document[member]?.string.flatMap { $0.isEmpty ? nil : $0 } }
}

extension Token: CustomStringConvertible, CustomReflectable {
    /// Leaves the tokens out.
    public var description: String { "Token(issuer: \(issuer), expiresAt: \(expiresAt))" }
    /// Leaves the tokens out.
    public var customMirror: Mirror { Mirror(self, children: []) }
}

extension Token: Codable {
    private static let texts = [
        "access_token", "token_type", "scope", "refresh_token", "id_token", "issuer", "client_id",
    ]
    static let standardMembers = texts + ["expires_in", "expires_at"]

    /// Reads a token file.
    public init(from decoder: any Decoder) throws { try self.init(JSONValue(from: decoder), name: "the encoded value") }

    /// Writes the standard members of a token file.
    public func encode(to encoder: any Encoder) throws {
        var standard = JSONValue.object(["expires_in": document["expires_in"]?.lenientInt, "expires_at": expiresAt])
        for name in Self.texts { standard[name] = text(name)?.jsonValue }
        try standard.encode(to: encoder)
    }
}

extension JSONValue {
    /// A string of printable ASCII, as RFC 6749 wants a token to be. Any other could not be printed or put in a header.
    var tokenText: String? {
        string.flatMap { !$0.isEmpty && $0.utf8.allSatisfy { (0x20...0x7E).contains($0) } ? $0 : nil }
    }
}
