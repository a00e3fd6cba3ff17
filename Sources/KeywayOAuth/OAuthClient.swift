import FoundationEssentials
import KeywayHTTP

/// A public OAuth client at one authorization server: it redeems grants, refreshes, reads user info and revokes.
package struct OAuthClient: Sendable {
    package let id: String
    package let provider: Provider
    private let transport: OAuthTransport

    package init(id: String, provider: Provider, transport: OAuthTransport) {
        self.id = id
        self.provider = provider
        self.transport = transport
    }

    /// The client that `token` was issued to. It stays on the issuer's origin.
    package init(of token: Token, transport: OAuthTransport) async throws {
        guard let origin = TrustedOrigins.origin(of: token.issuer) else {
            throw KeywayError(.invalidInput, "the token file's issuer is not an https URL", remedy: "sign in again")
        }
        let url = token.issuer.dropLast(token.issuer.hasSuffix("/") ? 1 : 0) + Provider.discoveryPath
        let provider = try await Provider(discoveredAt: String(url), within: TrustedOrigins(origin), using: transport)
        self.init(id: token.clientId, provider: provider, transport: transport)
    }

    /// Exchanges `code` for tokens, at `url` if the server named one, and checks the ID token's claims.
    package func redeem(
        code: String, of grant: Grant = .authorizationCode, for request: AuthorizationRequest, at url: String? = nil
    ) async throws -> Token {
        let form = [("grant_type", grant.rawValue), (grant == .interactionCode ? grant.rawValue : "code", code)]
        let endpoint = try provider.origins.checked(url ?? provider.url(of: .token), name: "token endpoint")
        let sent = Date()
        let response = try await transport.post(endpoint, form: form + request.proof + [("client_id", id)])
        let reply = try response.oauthObject("token", grant: grant, hiding: [code])
        guard let token = token(from: reply, over: [:], sent: sent) else { throw response.unexpected("token") }
        if let text = token.idToken {
            guard let idToken = IDToken(text) else { throw IDToken.refused("it is not a JWT that can be read") }
            try idToken.check(for: self)
            try idToken.check(nonce: request.nonce)
        }
        return token
    }

    /// Spends the refresh token of `old`, and gives `keep` the result before it returns.
    ///
    /// A server that rotates refresh tokens has retired the old one once it replies. So when the rest of a reply is
    /// refused, `keep` still gets the old tokens with the new refresh token.
    package func refresh(_ old: Token, keep: (Token) async throws -> Void) async throws -> Token {
        guard let secret = old.refreshToken else { throw KeywayError.noRefreshToken }
        let form = [("grant_type", "refresh_token"), ("refresh_token", secret), ("client_id", id)]
        let endpoint = try provider.url(of: .token)
        guard !Task.isCancelled else { throw KeywayError.cancelled }
        let sent = Date()
        let response: HTTPResponse
        do {
            response = try await transport.post(endpoint, form: form)
        } catch let error as KeywayError where !error.wasNeverSent {
            throw KeywayError(
                error.code, "\(error.message); the server may have replaced the refresh token",
                remedy: "try again, and sign in anew if the server then refuses")
        }
        var reply = try response.oauthObject("token", grant: .refreshToken, hiding: [secret])
        // An ID token that cannot be read cannot be checked, so the earlier one stays.
        let idToken = reply["id_token"]?.string.flatMap(IDToken.init)
        if idToken == nil { reply["id_token"] = nil }
        let checked = Result {
            guard let new = token(from: reply, over: old.document, sent: sent) else {
                throw response.unexpected("token")
            }
            try idToken?.check(for: self, after: old.idToken.flatMap(IDToken.init))
            return new
        }
        let rotated = try reply["refresh_token"]?.tokenText.map(old.replacingRefreshToken)
        do {
            if let kept = (try? checked.get()) ?? rotated { try await keep(kept) }
        } catch {
            // The disk may have no room for the whole reply.
            if let rotated { try? await keep(rotated) }
            throw error
        }
        guard !Task.isCancelled else { throw KeywayError.cancelled }
        return try checked.get()
    }

    /// The user's claims, as a JSON object.
    package func userinfo(_ token: Token) async throws -> JSONValue {
        let response = try await transport.send(
            "GET", provider.url(of: .userinfo), headers: ["Authorization": "Bearer \(token.accessToken)"])
        let claims = try response.oauthObject("user info", hiding: [token.accessToken])
        guard let subject = claims["sub"]?.string else { throw response.unexpected("user info") }
        // The access token may have been swapped for another user's (OpenID Connect Core, 5.3.2).
        guard token.idToken.flatMap(IDToken.init)?.subject?.isIdentical(to: subject) ?? true else {
            throw KeywayError(
                .untrustedReply, "the user info is refused: its subject is not the ID token's", remedy: "sign in again")
        }
        return claims
    }

    /// Revokes the refresh token, which ends its access tokens too, or else the access token (RFC 7009).
    package func revoke(_ token: Token) async throws {
        let secret = token.refreshToken ?? token.accessToken
        let response = try await transport.post(
            provider.url(of: .revocation), form: [("client_id", id), ("token", secret)])
        try response.requireSuccess("revocation", hiding: [secret])
        // Ping answers `{}` and Okta nothing. A page with status 200 comes from something else.
        guard response.body.isEmpty || response.object != nil else { throw response.unexpected("revocation") }
    }

    /// The members of `reply` laid over `earlier`, as a token file. Nil if the reply has no usable access token.
    private func token(from reply: JSONValue, over earlier: JSONValue, sent: Date) -> Token? {
        let given = (reply.members ?? []).filter { !$0.value.isNull && $0.value != "" }
        var document = earlier.merging(given)
        // A file past the limit could not be read again. The margin is for the members that are added to it.
        func fits(_ document: JSONValue) -> Bool { document.encoded.count < Limit.documentBytes - 8192 }
        if !fits(document) { document = earlier.merging(given.filter { Token.standardMembers.contains($0.name) }) }
        guard fits(document), reply["access_token"]?.tokenText != nil,
            let lifetime = Self.lifetime(in: document, sent: sent).flatMap(UInt32.init(exactly:))
        else { return nil }
        document["issuer"] = earlier["issuer"] ?? JSONValue(provider.issuer)
        document["client_id"] = JSONValue(id)
        document["expires_at"] = JSONValue(Int64(sent.timeIntervalSince1970) + Int64(lifetime))
        return try? Token(document, name: "the reply")
    }

    /// The access token's lifetime in seconds. `expires_in` is optional (RFC 6749, 5.1), but a JWT states its own.
    ///
    /// Any other token gets Okta's shortest lifetime if it can be refreshed, or else Okta's and Ping's usual one.
    private static func lifetime(in document: JSONValue, sent: Date) -> Int? {
        if let stated = document["expires_in"] { return stated.lenientInt }
        let claims = document["access_token"]?.string.flatMap { JWS(Bytes($0.utf8)) }?.claims
        guard let expiry = claims?["exp"]?.double else { return document["refresh_token"] == nil ? 3600 : 300 }
        return Int(exactly: max(expiry - (claims?["iat"]?.double ?? sent.timeIntervalSince1970), 0).rounded(.down))
    }
}

extension KeywayError {
    package static let noRefreshToken = KeywayError(
        .tokenExpired, "the access token has expired, and there is no refresh token",
        remedy: Remedy(
            "sign in again; with the scope offline_access, Okta also gives a refresh token",
            hint: "sign in again; on Okta, put offline_access in --scope to get a refresh token"))
}
