import KeywayJourney
import TestSupport
import Testing

@Suite struct UserTests {
    let issuer: FakeIssuer
    let journey: Journey

    init() throws {
        let issuer = try FakeIssuer()
        self.issuer = issuer
        journey = Journey.createJourney { config in
            (config.serverUrl, config.cookie) = (issuer.origin + "/am", "session")
            config.module(OidcModule.config) { ($0.clientId, $0.redirectUri) = ("cli", "app:/cb") }
        }
        journey.session = Session(value: "secret-session")
    }

    func user() async throws -> any User { try #require(await journey.journeyUser()) }

    @Test func thereIsAUserOnlyWithASessionAndTheModule() async {
        let plain = Journey.createJourney { $0.serverUrl = issuer.origin }
        (plain.session, journey.session) = (journey.session, nil)
        #expect(await plain.journeyUser() == nil)
        #expect(await journey.journeyUser() == nil)
    }

    @Test func tokensAreFetchedOnceAndRefreshedOnRequest() async throws {
        let (first, second) = (try await user(), try await user())
        async let other = second.token()
        #expect(try await first.token().get().accessToken == "secret-access-1")
        #expect(try await other.get().accessToken == "secret-access-1")
        #expect(try await first.refresh().get().accessToken == "secret-access-2")
        #expect(try await second.token().get().refreshToken == "secret-refresh-2")

        #expect(
            issuer.server.requests.filter { $0.contains("secret-session") } == issuer.requests(to: "/authorization"))
        #expect(issuer.requests(to: "/authorization").count == 1)
        var text = "\(first)"
        dump(first, to: &text)
        #expect(!text.contains("secret-"))
    }

    @Test func claimsArePlainValuesAndAreCachedOnRequest() async throws {
        let claims = try await user().userinfo().get()
        #expect(claims["sub"] as? String == "ada" && claims["age"] as? Int == 36 && claims["phone"] == nil)
        #expect(claims["groups"] as? [String] == ["staff"])
        _ = try await user().userinfo(cache: true).get()
        #expect(issuer.requests(to: "/userinfo").count == 1)
        _ = try await user().userinfo(cache: false).get()
        #expect(issuer.requests(to: "/userinfo").count == 2)
    }

    @Test func tokensAreForgottenOnlyOnceTheServerHasRevokedThem() async throws {
        let user = try await user()
        _ = try await user.token().get()
        issuer.state.withLock { $0.isRevocationDown = true }
        #expect(await failure { try await user.revoke().get() }?.code == .oauthUnavailable)
        #expect(try await user.token().get().accessToken == "secret-access-1")

        issuer.state.withLock { $0.isRevocationDown = false }
        try await user.revoke().get()
        #expect(try await user.token().get().accessToken == "secret-access-2")
        #expect(issuer.requests(to: "/authorization").count == 2)
    }

    @Test func logoutRevokesTheTokensAndEndsTheSession() async throws {
        let user = try await user()
        _ = try await user.token().get()
        try await user.logout().get()
        #expect(issuer.requests(to: "/revocation").first?.hasSuffix("token=secret-refresh-1") == true)
        #expect(issuer.requests(to: "_action=logout").count == 1 && journey.session == nil)
        #expect(await failure { try await user.token().get() }?.code == .invalidSession)
    }

    @Test func aUserNeverTakesTheTokensOrEndsTheSessionOfTheNext() async throws {
        let former = try await user()
        journey.session = Session(value: "another")
        #expect(await failure { try await former.token().get() }?.code == .invalidSession)
        try await former.logout().get()
        #expect(journey.session?.value == "another" && issuer.server.requests.isEmpty)
    }
}
