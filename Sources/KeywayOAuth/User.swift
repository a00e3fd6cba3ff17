/// A signed-in user's OAuth tokens, with the calls that Ping's SDK has for them.
public protocol User: Sendable {
    /// The tokens, with a valid access token. They are fetched on first use, and refreshed when they expire.
    func token() async -> Result<Token, OidcError>
    /// New tokens for the refresh token, whether or not the access token has expired.
    func refresh() async -> Result<Token, OidcError>
    /// Revokes the tokens at the server, and forgets them. They are kept if the server could not be told.
    @discardableResult
    func revoke() async -> Result<Void, OidcError>
    /// The user's claims. With `cache`, those of an earlier call are given again.
    func userinfo(cache: Bool) async -> Result<UserInfo, OidcError>
    /// Revokes the tokens, and ends the session.
    @discardableResult
    func logout() async -> Result<Void, OidcError>
}

extension User {
    /// The user's claims, fetched afresh.
    public func userinfo() async -> Result<UserInfo, OidcError> { await userinfo(cache: false) }
}

/// A user's claims by name. A value is a `String`, `Bool`, `Int` or `Double`, or an array or a dictionary of such.
public typealias UserInfo = [String: any Sendable]

/// The name that Ping's SDK has for the error of a ``User``'s calls. Match on its `code`.
public typealias OidcError = KeywayError

extension JSONValue {
    /// An object's members as plain Swift values, without those that are `null`.
    package var userInfo: UserInfo { dictionary?.compactMapValues(\.plainValue) ?? [:] }

    private var plainValue: (any Sendable)? {
        switch storage {
        case .null: nil
        case .bool(let value): value
        case .number: int.map { $0 as any Sendable } ?? double
        case .string(let value): value
        case .array(let elements): elements.compactMap(\.plainValue)
        case .object: userInfo
        }
    }
}
