import Keyway

extension Command {
    static let diffCredentials = Command(
        name: "diff", summary: "Show which passkeys one key has and another lacks",
        options: [SecretOption.secondPIN.option] + Option.managementOptions(without: .fallback), needsExistingKey: true,
        details:
            "Give --device twice, or else it asks for the keys in turn, so that one port is enough. Passkeys match "
            + "if they are for one site and have the same user id, or else the same name. With --json it prints the "
            + "lists both, first and second.",
        examples: ["keyway credentials diff", "keyway credentials diff --device /dev/hidraw3 --device nfc"]
    ) { invocation in
        let (named, remedy) = (invocation.all(.device), "give --device twice, once for each key")
        guard named.count <= 2, Set(named).count == named.count else {
            let problem = named.count > 2 ? "is given \(named.count) times" : "names the same key twice"
            throw KeywayError(.usage, "this compares two keys, and --device \(problem)", remedy: remedy)
        }
        let secondKey = try await SecondKey(invocation, device: named.dropFirst().first, orElse: remedy)
        func read(_ keys: KeyAccess, as place: String) async throws -> Listing {
            try await keys.withSecurityKey { key in
                let name = await key.description
                // Two keys of one model have the same PIN prompt, so --quiet must leave this line before it.
                let say = keys.interaction.hasStoredPIN ? invocation.output.event : invocation.output.prompt
                say("notice", "\(place) key: \(name)", ["device": name.device])
                return (name, try await key.credentials())
            }
        }
        let first = try await read(invocation.keyAccess(devices: Array(named.prefix(1))), as: "First")
        let second = try await secondKey.use(after: first.key) { try await read($0, as: "Second") }
        // Two keys never make the same credential id.
        guard first.passkeys.isEmpty || Set(first.passkeys.map(\.id)) != Set(second.passkeys.map(\.id)) else {
            throw KeywayError(
                .usage,
                "both hold the very same credentials, so this is the same key twice, or a copy of a virtual one",
                remedy: "start again, with two different keys")
        }
        try invocation.output.show(PasskeyComparison(first.passkeys, second.passkeys))
    }
}

private typealias Listing = (key: AuthenticatorDescription, passkeys: [StoredCredential])

extension Output {
    fileprivate func show(_ found: PasskeyComparison) throws {
        let groups = [("both", found.both), ("first", found.firstOnly), ("second", found.secondOnly)]
        var (json, rows): (JSONValue, [[String]]) = ([:], [])
        for (name, passkeys) in groups.map({ ($0, $1.sortedBySite) }) {
            json[name] = JSONValue(passkeys.map(\.json))
            rows += passkeys.map { [name == "both" ? name : name + " only", $0.relyingPartyID, $0.account.label] }
        }
        guard !rows.isEmpty else {
            return try result(json, lines: ["Neither key holds a passkey, or the same empty key was read twice."])
        }
        let summary =
            "\(found.both.count) on both keys, \(found.firstOnly.count) on the first only, "
            + "\(found.secondOnly.count) on the second only."
        try result(json, lines: Output.aligned([["ON", "SITE", "ACCOUNT"]] + rows) + ["", summary])
    }
}
