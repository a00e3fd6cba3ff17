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

    /// The type's name, without the token.
    public var description: String { "Session" }
    /// Has no children, so that `dump` shows no token.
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

extension SessionInfo: CustomReflectable {
    /// Has only the user's name, since the session's properties may hold tokens.
    public var customMirror: Mirror { Mirror(self, children: ["username": username]) }
}

extension Journey {
    /// Asks the server about ``session``, without counting as a use of it. Throws `invalidSession` if it has ended.
    public func sessionInfo() async throws -> SessionInfo {
        let server = try serverWithSession()
        let request = try await server.prepare(
            "POST", "sessions", query: [("_action", "getSessionInfo")], version: "resource=2.1")
        let reply = try await server.reply(to: request)
        if let refusal = reply.sessionRefusal(of: request) { throw refusal }
        guard let username = reply.body["username"]?.string else {
            throw reply.body["valid"] == false ? Reply.sessionEnded : Reply.unexpected("a description of a session")
        }
        return SessionInfo(username: username, input: reply.body)
    }

    /// Ends ``session`` on the server, and forgets it. It is kept unless the server says that it has ended.
    @discardableResult
    public func signOff() async -> Result<Void, any Error> {
        do {
            try await logOut()
            session = nil
            return .success(())
        } catch {
            if KeywayError(error).code == .invalidSession { session = nil }
            return .failure(error)
        }
    }

    func serverWithSession() throws -> Server {
        let server = try server.get()
        guard server.session != nil else {
            throw KeywayError(.invalidSession, "there is no session", remedy: "sign in first")
        }
        return server
    }

    private func logOut() async throws {
        let server = try serverWithSession()
        let request = try await server.prepare(
            "POST", "sessions", query: [("_action", "logout")], version: "resource=3.1, protocol=1.0", body: [:])
        let check = Remedy(
            "ask the server whether the session is still valid", hint: "check with `keyway journey session`")
        let refusal = try await noting("the server may have ended the session", remedy: check) {
            let reply = try await server.reply(to: request)
            if reply.isRefused { return reply.sessionRefusal(of: request) }
            if let failure = reply.refusal { throw failure }
            let result = reply.body["result"]?.string?.lowercased() ?? ""
            if result.contains("expired") { return Reply.sessionEnded }
            guard result.contains("successfully") else { throw Reply.unexpected("the result of a logout") }
            return nil
        }
        if let refusal { throw refusal }
    }

    /// Runs a request that changes the server. `send` returns a refusal, and throws when the outcome is unknown; such
    /// an error is thrown on with `change` added, unless the request never left.
    func noting(_ change: String, remedy: Remedy, _ send: () async throws -> KeywayError?) async throws
        -> KeywayError?
    {
        do {
            return try await send()
        } catch {
            let cause = KeywayError(error)
            throw cause.mayHaveReachedServer ? cause.noting([change], remedy: remedy) : cause
        }
    }
}

extension Reply {
    fileprivate static let sessionEnded = KeywayError(
        .invalidSession, "the session has ended, or its token is not from this server", remedy: "sign in again")

    /// The refusal of a request to `/sessions`. A 401 means that the session has ended only if PingAM itself sent it,
    /// and had the token under the right name.
    fileprivate func sessionRefusal(of request: Server.Request) -> KeywayError? {
        guard status == 401, body["code"]?.lenientInt == 401 else { return refusal }
        guard request.isCookieNameGuessed else { return Self.sessionEnded }
        return KeywayError(
            .journeyServerError,
            "the server did not give the name of its session cookie, and refused the token under the default name, "
                + "so the session may still be valid",
            remedy: Remedy(
                "try again, or configure the name of the session cookie",
                hint: "try again, or give the name of the session cookie with --cookie"))
    }
}
