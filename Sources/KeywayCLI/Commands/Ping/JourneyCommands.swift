import KeywayJourney

let journeyCommands = [
    Command(
        name: "journey", summary: "Sign in to a PingAM or Advanced Identity Cloud journey",
        subcommands: [.journeyLogin, .journeyAnswer, .journeySession, .journeyLogout, .journeyDevices])
]

/// The options that several journey commands share.
enum JourneyOption {
    static let server = Option("server", "URL", "The server with its context path, such as https://id.example.com/am")
    static let realm = Option("realm", "REALM", "The realm, such as alpha; the root realm by default")
    static let origin = Option("origin", "URL", "The origin to claim, in place of the server's")
    static let cookie = Option("cookie", "NAME", "The name of the session cookie; by default the server is asked")
    static let token = SecretOption(
        "token-file", variable: "KEYWAY_PING_TOKEN", "the session token, or the output of `keyway journey login`")

    static let connection = [server, realm, origin, cookie, token.option, .caFile]
    /// What a command on an existing session accepts.
    static let session = connection + [.serverTimeout]
}

extension Invocation {
    func journey(_ configure: (JourneyConfig) -> Void = { _ in }) throws -> Journey {
        let (server, limit) = (try required(JourneyOption.server), try timeout())
        return Journey.createJourney { config in
            config.serverUrl = server
            config.realm = self[JourneyOption.realm] ?? config.realm
            config.origin = self[JourneyOption.origin]
            config.cookie = self[JourneyOption.cookie]
            config.caFile = self[.caFile]
            if let limit { config.timeout = limit / .seconds(1) }
            configure(config)
        }
    }

    func journeyWithSession() async throws -> Journey {
        let journey = try journey()
        guard let session = try await storedSession() else {
            throw usageError("a session token is needed, from --token-file or \(JourneyOption.token.variable)")
        }
        journey.session = session
        return journey
    }

    func storedSession() async throws -> Session? {
        guard let text = try await secret(JourneyOption.token)?.trimmed else { return nil }
        let token =
            text.hasPrefix("{") ? try JSONValue(parsing: Bytes(text.utf8), name: "the token")["tokenId"]?.string : text
        guard let token, !token.isEmpty else {
            throw KeywayError(.invalidInput, "the given session has no token", remedy: "sign in without --no-session")
        }
        return Session(value: token)
    }
}
