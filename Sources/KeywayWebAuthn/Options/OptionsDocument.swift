/// The WebAuthn options in a server's reply, wherever the server's framework put them.
package struct OptionsDocument: Sendable {
    /// Which ceremony the options are for.
    package enum Kind: String, Sendable {
        case creation
        case request
    }

    package let kind: Kind
    package let options: JSONField
    /// The whole document.
    let reply: JSONValue
    /// Whether the options had to be searched for, being neither the document itself nor in a well-known wrapper.
    package let wasSearchedFor: Bool

    /// Reads a reply, calling it `name` in errors. With no `expected` kind, either will do.
    package init(parsing reply: Bytes, name: String = "the input", expecting expected: Kind?) throws {
        try self.init(JSONValue(parsingReply: reply, name: name), expecting: expected)
    }

    /// Takes the one object of the expected shape. Throws if there are several, or says what came instead of
    /// what was `sought`.
    package init(_ reply: JSONValue, expecting expected: Kind?, sought: String = "options") throws {
        let root = JSONField(reply).unwrapped
        var found = [root]
        wasSearchedFor = !root.hasChallenge || root.optionsKind != expected ?? root.optionsKind
        if wasSearchedFor { found = JSONField(reply).candidates(depth: 0) }
        if found.contains(where: \.isSurelyOptions) { found.removeAll { !$0.isSurelyOptions } }

        var matches = found.filter { expected == nil || $0.optionsKind == expected }
        if matches.isEmpty, expected == .creation { matches = found.filter(\.isIncompleteCreation) }
        guard matches.count <= 1 else {
            let paths = matches.prefix(10).map(\.path).joined(separator: ", ") + (matches.count > 10 ? ", …" : "")
            throw KeywayError(
                .invalidInput, "the input holds \(matches.count) sets of options, at \(paths)",
                remedy: "pass only the one that is meant")
        }
        if matches.isEmpty, let other = found.first { throw Self.wrongCeremony(other) }
        // Incomplete options are kept, so that reading them names the member that is missing.
        guard let match = matches.first ?? (root.resemblesOptions ? root : nil) else {
            throw KeywayError.noOptions(in: reply, sought: sought)
        }
        (kind, options, self.reply) = (expected ?? match.optionsKind, match, reply)
    }

    /// The values that the options are inside, the outermost first.
    var wrappers: [JSONField] {
        let path = options.path
        return sequence(first: JSONField(reply)) { wrapper in
            wrapper.children.first { path.hasPrefix($0.path + ".") || path.hasPrefix($0.path + "[") }
        }.filter { $0.path != path }
    }

    private static func wrongCeremony(_ options: JSONField) -> KeywayError {
        let place = options.path.isEmpty ? "" : " (at \(options.path))"
        guard options.optionsKind == .creation else {
            return KeywayError(
                .invalidInput, "these are request options\(place), for signing in: creation options have rp and user",
                remedy: Remedy(
                    "sign in with them, or ask the server to start a registration",
                    hint: "use keyway assert for them, or ask the server to start a registration"))
        }
        return KeywayError(
            .invalidInput, "these are creation options\(place), for registering, where request options were expected",
            remedy: Remedy(
                "register with them, or ask the server to start a sign-in",
                hint: "use keyway register for them, or ask the server to start a sign-in"))
    }
}

extension JSONField {
    private static let wrappers = [
        "publicKey", "publicKeyCredentialCreationOptions", "publicKeyCredentialRequestOptions", "options",
        "optionsJSON",
    ]

    /// The values directly inside this one. A string that holds a JSON object or array has that as its only child.
    var children: [JSONField] {
        guard let text = value.string else { return (try? elements()) ?? members.map(\.field) }
        guard let first = text.utf8.first(where: { $0 > 0x20 }), "{[\"".utf8.contains(first),
            let embedded = try? JSONValue(parsing: Bytes(text.utf8))
        else { return [] }
        return [JSONField(embedded, path: path)]
    }

    /// What is inside the wrappers that WebAuthn libraries use.
    fileprivate var unwrapped: JSONField {
        guard let inner = Self.wrappers.lazy.compactMap({ self[$0] }).first(where: { $0.value.members != nil }),
            self["challenge"] == nil || inner["challenge"] != nil
        else { return self }
        return inner.unwrapped
    }

    /// The outermost objects, at or below this one, that have the shape of options.
    fileprivate func candidates(depth: Int) -> [JSONField] {
        guard depth <= Limit.nesting else { return [] }
        if isSurelyOptions { return [unwrapped] }
        let inner = children.flatMap { $0.candidates(depth: depth + 1) }
        return inner.isEmpty && hasChallenge ? [self] : inner
    }

    fileprivate var optionsKind: OptionsDocument.Kind {
        self["pubKeyCredParams"] != nil || self["rp"] != nil && self["user"] != nil ? .creation : .request
    }

    /// Whether this has one of `rp` and `user`, and nothing that only request options have.
    fileprivate var isIncompleteCreation: Bool {
        (self["rp"] ?? self["user"]) != nil && (self["rpId"] ?? self["allowCredentials"]) == nil
    }

    /// Whether `challenge` is meant as bytes. Some servers give that name to the whole of the options.
    fileprivate var hasChallenge: Bool {
        guard let challenge = self["challenge"] else { return false }
        return (try? challenge.bytes()) != nil || challenge.value.array != nil || challenge.children.isEmpty
    }

    /// A challenge alone is valid request options, but could as well belong to something else, such as a captcha.
    fileprivate var isSurelyOptions: Bool {
        let companions = ["rpId", "allowCredentials", "userVerification", "timeout", "hints", "extensions"]
        return self["pubKeyCredParams"] != nil
            || hasChallenge && (optionsKind == .creation || companions.contains { self[$0] != nil })
    }

    fileprivate var resemblesOptions: Bool {
        members.contains { ["challenge", "rp", "rpid", "allowcredentials"].contains($0.name.looseSpelling) }
    }
}
