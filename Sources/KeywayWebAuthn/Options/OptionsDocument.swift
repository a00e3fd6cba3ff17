/// The WebAuthn options in a server's reply, wherever the server's framework put them.
package struct OptionsDocument: Sendable {
    /// Which ceremony the options are for.
    package enum Kind: String, Sendable {
        case creation
        case request
    }

    /// What the user knows about a reply, which the reply itself does not say.
    package struct Reading: Sendable {
        /// Which of several unequal sets of options is meant, counted from 1.
        let pick: Int?
        /// Whether the challenge's bytes are those of its text.
        let isChallengeText: Bool

        package init(pick: Int? = nil, isChallengeText: Bool = false) {
            (self.pick, self.isChallengeText) = (pick, isChallengeText)
        }
    }

    package let kind: Kind
    package let options: JSONField
    /// The whole document, if it is JSON, and otherwise null.
    package let reply: JSONValue
    /// The whole document, if it is HTML.
    package private(set) var page: Page?
    /// Whether the options had to be searched for, being neither the document itself nor in a well-known wrapper.
    package private(set) var wasSearchedFor = true

    /// Reads a reply that is JSON, an HTML page or a script, calling it `name` in errors. With no `expected` kind, either
    /// will do.
    package init(
        parsing reply: Bytes, name: String = "the input", expecting expected: Kind?, reading: Reading = Reading()
    ) throws {
        if let options = try PageOptions(reply, name: name) {
            try self.init(options, expecting: expected, reading: reading)
        } else {
            try self.init(JSONValue(parsingReply: reply, name: name), expecting: expected, reading: reading)
        }
    }

    init(_ source: PageOptions, expecting expected: Kind?, reading: Reading) throws {
        try self.init(among: source.found, in: .null, expecting: expected, reading: reading)
        try PageOptions.requireWrittenOut(options)
        page = source.page
    }

    /// Takes the one object of the expected shape. Throws if there are several, or says what came instead of
    /// what was `sought`.
    package init(
        _ reply: JSONValue, expecting expected: Kind?, sought: String = "options", reading: Reading = Reading()
    ) throws {
        let root = JSONField(reply).unwrapped
        let needsSearch = !root.hasChallenge || root.optionsKind != expected ?? root.optionsKind
        var found = needsSearch ? JSONField(reply).candidates(depth: 0) : [root]
        if found.contains(where: \.isSurelyOptions) { found.removeAll { !$0.isSurelyOptions } }
        if found.isEmpty {
            guard root.resemblesOptions, reply.challengeName == nil else {
                throw KeywayError.noOptions(in: reply, sought: sought)
            }
            // Incomplete options are kept, so that reading them names the member that is missing.
            (kind, options, self.reply) = (expected ?? root.optionsKind, root, reply)
            return
        }
        self = try Self(among: found, in: reply, expecting: expected, reading: reading)
        wasSearchedFor = needsSearch
    }

    private init(among found: [JSONField], in reply: JSONValue, expecting expected: Kind?, reading: Reading) throws {
        var matches = found.filter { expected == nil || $0.optionsKind == expected }
        if matches.isEmpty, expected == .creation { matches = found.filter(\.isIncompleteCreation) }
        guard !matches.isEmpty else { throw Self.wrongCeremony(found[0]) }
        var match = try Self.choose(among: matches, pick: reading.pick)
        if reading.isChallengeText, let text = match["challenge"]?.value.string {
            match = JSONField(match.value.merging([("challenge", .base64URL(text.utf8))]), path: match.path)
        }
        (kind, options, self.reply) = (expected ?? match.optionsKind, match, reply)
    }

    /// The values that the options are inside, the outermost first.
    var wrappers: [JSONField] {
        let path = options.path
        return sequence(first: JSONField(reply)) { wrapper in
            wrapper.children.first { path.hasPrefix($0.path + ".") || path.hasPrefix($0.path + "[") }
        }.filter { $0.path != path && !$0.value.isNull }
    }

    /// Equal sets count as one, in the place of the first.
    private static func choose(among matches: [JSONField], pick: Int?) throws -> JSONField {
        var seen = Set<Bytes>()
        let sets = matches.count == 1 ? matches : matches.filter { seen.insert($0.meaning.encoded).inserted }
        if let number = pick ?? (sets.count == 1 ? 1 : nil), (1...sets.count).contains(number) {
            return sets[number - 1]
        }
        let paths = sets.prefix(10).map(\.path).joined(separator: ", ") + (sets.count > 10 ? ", …" : "")
        guard sets.count > 1 else {
            throw KeywayError(
                .invalidInput, "the input holds only one set of options",
                remedy: Remedy("leave out pick", hint: "leave out --pick"))
        }
        throw KeywayError(
            .invalidInput, "the input holds \(sets.count) sets of options, at \(paths)",
            remedy: Remedy(
                "pass only the one that is meant",
                hint: "choose one with --pick N, from 1 to \(sets.count) in that order"))
    }

    private static func wrongCeremony(_ options: JSONField) -> KeywayError {
        let place = options.path.isEmpty ? "" : " (at \(options.path))"
        guard options.optionsKind == .creation else {
            let creationNames = ["userid", "rpname", "rpentityname", "relyingparty", "displayname", "pubkeycredparams"]
            if options["allowCredentials"] == nil,
                let member = options.members.first(where: { creationNames.contains($0.name.looseSpelling) })
            {
                return .otherNames(such: member.name)
            }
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

    /// These options without what does not count: the order of members, the spelling of bytes, and unknown members.
    fileprivate var meaning: JSONValue {
        (optionsKind == .creation
            ? try? CreationOptions(unvalidated: self).jsonValue : try? RequestOptions(unvalidated: self).jsonValue)
            ?? value
    }

    /// Whether this has one of `rp` and `user`, and nothing that only request options have.
    fileprivate var isIncompleteCreation: Bool {
        (self["rp"] ?? self["user"]) != nil && (self["rpId"] ?? self["allowCredentials"]) == nil
    }

    /// Whether `challenge` is meant as bytes. Some servers give that name to the whole of the options.
    fileprivate var hasChallenge: Bool {
        guard let challenge = self["challenge"] else { return false }
        return challenge.value.array != nil || challenge.children.isEmpty || (try? challenge.bytes()) != nil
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
