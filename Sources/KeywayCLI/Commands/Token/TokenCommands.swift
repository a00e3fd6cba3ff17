import Glibc
import KeywayHTTP
import KeywayOAuth

let tokenCommands = [
    Command(
        name: "token", summary: "Use the OAuth tokens that a login wrote",
        details: "A token file comes from `keyway journey login` or `keyway okta login`, with --client-id. These "
            + "commands reach only the origin of its issuer.",
        subcommands: [.tokenGet, .tokenUserinfo, .tokenRevoke])
]

private let requestTimeout = Option(
    "timeout", "SECONDS", "How long to wait for each answer of the server, or for another user of FILE")

extension Command {
    fileprivate static let tokenGet = Command(
        name: "get", summary: "Print a valid access token, refreshing it first if need be", operands: ["[FILE]"],
        options: [.caFile, requestTimeout],
        details:
            "A refresh rewrites FILE before anything is printed. Several commands may use one FILE at once. Tokens "
            + "from standard input or a pipe are never refreshed, since a new refresh token could not be kept.",
        examples: [#"curl -H "Authorization: Bearer $(keyway token get tokens.json)" https://api.example.com/"#]
    ) { invocation in
        let token = try await invocation.validToken(in: invocation.operands.first)
        try invocation.output.forSecret().result(
            .object(["access_token": token.accessToken, "expires_at": token.expiresAt]),
            lines: [token.accessToken])
    }

    fileprivate static let tokenUserinfo = Command(
        name: "userinfo", summary: "Print the user's claims as JSON", operands: ["[FILE]"],
        options: [.caFile, requestTimeout], details: "It refreshes the tokens as `get` does.",
        examples: ["keyway token userinfo tokens.json"]
    ) { invocation in
        let token = try await invocation.validToken(in: invocation.operands.first)
        try invocation.output.result(await invocation.client(of: token).userinfo(token).json())
    }

    fileprivate static let tokenRevoke = Command(
        name: "revoke", summary: "Revoke the tokens at the server", operands: ["[FILE]"],
        options: [.caFile, requestTimeout], details: "The tokens are taken out of FILE, so that `get` then fails.",
        examples: ["keyway token revoke tokens.json"]
    ) { invocation in
        if let file = try invocation.tokenFile(at: invocation.operands.first) {
            try await file.revoke()
        } else {
            let token = try await Input.token(invocation.operands.first)
            try await invocation.client(of: token).revoke(token)
        }
        try invocation.output.result(["revoked": true], lines: ["Revoked."])
    }
}

extension Invocation {
    /// The tokens at `path`, with a valid access token. They are refreshed if they are in a regular file.
    fileprivate func validToken(in path: String?) async throws -> Token {
        if let file = try tokenFile(at: path) { return try await file.token() }
        return try await Input.token(path).unlessExpired(else: .notRefreshable)
    }

    /// The token file at `path`. Nil for standard input and for a pipe, which cannot be rewritten.
    func tokenFile(at path: String?) throws -> TokenFile? {
        var status = stat()
        guard let path, path != "-", stat(path, &status) != 0 || status.st_mode & S_IFMT == S_IFREG else { return nil }
        return try TokenFile(path: path, caFile: self[.caFile], timeout: timeout() ?? .seconds(30))
    }

    fileprivate func client(of token: Token) async throws -> OAuthClient {
        let http = try HTTPClient(caFile: self[.caFile], timeout: timeout() ?? .seconds(30))
        return try await OAuthClient(of: token, transport: OAuthTransport(http))
    }
}

extension Input {
    fileprivate static func token(_ path: String?) async throws -> Token {
        try Token(await json(path), name: path.flatMap { $0 == "-" ? nil : $0 } ?? "standard input")
    }
}

extension KeywayError {
    static let notRefreshable = KeywayError(
        .tokenExpired, "the access token has expired, and only tokens in a regular file are refreshed",
        remedy: "name the token file itself, or sign in again")
}
