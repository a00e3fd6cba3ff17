import FoundationEssentials

/// An HTTP request for ``HTTPClient`` to send.
package struct HTTPRequest: Sendable {
    /// `GET`, `POST` and so on.
    package var method: String
    /// An HTTPS URL, or a plain HTTP one on loopback.
    package var url: URL
    /// Header fields by name.
    package var headers: [String: String]
    /// What is sent after the headers.
    package var body: Data?
    /// Set only to get a public document that is signed, such as a revocation list.
    var allowsPlainHTTP = false

    /// A request with the given parts.
    package init(_ method: String = "GET", _ url: URL, headers: [String: String] = [:], body: Data? = nil) {
        self.method = method
        self.url = url
        self.headers = headers
        self.body = body
    }

    /// Whether the method is safe in HTTP's sense, so that the request may be resent.
    var isSafe: Bool { method == "GET" || method == "HEAD" }

    /// The headers as libcurl takes them. A line break in one would start another, so it is refused.
    func headerLines() throws -> [String] {
        guard Self.isToken(method) else { throw KeywayError(.invalidInput, "the HTTP method is not a single word") }
        return try headers.sorted { $0.key < $1.key }.map { name, value in
            guard Self.isToken(name) else { throw KeywayError(.invalidInput, "\(name.quoted) is not a header name") }
            guard value.utf8.allSatisfy({ $0 >= 0x20 && $0 != 0x7F }) else {
                throw KeywayError(.invalidInput, "the value for the \(name) header holds a control character")
            }
            return value.trimmed.isEmpty ? "\(name);" : "\(name): \(value)"
        }
    }

    private static func isToken(_ text: String) -> Bool {
        !text.isEmpty && text.utf8.allSatisfy { $0 > 0x20 && $0 < 0x7F && !#""(),/:;<=>?@[\]{}"#.utf8.contains($0) }
    }
}

/// A server's answer, whatever its status.
package struct HTTPResponse: Sendable {
    /// The HTTP status code, such as 200.
    package let status: Int
    /// The response's body, of at most 4 MiB.
    package let body: Data
    /// The header fields in the order sent, with lower-case names.
    package let headers: [(name: String, value: String)]

    package init(status: Int, headers: [(name: String, value: String)] = [], body: Data = Data()) {
        self.status = status
        self.headers = headers.map { ($0.name.lowercased(), $0.value) }
        self.body = body
    }

    /// The first header of that name, in any case.
    package func header(_ name: String) -> String? { headers.first { $0.name == name.lowercased() }?.value }

    /// Reads the body as JSON.
    package func json() throws -> JSONValue {
        try JSONValue(parsing: body.octets, name: "it", limit: Limit.httpBodyBytes)
    }

    /// The body as a JSON object, if it is one.
    package var object: JSONValue? { (try? json()).flatMap { $0.members == nil ? nil : $0 } }
}

extension String {
    /// Escaped for use as one path segment, or as a name or value in a query or a form.
    package var percentEncoded: String {
        utf8.map { byte in
            let character = Character(Unicode.Scalar(byte))
            let isPlain = byte < 0x80 && (character.isLetter || character.isNumber || "-._~".contains(character))
            return isPlain ? String(character) : "%" + [byte].hex.uppercased()
        }.joined()
    }

    /// A server's text, without any of `secrets` that it quotes.
    package func hiding(_ secrets: [String]) -> String {
        secrets.filter { !$0.isEmpty }.reduce(self) { $0.replacing($1, with: "<secret>") }
    }

    /// `a=1&b=2`, for a query or a form.
    package init(query items: [(name: String, value: String)]) {
        self = items.map { "\($0.name.percentEncoded)=\($0.value.percentEncoded)" }.joined(separator: "&")
    }
}
