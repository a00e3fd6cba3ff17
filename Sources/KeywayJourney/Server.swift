import FoundationEssentials
import KeywayHTTP

/// PingAM's REST interface in one realm, and the session that is held there.
final class Server: Sendable {
    private struct State {
        var http: HTTPClient
        var cookieName: String?
        var session: Session?
    }

    let context: StepContext
    let realm: String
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
            origin: try config.origin.map(Origin.init(url:)) ?? own, host: own.host, keys: config.keys)
        let levels = config.realm.split(separator: "/").map(String.init)
        let names = levels.first == "root" ? levels : ["root"] + levels
        realm = config.realm
        realmPath = names.map { "realms/\($0.percentEncoded)/" }.joined()
        language = config.language
        let seconds = config.timeout > 0 ? min(config.timeout, 86_400) : 30
        let http = try HTTPClient(caFile: config.caFile, timeout: .seconds(seconds))
        state = Locked(State(http: http, cookieName: config.cookie))
    }

    /// Setting it also drops the cookies, among which the former session's may be.
    var session: Session? {
        get { state.value.session }
        set { state.withLock { ($0.session, $0.http) = (newValue, $0.http.fresh()) } }
    }

    /// Keeps the session that a journey has just made, beside the cookies that came with it.
    func adopt(_ session: Session) { state.withLock { $0.session = session } }

    /// A request under the realm. `secrets` are kept out of errors, should the server quote them.
    func send(
        _ method: String, _ path: String, query: Query = [], version: String, body: JSONValue? = nil,
        secrets: [String] = []
    ) async throws -> Reply {
        var headers = ["Accept-API-Version": version, "Content-Type": "application/json"]
        let token = session?.value
        if let token { headers[try await cookieName()] = token }
        let target = realmPath + path + (query.isEmpty ? "" : "?" + String(query: query))
        let response = try await request(method, target, headers: headers, body: body)
        return try Reply(response, realm: realm, secrets: secrets + [token ?? ""])
    }

    private func request(_ method: String, _ target: String, headers: [String: String] = [:], body: JSONValue? = nil)
        async throws -> HTTPResponse
    {
        guard let url = URL(string: "\(base)/json/\(target)") else {
            throw KeywayError(.urlRefused, "the server's address is not a valid URL")
        }
        var request = HTTPRequest(method, url, headers: headers, body: body?.json())
        request.headers["Accept"] = "application/json"
        request.headers["Accept-Language"] = language
        request.headers["Origin"] = context.origin.description
        request.headers["X-Requested-With"] = "Keyway"
        return try await state.value.http.send(request)
    }

    /// A server that will not say is taken to have AM's default.
    private func cookieName() async throws -> String {
        if let known = state.value.cookieName { return known }
        let response = try await request("GET", "serverinfo/*")
        guard let name = (try? JSONValue(parsing: response.body))?["cookieName"]?.string else {
            return "iPlanetDirectoryPro"
        }
        state.withLock { $0.cookieName = name }
        return name
    }
}
