import FoundationEssentials

/// A session on the server. It prints without its token.
public struct Session: Sendable, Hashable, CustomStringConvertible, CustomReflectable {
    /// The token. Whoever has it is signed in.
    public let value: String

    /// From a stored token. The quotes that a cookie may have around it are dropped.
    public init(value: String) {
        let isQuoted = value.count > 1 && value.hasPrefix("\"") && value.hasSuffix("\"")
        self.value = isQuoted ? String(value.dropFirst().dropLast()) : value
    }

    /// Leaves the token out.
    public var description: String { "Session" }
    /// Leaves the token out.
    public var customMirror: Mirror { Mirror(self, children: []) }
}

/// What the server knows of a session.
public struct SessionInfo: Sendable {
    /// The server's name for the user, which in Advanced Identity Cloud is a UUID.
    public let username: String
    /// The server's whole answer, with `realm`, `latestAccessTime` and `properties`.
    public let input: JSONValue

    /// The user's distinguished name.
    public var universalId: String? { input["universalId"]?.string }
    /// When the session ends if it is not used.
    public var maxIdleExpirationTime: Date? { time("maxIdleExpirationTime") }
    /// When the session ends in any case.
    public var maxSessionExpirationTime: Date? { time("maxSessionExpirationTime") }

    private func time(_ name: String) -> Date? { input[name]?.string.flatMap { try? Date($0, strategy: .iso8601) } }
}

extension Journey {
    /// Asks the server about ``session``, without counting as a use of it. Throws `invalidSession` if it has ended.
    public func sessionInfo() async throws -> SessionInfo {
        let body = try await asUser("POST", "sessions", query: [("_action", "getSessionInfo")], version: "resource=2.1")
        guard let username = body["username"]?.string else { throw Reply.unexpected("a description of a session") }
        return SessionInfo(username: username, input: body)
    }

    /// Ends ``session`` on the server, and forgets it. It is kept if the server could not be told.
    @discardableResult
    public func signOff() async -> Result<Void, any Error> {
        do {
            _ = try await asUser(
                "POST", "sessions", query: [("_action", "logout")], version: "resource=3.1, protocol=1.0", body: [:])
            session = nil
            return .success(())
        } catch {
            if KeywayError(error).code == .invalidSession { session = nil }
            return .failure(error)
        }
    }

    func asUser(_ method: String, _ path: String, query: Query = [], version: String, body: JSONValue? = nil)
        async throws -> JSONValue
    {
        let server = try server.get()
        guard server.session != nil else {
            throw KeywayError(.invalidSession, "there is no session", remedy: "sign in first")
        }
        let reply = try await server.send(method, path, query: query, version: version, body: body)
        guard let refusal = reply.refusal else { return reply.body }
        guard reply.status == 401, path == "sessions" else { throw refusal }
        throw KeywayError(
            .invalidSession, "the session has ended, or its token is not from this server", remedy: "sign in again")
    }
}
