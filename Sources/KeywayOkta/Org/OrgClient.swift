import FoundationEssentials
import KeywayHTTP

/// Sends requests to an org, each exactly once, and turns a status other than 2xx into an error.
struct OrgClient: Sendable {
    typealias Transport = @Sendable (HTTPRequest) async throws -> HTTPResponse

    private static let versioned = "application/json; okta-version=1.0.0"
    private static let mergePatch = "application/merge-patch+json; okta-version=1.0.0"

    let transport: Transport

    /// A document that anyone may read.
    func get(_ url: String) async throws -> HTTPResponse { try await send("GET", url, ["Accept": "application/json"]) }

    /// A call to the versioned API.
    @discardableResult
    func call(_ method: String, _ url: String, token: AuthToken? = nil, body: JSONValue? = nil) async throws
        -> HTTPResponse
    {
        var headers = ["Accept": method == "PATCH" ? Self.mergePatch : Self.versioned]
        if body != nil { headers["Content-Type"] = method == "PATCH" ? Self.mergePatch : "application/json" }
        headers["Authorization"] = token.map { "Bearer \($0.text)" }
        return try await send(method, url, headers, body: body?.json())
    }

    /// A call that changes something at the org. It has succeeded only if `accept` returns, since a proxy or a
    /// maintenance page may answer 200 too.
    ///
    /// A failure that leaves open whether the org acted gets the remedy `ifUnknown`.
    func change<Value>(
        _ method: String, _ url: String, token: AuthToken? = nil, body: JSONValue? = nil, ifUnknown: String,
        accept: (HTTPResponse) throws -> Value
    ) async throws -> Value {
        do {
            return try accept(await call(method, url, token: token, body: body))
        } catch {
            let failure = DeviceAuthenticatorError(error)
            throw failure.leavesOutcomeUnknown ? failure.advising(ifUnknown) : failure
        }
    }

    /// A call to an OAuth endpoint.
    func post(_ url: String, form: [(name: String, value: String)]) async throws -> HTTPResponse {
        let headers = ["Accept": "application/json", "Content-Type": "application/x-www-form-urlencoded"]
        return try await send("POST", url, headers, body: Data(String(query: form).utf8))
    }

    private func send(_ method: String, _ address: String, _ headers: [String: String], body: Data? = nil)
        async throws -> HTTPResponse
    {
        guard let url = URL(string: address) else { throw KeywayError(.urlRefused, "\(address.quoted) is not a URL") }
        var headers = headers
        headers["User-Agent"] = DeviceSignals.userAgent
        let response = try await transport(HTTPRequest(method, url, headers: headers, body: body))
        guard (200..<300).contains(response.status) else {
            let model = ServerAPIErrorModel(response)
            throw DeviceAuthenticatorError.serverAPIError(model.keywayError, model)
        }
        return response
    }
}

extension HTTPResponse {
    /// The error for a 2xx reply that is not the one with which Okta confirms `what`.
    func doesNotConfirm(_ what: String) -> KeywayError {
        let kind = body.isEmpty ? "no body" : header("Content-Type")?.quoted ?? "a body"
        return KeywayError(.oktaBadReply, "the reply (HTTP \(status) with \(kind)) does not confirm \(what)")
    }

    /// Reads the JSON body. What is wrong with it is the org's fault, and not reported as the user's input.
    func read<Value>(_ what: String, _ decode: (JSONField) throws -> Value) throws -> Value {
        do {
            return try decode(JSONField(JSONValue(parsing: body.octets, name: "it", limit: Limit.httpBodyBytes)))
        } catch let error as KeywayError where error.code.category == .input {
            throw KeywayError(
                .oktaBadReply, "cannot read the org's \(what): \(body.isEmpty ? "it is empty" : error.message)",
                remedy: "check the org's address, and that no proxy answers in its place")
        }
    }
}
