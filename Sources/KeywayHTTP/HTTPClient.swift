import FoundationEssentials

/// A small HTTPS client. It keeps cookies and connections for as long as it lives, and takes proxies from the
/// environment (`https_proxy`, `no_proxy`).
///
/// It follows no redirect, so a credential goes only where it was addressed. Only a `GET` or a `HEAD` is ever resent.
/// Each error code says whether the server may have seen the request.
public final class HTTPClient: Sendable {
    private static let idleLimit = 4

    let extraRoots: CAFile?
    let timeout: Duration
    private let cookies = Locked<[String]>([])
    private let idle = Locked<[(server: String, channel: Channel)]>([])

    /// - Parameters:
    ///   - caFile: a PEM file of roots to trust besides the system's. If it has revocation lists, each counts for
    ///     its own issuer's certificates.
    ///   - timeout: how long one request may take in all.
    public convenience init(caFile: String? = nil, timeout: Duration = .seconds(30)) throws {
        self.init(extraRoots: try caFile.map(CAFile.init), timeout: timeout)
    }

    private init(extraRoots: CAFile?, timeout: Duration) {
        self.extraRoots = extraRoots
        self.timeout = min(max(timeout, .zero), .seconds(86_400))
    }

    /// A client with the same settings, and no cookies or connections.
    package func fresh() -> HTTPClient { HTTPClient(extraRoots: extraRoots, timeout: timeout) }

    /// Sends a request and gives the answer, whatever its status. Cancelling the task ends it at once, but a request
    /// other than `GET` or `HEAD` that has been sent gets three more seconds, since its answer cannot be had twice.
    package func send(_ request: HTTPRequest) async throws -> HTTPResponse {
        try await send(request, bodyLimit: Limit.httpBodyBytes, deadline: .now + timeout)
    }

    func send(_ request: HTTPRequest, bodyLimit: Int, deadline: ContinuousClock.Instant) async throws -> HTTPResponse {
        let endpoint = try Endpoint(request.url, allowingPlainHTTP: request.allowsPlainHTTP)
        let start = ContinuousClock.now
        func trace(_ outcome: String) {
            let milliseconds = Int((.now - start) / .milliseconds(1))
            Trace.log("http: \(request.method) \(endpoint)\(endpoint.path): \(outcome) in \(milliseconds) ms")
        }
        do {
            let response = try await WorkerThread.run(deadline: deadline) { [self] waiter in
                let channel = try idleChannel(to: endpoint) ?? Channel()
                let response = try exchange(request, with: endpoint, on: channel, bodyLimit: bodyLimit, waiter)
                idle.withLock { $0 = $0.suffix(Self.idleLimit - 1) + [(endpoint.description, channel)] }
                return response
            }
            trace(String(response.status))
            return response
        } catch {
            trace("failed (\(KeywayError(error).code))")
            throw error
        }
    }

    private func exchange(
        _ request: HTTPRequest, with endpoint: Endpoint, on channel: Channel, bodyLimit: Int, _ waiter: Waiter
    )
        throws -> HTTPResponse
    {
        let before = cookies.value
        let transfer = try Transfer(to: endpoint, on: channel, extraRoots: extraRoots)
        let exchange = try Exchange(request, over: transfer, cookies: before, bodyLimit: bodyLimit)
        let response = try exchange.run(waiter)
        // Only the changes are applied, since other requests may have made their own meanwhile.
        let after = exchange.cookies
        let dropped = Set(before).subtracting(after)
        cookies.withLock { jar in
            let known = Set(jar + before)
            jar = jar.filter { !dropped.contains($0) } + after.filter { !known.contains($0) }
        }
        return response
    }

    private func idleChannel(to endpoint: Endpoint) -> Channel? {
        let channel = idle.withLock { idle in
            idle.lastIndex { $0.server == endpoint.description }.map { idle.remove(at: $0).channel }
        }
        return channel?.isOpen == true ? channel : nil
    }
}
