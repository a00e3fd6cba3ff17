import FoundationEssentials
import KeywayWebAuthn

extension HTTPClient {
    private static let redirectLimit = 20

    /// Gets a public document of at most `limit` bytes, and gives the last answer, whatever its status.
    ///
    /// It sends no cookies, and follows redirects, but never from https to http. The client's timeout, or `patience` if
    /// that is shorter, covers all of the requests together. A document that `isSigned` may come by plain HTTP.
    package func download(
        _ url: URL, headers: [String: String] = [:], limit: Int, within patience: Duration? = nil,
        isSigned: Bool = false
    ) async throws -> HTTPResponse {
        let deadline = ContinuousClock.now + min(timeout, patience ?? timeout)
        var request = HTTPRequest("GET", url, headers: headers)
        request.allowsPlainHTTP = isSigned
        for _ in 0...Self.redirectLimit {
            let response = try await fresh().send(request, bodyLimit: limit, deadline: deadline)
            guard [301, 302, 303, 307, 308].contains(response.status), let location = response.header("location")
            else { return response }
            guard let next = URL(string: location, relativeTo: request.url)?.absoluteURL,
                ["https", request.url.scheme?.lowercased()].contains(next.scheme?.lowercased())
            else {
                throw KeywayError(.urlRefused, "\(try Endpoint(request.url)) redirects to an address that is not https")
            }
            request.url = next
        }
        throw KeywayError(.urlRefused, "\(try Endpoint(url)) redirects more than \(Self.redirectLimit) times")
    }
}

extension RelatedOrigins {
    /// Downloads `https://RPID/.well-known/webauthn` whenever an origin asks for a foreign rp id, with the roots that
    /// `client` trusts and without its cookies. The reply must come within 10 seconds and be at most 1 MiB.
    public static func fetched(using client: HTTPClient) -> RelatedOrigins {
        RelatedOrigins { id in
            let address = "https://\(id)/.well-known/webauthn"
            guard let url = URL(string: address) else { return nil }
            let response = try await client.download(url, limit: Limit.documentBytes, within: .seconds(10))
            guard response.status == 200 else {
                throw KeywayError(.originRefused, "\(address) answered with HTTP \(response.status)")
            }
            let type = String(response.header("content-type")?.prefix { $0 != ";" } ?? "").trimmed.lowercased()
            guard type == "application/json" else {
                throw KeywayError(
                    .originRefused, "\(address) has the content type \(type.quoted), not application/json")
            }
            return response.body
        }
    }
}
