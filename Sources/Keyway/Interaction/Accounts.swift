extension Account {
    /// A user id for options that no server made: the SHA-256 of the name. So the same name is the same account, as on a
    /// server, and the name is not given away, since a key shows the id without verification.
    package static func madeUpID(for name: String) throws -> Bytes { try Crypto.sha256(Bytes(name.utf8)) }
}

extension [Account] {
    /// Whether the key gave no name for any of them.
    var hidesNames: Bool { allSatisfy { $0.name.isEmpty && $0.displayName.isEmpty } }

    /// The accounts that `name` may mean.
    func matching(_ name: String) throws -> [Account] {
        // Where the key withholds names, an account is still found if its id is the name or the name's hash.
        let derivedIDs = [Bytes(name.utf8), try Account.madeUpID(for: name)]
        let tests: [(Account) -> Bool] = [
            { $0.name == name }, { $0.id.base64URL == name }, { $0.displayName == name },
            { derivedIDs.contains($0.id.octets) },
        ]
        return tests.lazy.map { filter($0) }.first { !$0.isEmpty } ?? []
    }

    /// The one account that `name` means.
    package func named(_ name: String, at relyingPartyID: String) throws -> Account {
        let matches = try matching(name)
        guard !matches.isEmpty else {
            throw KeywayError(
                .noCredential, "the key has no account \(name.quoted) for \(relyingPartyID); it has \(listing)",
                remedy: hidesNames
                    ? "a key shows names only once its PIN is given, so give that, or choose by one of these ids" : nil)
        }
        guard let match = matches.first, matches.count == 1 else { throw matches.choiceNeeded(at: relyingPartyID) }
        return match
    }

    func choiceNeeded(at relyingPartyID: String) -> KeywayError {
        var error = KeywayError(
            .accountChoiceNeeded, "several accounts match for \(relyingPartyID): \(listing)",
            remedy: Remedy("choose one of them", hint: "name one with --account"))
        error.details = ["accounts": json]
        return error
    }

    package var json: JSONValue {
        JSONValue(map { JSONValue.object(["id": .base64URL($0.id), "name": $0.name, "displayName": $0.displayName]) })
    }

    /// A label for each, with the id added where two would read the same.
    package var labels: [String] {
        let counts = Dictionary(map { ($0.label, 1) }, uniquingKeysWith: +)
        return map { counts[$0.label] == 1 ? $0.label : "\($0.label) (\($0.id.base64URL))" }
    }

    /// The first twenty, since a key may hold thousands.
    private var listing: String {
        labels.prefix(20).joined(separator: ", ") + (count > 20 ? " and \(count - 20) more" : "")
    }
}
