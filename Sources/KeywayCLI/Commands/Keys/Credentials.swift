import Keyway

private let newDisplayName = Option("display-name", "NAME", "The account's new display name")
private let wholeSite = Option("all", "With --rp: every credential for that site")
let credentialIDHelp =
    "ID is a credential's id, at least its first eight characters, or else the user name of one account."

extension Command {
    static let credentials = Command(
        name: "credentials", summary: "List, compare and delete the passkeys on a key",
        details:
            "Passkeys are discoverable credentials. These commands need the key's PIN. A key keeps no record of credentials that are not discoverable.",
        subcommands: [listCredentials, showCredential, diffCredentials, renameCredential, deleteCredential])

    private static let listCredentials = Command(
        name: "list", summary: "List them: id, site, name and display name",
        options: [.onlySite] + Option.managementOptions, needsExistingKey: true,
        details:
            "A terminal gets a sorted table with short ids, and a pipe the whole ids. With --json, each also has its publicKey, a COSE key in base64url, for keyway verify --public-key.",
        examples: ["keyway credentials list"]
    ) { invocation in
        let site = try invocation.wantedSite()
        let all = try await invocation.keyToManage().withSecurityKey { try await $0.credentials() }
        let (shown, output) = (all.at(site), invocation.output)
        guard output.isForPerson else {
            return try output.result(
                JSONValue(shown.map(\.json)),
                rows: shown.map { [$0.id.base64URL, $0.relyingPartyID, $0.account.name, $0.account.displayName] })
        }
        let (count, length) = (shown.count.counting("passkey") + (site.map { " for \($0)." } ?? "."), all.shortIDLength)
        guard !shown.isEmpty else { return try output.result(.null, lines: [count]) }
        let rows = shown.sortedBySite.map {
            [$0.relyingPartyID, $0.account.name, $0.account.displayName, $0.shortID(length)]
        }
        try output.result(
            .null, lines: Output.aligned([["SITE", "ACCOUNT", "DISPLAY NAME", "ID"]] + rows) + ["", count])
    }

    private static let renameCredential = Command(
        name: "rename", summary: "Change the names that the key shows for an account", operands: ["ID", "[NAME]"],
        options: [newDisplayName, .onlySite] + Option.managementOptions, needsExistingKey: true,
        details: credentialIDHelp,
        examples: ["keyway credentials rename 3q2-7wXk alice@example.com --display-name Alice"]
    ) { invocation in
        let name = invocation.operands.dropFirst().first
        guard name != nil || invocation.has(newDisplayName) else {
            throw invocation.usageError("give a NAME or --display-name")
        }
        let site = try invocation.wantedSite()
        try await invocation.manageKey(done: "The credential is renamed.") { key in
            let credential = try await key.credentials().named(invocation.operands.first ?? "", at: site)
            try await key.rename(
                credential, name: name ?? credential.account.name,
                displayName: invocation[newDisplayName] ?? credential.account.displayName)
        }
    }

    private static let deleteCredential = Command(
        name: "delete", summary: "Delete credentials for good", operands: ["[ID...]"],
        options: [.onlySite, wholeSite] + Option.confirmingOptions, needsExistingKey: true,
        details: credentialIDHelp
            + " If one is unknown, none is deleted. A site in its place lists that site's accounts.",
        examples: [
            "keyway credentials delete 3q2-7wXk LaA7Y5Jc", "keyway credentials delete alice --rp example.com",
            "keyway credentials delete --rp example.com --all",
        ]
    ) { invocation in
        let (site, names) = (try invocation.wantedSite(), invocation.operands)
        guard invocation.has(wholeSite) ? site != nil && names.isEmpty : !names.isEmpty else {
            throw invocation.usageError("give either the ID of each credential, or --rp ID --all")
        }
        let count = try await invocation.keyToManage().withSecurityKey { key in
            let all = try await key.credentials()
            let ids = Set(try (names.isEmpty ? all.at(site) : names.map { try all.named($0, at: site) }).map(\.id))
            guard !ids.isEmpty else {
                throw KeywayError(
                    .noCredential, "the key has no credential for \(site ?? "")", remedy: "see keyway credentials list")
            }
            let (chosen, length) = (all.filter { ids.contains($0.id) }.sortedBySite, all.shortIDLength)
            try await invocation.confirm(
                "This deletes \(chosen.count.counting("passkey")) from \(await key.description), for good:",
                items: chosen.map { "\($0.account.label) at \($0.relyingPartyID) (\($0.shortID(length)))" })
            for (done, credential) in chosen.enumerated() {
                do {
                    try await key.delete(credential)
                } catch  where done > 0 {
                    throw KeywayError(error).noting([
                        "\(done) of the \(chosen.count) had been deleted, in the order listed"
                    ])
                }
            }
            return chosen.count
        }
        let advice =
            "Remove \(count == 1 ? "it" : "them") at the site too: some keys still sign with a deleted credential "
            + "when the site names it."
        try invocation.output.result(["done": true], lines: ["Deleted \(count.counting("passkey")).", advice])
    }
}
