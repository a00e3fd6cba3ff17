import KeywayOkta

private let user = Option("user", "NAME", "The name that the user signs in with")
private let password = SecretOption("password-file", variable: "KEYWAY_OKTA_PASSWORD", "the user's password")
private let enrollKey = Option("register", "Enroll the security key, if the org offers that during the sign-in")
private let accountOptions: [Option] = [OktaOption.org, user, password.option, enrollKey, .replace, .account]
private let serverOptions: [Option] = [OktaOption.server, .caFile]

extension Command {
    static let oktaLogin = Command(
        name: "login", summary: "Sign in with a password, a security key or both, and print OAuth tokens",
        options: accountOptions + OAuthOption.all + serverOptions + Option.relatedOriginOptions + Option.keyOptions,
        details: """
            With --client-id and --redirect-uri it prints a token file, for `keyway token`. The default scopes are \
            openid, profile and offline_access. Without them, a Classic org gives {"sessionToken": ...}, and an \
            Identity Engine org is refused.
            A password that is not given is asked for on the terminal, if the org wants one. It is sent at most once.
            """,
        examples: [
            """
            keyway okta login --org https://acme.okta.com --user ada --client-id 0oa1 \
            --redirect-uri http://localhost/cb --output tokens.json
            """
        ]
    ) { invocation in
        let client = try invocation.oauthClient(alsoNeededBy: OktaOption.server)
        var login = OktaLogin(
            org: try invocation.required(OktaOption.org), user: try invocation.required(user),
            keys: try await invocation.keyAccess())
        login.password = try await invocation.secret(password)
        login.registersKey = invocation.has(enrollKey)
        login.caFile = invocation[.caFile]
        // A short wait for a touch is no reason to hurry the org, but a silent one must not outlast it by much.
        if let limit = try invocation.timeout() { login.timeout = min(max(limit, .seconds(5)), login.timeout) }
        if let terminal = Terminal() {
            let prompt = "Password for \(login.user) at \(login.org): "
            login.askForPassword = { try await terminal.ask(prompt, secret: true) }
        }
        try await invocation.deliverSecret {
            guard let client else { return ["sessionToken": JSONValue(try await login.sessionToken())] }
            var app = OktaLogin.App(clientId: client.id, redirectUri: client.redirectURI)
            app.scopes = client.scopes ?? app.scopes
            app.authorizationServer = invocation[OktaOption.server]
            return try await login.token(for: app).document
        }
    }
}
