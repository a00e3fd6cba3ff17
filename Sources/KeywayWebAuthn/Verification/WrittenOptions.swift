import FoundationEssentials

/// The JSON that options were read from.
///
/// Reading ignores what a browser ignores, such as `"userVerification": "Required"`. A verifier that did the same would
/// check less than the server meant, so it reads this again, for every member that resembles one of its checks.
struct WrittenOptions: Sendable, Equatable {
    private var document: OptionsDocument?

    init(_ document: OptionsDocument? = nil) { self.document = document }

    /// Options are equal however they were written.
    static func == (_: Self, _: Self) -> Bool { true }

    /// Whether a value or a member that a browser ignores asks for user verification.
    func requiresVerification() throws -> Bool {
        guard let options = document?.options else { return false }
        for selection in Self.members(of: options, like: "authenticatorSelection")
        where selection.value.members == nil && selection.value != [] {
            throw Self.unclear(selection, remedy: "write authenticatorSelection as an object")
        }
        let inner = options.members.filter { $0.name != "user" }.map(\.field)
        let read = (document?.kind == .creation ? options["authenticatorSelection"] : options)?["userVerification"]
        if read?.requirement == .required { return false }
        let aliases = ["uv", "requireuv", "requireverification", "requireuserverification", "userverificationrequired"]
        let found = ([options] + inner).flatMap { Self.members(of: $0, like: "userVerification", aliases) }
        return try (found + beside("userVerification")).map { field in
            switch (field.value.string ?? field.value.bool?.description)?.trimmed.lowercased() {
            case "required", "true": true
            case "preferred", "discouraged", "false", "": false
            default: throw Self.unclear(field, remedy: #"write "required", "preferred" or "discouraged""#)
            }
        }.contains(true)
    }

    /// The rp id that a misspelt or misplaced member gives, or else `read`.
    func relyingPartyID(read: String?) throws -> String? {
        guard let options = document?.options else { return read }
        let sites = Self.members(of: options, like: "rp", ["relyingparty"])
        let found =
            Self.members(of: options, like: "rpId", ["relyingpartyid"]) + beside("rpId")
            + sites.flatMap { $0.value.string == nil ? Self.members(of: $0, like: "id", ["rpid"]) : [$0] }
        let proper = document?.kind == .creation ? options["rp"]?["id"] : options["rpId"]
        return try Self.agreed(found, proper: proper, read: read) { try $0.string() }
    }

    /// The list that a misspelt or misplaced member gives in place of the member `name`, or else `read`.
    func list<Element: Equatable>(
        _ name: String, aliases: [String], read: [Element], reading: (JSONField) throws -> [Element]
    ) throws -> [Element] {
        guard let options = document?.options else { return read }
        let found = (Self.members(of: options, like: name, aliases) + beside(name)).filter { $0.value != [] }
        return try Self.agreed(found, proper: options[name], read: read.isEmpty ? nil : read) { field in
            // An empty list would allow anything.
            let list = try reading(field)
            return list.isEmpty ? nil : list
        } ?? []
    }

    /// The one value that `read` and the `found` members give. Those that repeat the `proper` one were read already.
    private static func agreed<Value: Equatable>(
        _ found: [JSONField], proper: JSONField?, read: Value?, reading: (JSONField) throws -> Value?
    ) throws -> Value? {
        try found.filter { $0.value != proper?.value }.reduce(read) { known, field in
            guard let value = try? reading(field), known ?? value == value else {
                throw unclear(field, remedy: "give it once, with WebAuthn's own name and form")
            }
            return value
        }
    }

    /// The members of that name in the objects that wrap the options, where a browser never looks.
    private func beside(_ name: String) -> [JSONField] {
        (document?.wrappers ?? []).flatMap(\.members).filter { $0.name.looseSpelling == name.looseSpelling }.map(
            \.field)
    }

    /// The members whose loose spelling is an alias, or differs from `name` in at most a quarter of its letters.
    private static func members(of object: JSONField, like name: String, _ aliases: [String] = []) -> [JSONField] {
        let (name, slack) = (Array(name.looseSpelling), name.count / 4)
        return object.members.filter { member in
            let spelling = member.name.looseSpelling
            return aliases.contains(spelling)
                || abs(spelling.count - name.count) <= slack && Array(spelling).difference(from: name).count <= slack
        }.map(\.field)
    }

    private static func unclear(_ field: JSONField, remedy: String) -> KeywayError {
        KeywayError(
            .invalidInput,
            "the options do not say clearly what to check: \(field.path) is "
                + field.value.description.truncated(toBytes: 64), remedy: remedy)
    }
}

extension CreationOptions {
    /// These options with the checks that their JSON meant. Throws if that is unclear.
    package func asMeant() throws -> CreationOptions {
        var options = self
        options.written = WrittenOptions()
        if try written.requiresVerification() { options.userVerification = .required }
        options.relyingParty.id = try written.relyingPartyID(read: relyingParty.id)
        let aliases = [
            "algorithms", "publickeycredentialparams", "publickeycredentialparameters", "publickeycredparams",
        ]
        options.algorithms = try written.list(
            "pubKeyCredParams", aliases: aliases, read: algorithms, reading: Self.algorithms(in:))
        return options
    }
}

extension RequestOptions {
    /// These options with the checks that their JSON meant. Throws if that is unclear.
    package func asMeant() throws -> RequestOptions {
        var options = self
        options.written = WrittenOptions()
        if try written.requiresVerification() { options.userVerification = .required }
        options.relyingPartyID = try written.relyingPartyID(read: relyingPartyID)
        let aliases = [
            "allowlist", "allowcreds", "allowedcreds", "credentials", "credentialids", "allowedcredentialids",
        ]
        options.allowCredentials = try written.list("allowCredentials", aliases: aliases, read: allowCredentials) {
            try $0.descriptors()
        }
        return options
    }
}
