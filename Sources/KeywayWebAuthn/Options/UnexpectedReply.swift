import FoundationEssentials

// Errors that show what a server sent in place of options. They quote only what reads as a complaint, because the rest
// may be a token, or a PIN file that was named by mistake.

extension KeywayError {
    /// `sought` completes "the input holds no WebAuthn …".
    static func noOptions(in reply: JSONValue, sought: String) -> KeywayError {
        if reply["response"]?["clientDataJSON"] != nil {
            return KeywayError(
                .invalidInput, "the input is a credential, which is what a key answers, and holds no WebAuthn options",
                remedy: "give the options that the server sent; the credential is what goes back to it")
        }
        if let member = reply.challengeName { return otherNames(such: member) }
        let fault = reply.members == nil ? "it is not a JSON object" : "the member challenge is missing"
        // A PIN file is valid JSON if the PIN is a number.
        let sketch = reply.double == nil ? reply.sketch().description : "a number"
        let shown = sketch.utf8.count > 300 ? sketch.truncated(toBytes: 300) + "…" : sketch
        return KeywayError(
            .invalidInput, "the input holds no WebAuthn \(sought) (\(fault)), but this: \(shown)",
            remedy: "check the request that fetched it: its address, its method, and the session's cookies")
    }

    static func otherNames(such member: String) -> KeywayError {
        KeywayError(
            .invalidInput,
            "the input has \(member.quoted), but no WebAuthn options that can be read: they may be under other names, "
                + "or computed by a script",
            remedy: "write them as JSON with WebAuthn's names: challenge, rpId and allowCredentials to sign in; "
                + "challenge, rp, user and pubKeyCredParams to register")
    }
}

extension JSONValue {
    /// Parses a server's reply. If it is not JSON, the error adds a line of complaint.
    package init(parsingReply reply: Bytes, name: String) throws {
        do {
            try self.init(parsing: reply, name: name)
        } catch let error as KeywayError where error.code == .malformedInput {
            let text = String(bytes: reply, encoding: .utf8)?.trimmed ?? ""
            let line = String(text.prefix { !$0.isNewline })
            guard !line.hasPrefix("{"), !line.hasPrefix("["), line.isComplaint else { throw error }
            throw error.reworded("\(name) is not JSON, but text that starts with \(line.quoted)")
        }
    }

    /// The first member, at any depth, that is named after a challenge and may hold one.
    var challengeName: String? {
        let own = members?.first {
            $0.isNamedAfterChallenge && $1.string.flatMap { Bytes(base64: $0) }?.count ?? 0 >= 8
        }
        return own?.name ?? (array ?? members?.map(\.value))?.lazy.map(\.challengeName).reduce(nil) { $0 ?? $1 }
    }

    /// The same structure, with `…` for each string that is neither a complaint nor under a name such as `error`.
    /// `path` has the names of the members that this value is in, in lower case.
    fileprivate func sketch(at path: [String] = []) -> JSONValue {
        switch storage {
        case .string(let text): return text.isComplaint || text.explainsFailure(at: path) ? self : "…"
        case .array(let elements): return JSONValue(elements.prefix(20).map { $0.sketch(at: path) })
        case .object(let members):
            let sketched = members.prefix(20).map { name, value in
                (name, value.sketch(at: path + [name.lowercased()]))
            }
            return JSONValue(storage: .object(sketched))
        default: return self
        }
    }
}

extension String {
    /// Whether its place in a reply marks this as the server's reason, in any language.
    fileprivate func explainsFailure(at path: [String]) -> Bool {
        guard let name = path.last else { return false }
        let telling = ["err", "message", "msg", "detail", "status", "reason", "title", "description", "result"]
        if telling.contains(where: name.contains) { return true }
        // `NO_SESSION` is a reason, but OAuth's `code` is a secret.
        if name == "code", allSatisfy({ $0.isUppercase || $0 == "_" }) { return true }
        // An error's parts have any names, such as a form's fields. Of those, only sentences are shown.
        return path.contains { $0.hasPrefix("err") } && contains(" ")
    }

    fileprivate var isComplaint: Bool {
        let words: Set<Substring> = [
            "not", "error", "invalid", "failed", "denied", "expired", "required", "missing", "forbidden",
            "unauthorized", "unauthenticated", "unavailable", "bad", "many", "redirecting", "please", "mismatch",
        ]
        let start = truncated(toBytes: 200)
        return start.hasPrefix("HTTP/")
            || start.lowercased().split(whereSeparator: " .,:!_".contains).contains(where: words.contains)
    }

    var htmlTitle: String? {
        guard let tag = firstRange(of: "<title") ?? firstRange(of: "<TITLE") else { return nil }
        let title = self[tag.upperBound...].drop { $0 != ">" }.dropFirst().prefix { $0 != "<" }
        return title.split(whereSeparator: \.isWhitespace).joined(separator: " ")
    }
}
