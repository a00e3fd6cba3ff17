import FoundationEssentials
import Glibc

/// A small HTTPS client. It keeps cookies and connections for as long as it lives, and takes proxies from the
/// environment (`https_proxy`, `no_proxy`).
///
/// It follows no redirect, so a credential goes only where it was addressed, and it sends nothing but a `GET` or a
/// `HEAD` twice. Each error code says whether the server may have seen the request.
public final class HTTPClient: Sendable {
    private static let idleLimit = 4

    let extraRoots: Bytes?
    private let timeout: Duration
    private let cookies = Locked<[String]>([])
    private let idle = Locked<[(server: String, channel: Channel)]>([])

    /// - Parameters:
    ///   - caFile: a PEM file of roots to trust besides the system's.
    ///   - timeout: how long one request may take in all.
    public convenience init(caFile: String? = nil, timeout: Duration = .seconds(30)) throws {
        self.init(extraRoots: try caFile.map(Self.roots), timeout: timeout)
    }

    private init(extraRoots: Bytes?, timeout: Duration) {
        self.extraRoots = extraRoots
        self.timeout = min(max(timeout, .zero), .seconds(86_400))
    }

    /// A client with the same settings, and no cookies or connections.
    package func fresh() -> HTTPClient { HTTPClient(extraRoots: extraRoots, timeout: timeout) }

    /// Sends a request and gives the answer, whatever its status. Cancelling the task ends it at once.
    public func send(_ request: HTTPRequest) async throws -> HTTPResponse {
        let endpoint = try Endpoint(request.url)
        return try await WorkerThread.run(deadline: .now + timeout) { [self] waiter in
            let channel = try idleChannel(to: endpoint) ?? Channel()
            let response = try exchange(request, with: endpoint, on: channel, waiter)
            idle.withLock { $0 = $0.suffix(Self.idleLimit - 1) + [(endpoint.description, channel)] }
            return response
        }
    }

    private func exchange(_ request: HTTPRequest, with endpoint: Endpoint, on channel: Channel, _ waiter: Waiter)
        throws -> HTTPResponse
    {
        let before = cookies.value
        let transfer = try Transfer(to: endpoint, on: channel, extraRoots: extraRoots)
        let exchange = try Exchange(request, over: transfer, cookies: before)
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

    private static func roots(in path: String) throws -> Bytes {
        let contents: Bytes?
        do {
            contents = try Descriptor(open: path, O_RDONLY).readToEnd(limit: Limit.documentBytes)
        } catch {
            throw KeywayError(.invalidInput, "cannot read the CA file \(path): \(error)")
        }
        guard let contents else { throw Limit.tooLarge("the CA file \(path)", limit: Limit.documentBytes) }
        guard let text = String(fileContents: contents), Certificate.all(inPEM: text)?.isEmpty == false else {
            throw KeywayError(
                .malformedInput, "the CA file \(path) does not hold PEM certificates",
                remedy: "convert a DER file with `openssl x509 -inform der -in FILE`")
        }
        return Bytes(text.utf8)
    }
}
