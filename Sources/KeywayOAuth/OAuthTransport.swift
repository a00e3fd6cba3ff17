import FoundationEssentials
import KeywayHTTP

/// The pairs of a query or a form, in order.
package typealias Parameters = [(name: String, value: String)]

/// Sends each request once, and follows no redirect.
package struct OAuthTransport: Sendable {
    package typealias Exchange = @Sendable (HTTPRequest) async throws -> HTTPResponse

    private let exchange: Exchange

    package init(_ exchange: @escaping Exchange) { self.exchange = exchange }

    package init(_ client: HTTPClient) { self.init { try await client.send($0) } }

    package func send(_ method: String, _ address: String, headers: [String: String] = [:], body: Data? = nil)
        async throws -> HTTPResponse
    {
        guard let url = URL(string: address) else { throw KeywayError(.urlRefused, "the address is not a valid URL") }
        let headers = headers.merging(["Accept": "application/json"]) { given, _ in given }
        return try await exchange(HTTPRequest(method, url, headers: headers, body: body))
    }

    package func post(_ address: String, form: Parameters, headers: [String: String] = [:]) async throws -> HTTPResponse
    {
        var headers = headers
        headers["Content-Type"] = "application/x-www-form-urlencoded"
        return try await send("POST", address, headers: headers, body: Data(String(query: form).utf8))
    }
}

extension String {
    /// This URL with more parameters in its query.
    package func appending(query: Parameters) -> String { self + (contains("?") ? "&" : "?") + String(query: query) }

    /// The parameters in this URL's query, decoded as a form is. Of two with one name, the first counts.
    package var queryParameters: [String: String] {
        let items = URLComponents(string: replacing("+", with: "%20"))?.queryItems ?? []
        return Dictionary(items.map { ($0.name, $0.value ?? "") }) { first, _ in first }
    }
}
