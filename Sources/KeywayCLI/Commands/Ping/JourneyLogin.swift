import FoundationEssentials
import KeywayJourney
import KeywayPhone

private let journeyName = Option("journey", "NAME", "The journey to run; the realm's default one otherwise")
private let resumeLink = Option("resume", "FILE", "A file that holds the link with which a suspended journey goes on")
private let forceAuth = Option("force-auth", "Run the journey even though the given session is valid")
private let noSession = Option("no-session", "Authenticate without making a session")
private let language = Option("language", "TAG", "The language for the server's prompts, such as de")
private let consent = Option("consent", "With --client-id: give your consent, where the app asks for it")
private let ownOptions = [journeyName, resumeLink, forceAuth, noSession, language]
private let tokenOptions = OAuthOption.all + [consent]

extension Command {
    static let journeyLogin = Command(
        name: "login", summary: "Run a journey, and print the server's answer with the session token",
        options: JourneyOption.connection + ownOptions + tokenOptions + JourneyOption.answering,
        details: """
            What the answers file does not give is asked for on the terminal. Messages and recovery codes go to \
            standard error.
            When a key fails, the server is told and the journey goes on. If it then fails, the exit status is the key's.
            An existing session is sent only with --token-file or --force-auth.
            With --client-id and --redirect-uri, the session is traded for OAuth tokens, and the result is also a token \
            file for `keyway token`. The default scopes are openid and profile.
            """,
        examples: [
            "keyway journey login --server https://id.example.com/am --realm alpha --journey Login",
            "keyway journey login --server https://id.example.com/am --answers answers.json --device virtual",
        ]
    ) { invocation in
        let client = try invocation.oauthClient(alsoNeededBy: consent)
        if client != nil, invocation.has(noSession) {
            throw invocation.usageError("--client-id needs a session, so it does not go with --no-session")
        }
        let keys = try await invocation.keyAccess()
        let journey = try invocation.journey {
            $0.keys = keys
            $0.language = invocation[language]
            // --timeout is meant for the touch, so each request gets that long only within 5 to 30 seconds.
            $0.timeout = min(max($0.timeout, 5), 30)
            guard let client else { return }
            $0.module(.config) { oidc in
                (oidc.clientId, oidc.redirectUri) = (client.id, client.redirectURI)
                (oidc.scopes, oidc.givesConsent) = (Set(client.scopes ?? []), invocation.has(consent))
            }
        }
        if invocation.has(JourneyOption.token.option) || invocation.has(forceAuth) {
            journey.session = try await invocation.storedSession()
        }
        var answerer = try await invocation.stepAnswerer(joiningMidway: invocation.has(resumeLink))
        answerer.drawQRCode = { try QRCode($0).drawing }
        var runner = JourneyRunner(answerer, waitLimit: keys.timeout)
        var hasSucceeded = false
        do {
            try await invocation.deliverSecret {
                try await journey.prepareForTokens()
                let success = try await runner.finish(from: invocation.firstNode(of: journey))
                hasSucceeded = true
                if client != nil { return try await success.withTokens() }
                if success.session.value.isEmpty, !invocation.has(noSession) {
                    invocation.output.warn("the journey succeeded, but the server made no session")
                }
                return success.input
            }
        } catch  where hasSucceeded {
            throw KeywayError(error).noting(["the journey itself has succeeded"])
        }
    }
}

extension Invocation {
    fileprivate func firstNode(of journey: Journey) async throws -> any Node {
        let configure: @Sendable (inout JourneyOptions) -> Void = {
            ($0.forceAuth, $0.noSession) = (has(forceAuth), has(noSession))
        }
        guard let path = self[resumeLink] else { return await journey.start(self[journeyName], configure: configure) }
        // The link signs its holder in, so it must not be an argument, which other users can see.
        guard !path.contains("://"), let link = URL(string: try await Input.secret(path).trimmed) else {
            throw usageError("--resume takes a file that holds the link, or - to read it from standard input")
        }
        return await journey.resume(link, configure: configure)
    }
}

extension SuccessNode {
    /// The server's answer, with the members of a token file added.
    fileprivate func withTokens() async throws -> JSONValue {
        guard let token = try await user?.token().get() else {
            throw KeywayError(
                .invalidSession, "the server made no session to trade for tokens",
                remedy: "use a journey that ends in a session")
        }
        return input.merging(token.document.members ?? [])
    }
}
