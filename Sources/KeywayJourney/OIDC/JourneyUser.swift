extension Journey {
    /// The user of ``session``, for OAuth tokens. Nil if there is no session, or the OIDC module is not configured.
    ///
    /// The tokens are kept in memory. To keep them between runs, save them with a `TokenFile`.
    public func journeyUser() async -> (any User)? { user }

    var user: JourneyUser? {
        guard let server = try? server.get(), let session = server.session, let source = server.tokenSource else {
            return nil
        }
        let held = server.heldTokens.withLock { held in
            if held.session != session { held = HeldTokens(of: session) }
            return held
        }
        return JourneyUser(journey: self, source: source, held: held)
    }

    /// Downloads the OAuth discovery document now, so that a mistake in the settings shows before the user signs in.
    package func prepareForTokens() async throws { _ = try await server.get().tokenSource?.client() }
}

extension SuccessNode {
    /// The user who has signed in, for OAuth tokens. Nil if there is no session, or the OIDC module is not configured.
    public var user: (any User)? { journey?.user }
}

/// The tokens and the claims of one session.
final class HeldTokens: Sendable {
    let session: Session?
    let token = Locked<Token?>(nil)
    let claims = Locked<JSONValue?>(nil)
    /// Calls run one at a time, so that a refresh token that rotates is used once.
    let queue = TaskQueue()

    init(of session: Session?) { self.session = session }
}

struct JourneyUser: User, CustomReflectable {
    let journey: Journey
    let source: TokenSource
    let held: HeldTokens

    var customMirror: Mirror { Mirror(self, children: []) }

    func token() async -> Result<Token, OidcError> { await inTurn(validToken) }

    func refresh() async -> Result<Token, OidcError> {
        await inTurn {
            guard let old = held.token.value else { return try await validToken() }
            return try await refreshed(old)
        }
    }

    func revoke() async -> Result<Void, OidcError> {
        await inTurn {
            guard let token = held.token.value else { return }
            try await source.client().revoke(token)
            held.token.withLock { $0 = nil }
            held.claims.withLock { $0 = nil }
        }
    }

    func userinfo(cache: Bool) async -> Result<UserInfo, OidcError> {
        await inTurn {
            if cache, let known = held.claims.value { return known.userInfo }
            let claims = try await source.client().userinfo(validToken())
            held.claims.withLock { $0 = claims }
            return claims.userInfo
        }
    }

    func logout() async -> Result<Void, OidcError> {
        let revocation = await revoke()
        guard journey.session == held.session else { return revocation }
        return await journey.signOff().mapError(KeywayError.init).flatMap { revocation }
    }

    /// As in Ping's SDK, tokens that cannot be refreshed are replaced by authorizing again with the session.
    private func validToken() async throws -> Token {
        if let old = held.token.value {
            guard old.isDueForRefresh else { return old }
            do {
                return try await refreshed(old)
            } catch let error as KeywayError where [.oauthRefused, .tokenExpired].contains(error.code) {
                held.token.withLock { $0 = nil }
            }
        }
        let server = try journey.serverWithSession()
        guard let session = server.session, session == held.session else {
            throw KeywayError(.invalidSession, "this user's session has been replaced", remedy: "get the user again")
        }
        let token = try await source.token(for: session, cookieName: server.cookieNameOrDefault())
        held.token.withLock { $0 = token }
        return token
    }

    private func refreshed(_ old: Token) async throws -> Token {
        try await source.client().refresh(old) { new in held.token.withLock { $0 = new } }
    }

    private func inTurn<Value>(_ body: () async throws -> Value) async -> Result<Value, OidcError> {
        do { return .success(try await held.queue.run(body)) } catch { return .failure(KeywayError(error)) }
    }
}
