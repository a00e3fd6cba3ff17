import FoundationEssentials
import KeywayHTTP
import KeywayOAuth

/// Gets a `manage` token by having the user sign in with a browser. It asks for no refresh token.
package struct SignIn: Sendable {
    static let deviceGrant = "urn:ietf:params:oauth:grant-type:device_code"
    private static let tooLate = KeywayError(.timedOut, "the sign-in was not finished in time", remedy: "start again")
    private static let scopes = ["openid", Scope.manage]

    private let client: OrgClient
    private let org: Org
    private let clientID: String
    private let server: String?
    private let endpoints: String
    private let deadline: ContinuousClock.Instant

    /// `server` is a custom authorization server's id; nil for the org's own.
    package init(
        _ authenticator: PushAuthenticator, config: DeviceAuthenticatorConfig, server: String?,
        within patience: Duration?
    ) async throws {
        client = authenticator.installation.client
        org = try await client.org(at: config.orgURL.absoluteString)
        clientID = config.oidcClientId
        self.server = server
        deadline = .now + (patience ?? .seconds(600))
        endpoints = try org.oauthBase(server: server) + "/v1"
    }

    /// RFC 8628. `show` gets the page to open, on any device, and the code that the page asks for or shows.
    package func byDeviceGrant(show: (_ url: String, _ code: String) -> Void) async throws -> AuthToken {
        let form = [("client_id", clientID), ("scope", Self.scopes.joined(separator: " "))]
        let grant = try await client.post("\(endpoints)/device/authorize", form: form).read("device code") { reply in
            func seconds(_ name: String, else usual: Int) -> Duration {
                .seconds(min(max(reply[name]?.value.lenientInt ?? usual, 1), 3600))
            }
            let page = try reply["verification_uri_complete"]?.string() ?? reply.text("verification_uri")
            show(try org.owned(page, name: "sign-in page"), try reply.text("user_code").printable)
            return (
                code: try reply.text("device_code"), interval: seconds("interval", else: 5),
                end: ContinuousClock.now + seconds("expires_in", else: 600)
            )
        }
        var (interval, demanded) = (grant.interval, Duration.zero)
        while case let next = ContinuousClock.now + max(interval, demanded), next < min(grant.end, deadline) {
            try await sleep(until: next)
            do {
                return try await redeem([("grant_type", Self.deviceGrant), ("device_code", grant.code)])
            } catch let failure as KeywayError {
                demanded = failure.refusal?.retryAfter ?? .zero
                switch failure.refusal?.oauthError {
                case "authorization_pending": break
                case "slow_down": interval += .seconds(5)
                case "invalid_grant": throw failure.advising("the code has expired or was used; start again")
                case _ where failure.isTransient: interval = max(interval, min(interval * 2, .seconds(30)))
                default: throw failure
                }
            }
        }
        throw Self.tooLate
    }

    /// The code flow with PKCE (RFC 7636). `show` gets the page to open in a browser on this machine.
    ///
    /// With `afresh`, the browser's session at the org does not count.
    package func byRedirect(to redirectURI: String, afresh: Bool, show: (_ url: String) -> Void) async throws
        -> AuthToken
    {
        let listener = try RedirectListener(redirectURI)
        let provider = try await org.provider(server: server, using: client.transport)
        let request = try AuthorizationRequest(clientID: clientID, redirectURI: redirectURI, scopes: Self.scopes)
        show("\(endpoints)/authorize".appending(query: request.query + (afresh ? [("prompt", "login")] : [])))
        let result = try await WorkerThread.run(deadline: deadline) { waiter in
            try replacingTimeout(with: Self.tooLate) { try listener.redirect(withState: request.state, waiter: waiter) }
        }
        guard let code = result["code"] else {
            let reason = [result["error"], result["error_description"]].compactMap(\.self).joined(separator: ": ")
            throw KeywayError(
                .oktaRefused, "the sign-in was refused (\(reason.quoted))",
                remedy: "check that the user is assigned to the app, and that the app may ask for \(Scope.manage)")
        }
        try request.check(result, isFrom: provider)
        return try await redeem([("grant_type", "authorization_code"), ("code", code)] + request.proof)
    }

    private func redeem(_ grant: Parameters) async throws -> AuthToken {
        let form = grant + [(name: "client_id", value: clientID)]
        return try await client.post("\(endpoints)/token", form: form).read("token", Oauth2Credential.init).token
    }
}
