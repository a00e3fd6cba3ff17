import KeywayJourney

extension Command {
    static let journeySession = Command(
        name: "session", summary: "Show whose session a token is, and when it ends", options: JourneyOption.session,
        details: "Exits with 8 if the session has ended. Asking does not keep it alive.",
        examples: ["keyway journey session --server https://id.example.com/am --realm alpha --token-file session.json"]
    ) { invocation in
        let info = try await invocation.journeyWithSession().sessionInfo().input
        let labels: KeyValuePairs = [
            "username": "User", "universalId": "Id", "realm": "Realm", "latestAccessTime": "Last used",
            "maxIdleExpirationTime": "Ends if idle", "maxSessionExpirationTime": "Ends",
        ]
        try invocation.output.result(info, rows: labels.map { [$1, info[$0]?.string] })
    }

    static let journeyLogout = Command(
        name: "logout", summary: "End a session", options: JourneyOption.session,
        examples: ["keyway journey logout --server https://id.example.com/am --realm alpha --token-file session.json"]
    ) { invocation in
        try await invocation.journeyWithSession().signOff().get()
        invocation.output.event("done", "The session is ended.")
    }
}
