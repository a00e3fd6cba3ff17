import KeywayHTTP
import KeywayOAuth

/// Sends requests to an org, each exactly once, and turns a status other than 2xx into an error.
struct OrgClient: Sendable {
    private static let versioned = "application/json; okta-version=1.0.0"
    private static let mergePatch = "application/merge-patch+json; okta-version=1.0.0"

    let transport: OAuthTransport

    /// A document that anyone may read.
    func get(_ url: String) async throws -> HTTPResponse { try await transport.send("GET", url).unlessRefused() }

    /// A call to the versioned API.
    @discardableResult
    func call(_ method: String, _ url: String, token: AuthToken? = nil, body: JSONValue? = nil) async throws
        -> HTTPResponse
    {
        var headers = ["Accept": method == "PATCH" ? Self.mergePatch : Self.versioned]
        if body != nil { headers["Content-Type"] = method == "PATCH" ? Self.mergePatch : "application/json" }
        headers["Authorization"] = token.map { "Bearer \($0.text)" }
        return try await transport.send(method, url, headers: headers, body: body?.json()).unlessRefused()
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
            let failure = KeywayError(error)
            throw failure.leavesOutcomeUnknown ? failure.advising(ifUnknown) : failure
        }
    }

    /// A call to an OAuth endpoint.
    func post(_ url: String, form: Parameters) async throws -> HTTPResponse {
        try await transport.post(url, form: form).unlessRefused()
    }
}

extension OAuthTransport {
    /// A transport whose requests name this program as Okta's SDKs name theirs.
    static func toOrg(_ exchange: @escaping Exchange) -> Self {
        Self { request in
            var request = request
            request.headers["User-Agent"] = DeviceSignals.userAgent
            return try await exchange(request)
        }
    }
}

extension HTTPResponse {
    fileprivate func unlessRefused() throws -> Self {
        guard (200..<300).contains(status) else { throw ServerAPIErrorModel(self).keywayError }
        return self
    }

    /// The error for a 2xx reply that is not the one with which Okta confirms `what`.
    func doesNotConfirm(_ what: String) -> KeywayError {
        let kind = body.isEmpty ? "no body" : header("Content-Type")?.quoted ?? "a body"
        return KeywayError(.oktaBadReply, "the reply (HTTP \(status) with \(kind)) does not confirm \(what)")
    }

    /// Reads the JSON body. What is wrong with it is the org's fault, and not reported as the user's input.
    func read<Value>(_ what: String, _ decode: (JSONField) throws -> Value) throws -> Value {
        do {
            return try decode(JSONField(json()))
        } catch let error as KeywayError where error.code.category == .input {
            throw KeywayError(
                .oktaBadReply, "cannot read the org's \(what): \(body.isEmpty ? "it is empty" : error.message)",
                remedy: "check the org's address, and that no proxy answers in its place")
        }
    }
}
