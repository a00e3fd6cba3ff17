import FoundationEssentials
import KeywayHTTP

/// PingAM's REST interface in one realm, and the session that is held there.
final class Server: Sendable {
    /// A request that is ready to send.
    struct Request {
        let http: HTTPRequest
        let secrets: [String]
        /// Whether the token goes under AM's default name, because the server did not give its own.
        let isCookieNameGuessed: Bool
    }

    private struct State {
        var http: HTTPClient
        var cookieName: String?
        var session: Session?
    }

    private static let defaultCookieName = "iPlanetDirectoryPro"

    let context: StepContext
    let realm: String
    /// Trades the session for OAuth tokens. Nil unless the OIDC module is configured.
    let tokenSource: TokenSource?
    let heldTokens = Locked(HeldTokens(of: nil))
    private let base: String
    private let realmPath: String
    private let language: String?
    private let state: Locked<State>

    init(_ config: JourneyConfig) throws {
        guard let address = config.serverUrl?.trimmed, let own = try? Origin(url: address),
            !address.contains(where: { $0 == "?" || $0 == "#" })
        else {
            throw KeywayError(
                .urlRefused, "the server's address is not a plain https URL",
                remedy: "give it with its context path and no more, such as https://id.example.com/am")
        }
        base = String(address.reversed().drop { $0 == "/" }.reversed())
        context = StepContext(
            origin: try config.origin.map(Origin.init(url:)) ?? own, server: own, keys: config.keys,
            seesOutcome: true)
        let levels = config.realm.split(separator: "/").map(String.init)
        let names = levels.first == "root" ? levels : ["root"] + levels
        realm = config.realm
        realmPath = names.map { "realms/\($0.percentEncoded)/" }.joined()
        language = config.language
        let seconds = config.timeout > 0 ? min(config.timeout, 86_400) : 30
        let http = try HTTPClient(caFile: config.caFile, timeout: .seconds(seconds))
        let oauthURL = "\(base)/oauth2/\(realmPath.dropLast())"
        tokenSource = try config.oidc.map { try TokenSource($0, realmURL: oauthURL, http: http) }
        state = Locked(State(http: http, cookieName: config.cookie))
    }

    /// Setting it also empties the cookie jar, which may hold the former session's cookie.
    var session: Session? {
        get { state.value.session }
        set { state.withLock { ($0.session, $0.http) = (newValue, $0.http.fresh()) } }
    }

    /// Keeps the session that a journey has just made, beside the cookies that came with it.
    func adopt(_ session: Session) { state.withLock { $0.session = session } }

    /// Builds a request under the realm, with the session's token. Nothing that changes the server is sent yet, so a
    /// failure here leaves no doubt. `secrets` are kept out of errors, should the server quote them.
    func prepare(
        _ method: String, _ path: String, query: Parameters = [], version: String, headers: [String: String] = [:],
        body: JSONValue? = nil, secrets: [String] = []
    ) async throws -> Request {
        var headers = headers.merging(["Accept-API-Version": version, "Content-Type": "application/json"]) { $1 }
        let token = session?.value
        var isCookieNameGuessed = false
        if let token {
            let name = try await cookieName()
            headers[name ?? Self.defaultCookieName] = token
            isCookieNameGuessed = name == nil
        }
        if Task.isCancelled { throw KeywayError.cancelled }
        let target = realmPath + path + (query.isEmpty ? "" : "?" + String(query: query))
        return Request(
            http: try httpRequest(method, target, headers: headers, body: body), secrets: secrets + [token ?? ""],
            isCookieNameGuessed: isCookieNameGuessed)
    }

    /// Sends the request, and gives whatever answered.
    func send(_ request: Request) async throws -> HTTPResponse { try await state.value.http.send(request.http) }

    /// Sends the request, and throws unless the answer is PingAM's JSON.
    func reply(to request: Request) async throws -> Reply {
        try Reply(await send(request), realm: realm, secrets: request.secrets)
    }

    /// The session that a success with an empty `tokenId` leaves in force: the one that it sets as a cookie, or else
    /// the one that was sent.
    func sessionInForce(after reply: Reply) async -> Session? {
        guard !reply.cookies.isEmpty, let name = try? await cookieNameOrDefault(),
            let set = reply.cookies[name].map(Session.init), !set.value.isEmpty
        else { return session }
        return set
    }

    func cookieNameOrDefault() async throws -> String { try await cookieName() ?? Self.defaultCookieName }

    private func httpRequest(
        _ method: String, _ target: String, headers: [String: String] = [:], body: JSONValue? = nil
    )
        throws -> HTTPRequest
    {
        guard let url = URL(string: "\(base)/json/\(target)") else {
            throw KeywayError(.urlRefused, "the server's address is not a valid URL")
        }
        var request = HTTPRequest(method, url, headers: headers, body: body?.json())
        request.headers["Accept"] = "application/json"
        request.headers["Accept-Language"] = language
        request.headers["Origin"] = context.origin.description
        request.headers["X-Requested-With"] = "Keyway"
        return request
    }

    /// The configured name of the session cookie, or else the one in `serverinfo`. Nil if the server does not say.
    private func cookieName() async throws -> String? {
        if let known = state.value.cookieName { return known }
        let response = try await state.value.http.send(httpRequest("GET", "serverinfo/*"))
        guard response.status == 200, let name = response.object?["cookieName"]?.string, !name.isEmpty
        else { return nil }
        state.withLock { $0.cookieName = name }
        return name
    }
}
