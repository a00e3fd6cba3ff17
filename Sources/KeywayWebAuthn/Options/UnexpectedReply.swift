// Errors that show what a server sent in place of options. They quote only what reads as a complaint, because the rest
// may be a token, or a PIN file that was named by mistake.

extension KeywayError {
    static func noOptions(in reply: JSONValue) -> KeywayError {
        let fault = reply.members == nil ? "it is not a JSON object" : "the member challenge is missing"
        let sketch = reply.sketch(showingText: false).description
        let shown = sketch.utf8.count > 300 ? sketch.truncated(toBytes: 300) + "…" : sketch
        return KeywayError(
            .invalidInput, "the input holds no WebAuthn options (\(fault)), but this: \(shown)",
            remedy: "check the request that fetched it: its address, its method, and the session's cookies")
    }
}

extension JSONValue {
    /// Parses a server's reply. If it is not JSON, the error adds a web page's title, or a line of complaint.
    package init(parsingReply reply: Bytes, name: String) throws {
        do {
            try self.init(parsing: reply, name: name)
        } catch let error as KeywayError where error.code == .malformedInput {
            let text = String(fileContents: reply)?.trimmed ?? ""
            let line = String(text.prefix { !$0.isNewline })
            if text.hasPrefix("<") {
                let title = text.htmlTitle.map { " titled \($0.quoted)" } ?? ""
                throw error.reworded("\(name) is not JSON, but HTML\(title)")
            }
            guard !line.hasPrefix("{"), !line.hasPrefix("["), line.isComplaint else { throw error }
            throw error.reworded("\(name) is not JSON, but text that starts with \(line.quoted)")
        }
    }

    /// The same structure, with `…` for each string that is neither a complaint nor under a name such as `error`.
    fileprivate func sketch(showingText: Bool) -> JSONValue {
        let telling = ["err", "message", "msg", "detail", "status", "reason", "title", "description", "result"]
        switch storage {
        case .string(let text): return showingText || text.isComplaint ? self : "…"
        case .array(let elements): return JSONValue(elements.prefix(20).map { $0.sketch(showingText: showingText) })
        case .object(let members):
            let sketched = members.prefix(20).map { name, value in
                (name, value.sketch(showingText: telling.contains { name.lowercased().contains($0) }))
            }
            return JSONValue(storage: .object(sketched))
        default: return self
        }
    }
}

extension String {
    fileprivate var isComplaint: Bool {
        let words: Set<Substring> = [
            "not", "error", "invalid", "failed", "denied", "expired", "required", "missing", "forbidden",
            "unauthorized", "unauthenticated", "unavailable", "bad", "many", "redirecting",
        ]
        let start = truncated(toBytes: 200)
        return start.hasPrefix("HTTP/")
            || start.lowercased().split(whereSeparator: " .,:!_".contains).contains(where: words.contains)
    }

    fileprivate var htmlTitle: String? {
        guard let tag = firstRange(of: "<title>") ?? firstRange(of: "<TITLE>") else { return nil }
        return self[tag.upperBound...].prefix { $0 != "<" }.split(whereSeparator: \.isWhitespace).joined(separator: " ")
    }
}
