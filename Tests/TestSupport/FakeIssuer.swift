import FoundationEssentials

/// The least that gives OAuth tokens on loopback. It numbers its tokens, and takes only its newest refresh token.
///
/// It is for tests of the Swift API. The strict stand-ins are in Tests/Interop.
package final class FakeIssuer: Sendable {
    package struct State: Sendable {
        /// How many times it has given tokens.
        package var issued = 0
        package var refreshToken: String? = "secret-refresh-0"
        /// Whether revocation fails with a 503.
        package var isRevocationDown = false
    }

    package let state: Locked<State>
    package let server: LoopbackServer

    package init() throws {
        let state = Locked(State())
        self.state = state
        server = try LoopbackServer(.always { request in state.withLock { Self.answer(request, &$0) } })
    }

    package var origin: String { "http://127.0.0.1:\(server.port)" }

    /// The requests so far whose first line holds `text`.
    package func requests(to text: String) -> [String] {
        server.requests.filter { $0.prefix { !$0.isNewline }.contains(text) }
    }

    private static func answer(_ request: String, _ state: inout State) -> LoopbackServer.Reply {
        func text(after label: String) -> String {
            request.firstRange(of: label).map {
                String(request[$0.upperBound...].prefix { $0 != "&" && !$0.isWhitespace })
            }
                ?? ""
        }
        // The server takes one connection at a time, so no client may keep its own open.
        func reply(_ body: JSONValue, status: Int = 200, header: String = "X: x") -> LoopbackServer.Reply {
            .ok(body.description, status: status, headers: header, "Connection: close")
        }
        let origin = "http://" + text(after: "Host: ")
        switch text(after: " ").prefix(while: { $0 != "?" }).split(separator: "/").last {
        case "openid-configuration":
            var document: JSONValue = ["issuer": JSONValue(origin)]
            for name in ["authorization", "token", "userinfo", "revocation"] {
                document["\(name)_endpoint"] = JSONValue("\(origin)/\(name)")
            }
            return reply(document)
        case "authorization":
            return reply([:], status: 302, header: "Location: app:/cb?code=c&state=\(text(after: "&state="))")
        case "token" where request.contains("code_verifier=") || text(after: "&refresh_token=") == state.refreshToken:
            state.issued += 1
            state.refreshToken = "secret-refresh-\(state.issued)"
            return reply([
                "access_token": JSONValue("secret-access-\(state.issued)"), "expires_in": 3600,
                "refresh_token": JSONValue("secret-refresh-\(state.issued)"),
            ])
        case "token": return reply(["error": "invalid_grant"], status: 400)
        case "userinfo": return reply(["sub": "ada", "age": 36, "groups": ["staff"], "phone": .null])
        case "revocation" where state.isRevocationDown: return reply([:], status: 503)
        case "revocation":
            state.refreshToken = nil
            return reply([:])
        case "sessions": return reply(["result": "Successfully logged out"])
        default: return reply([:], status: 404)
        }
    }
}
