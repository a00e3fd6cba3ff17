import Keyway

private let newName = Option("name", "NAME", "The account's new name")
private let newDisplayName = Option("display-name", "NAME", "The account's new display name")
private let onlySite = Option("rp", "ID", "Only the credentials for this rp id")

extension Command {
    static let credentials = Command(
        name: "credentials", summary: "Manage the discoverable credentials on a key",
        details: "These need the key's PIN. A key keeps no record of credentials that are not discoverable.",
        subcommands: [listCredentials, renameCredential, deleteCredential])

    private static let listCredentials = Command(
        name: "list", summary: "List them: id, site, name and display name",
        options: [onlySite] + Option.managementOptions,
        examples: ["keyway credentials list"]
    ) { invocation in
        let site = try invocation[onlySite].map(DomainName.relyingPartyID)
        let all = try await invocation.keyAccess().withSecurityKey { try await $0.credentials() }
        let shown = all.filter { site == nil || $0.relyingPartyID == site }
        try invocation.output.result(
            JSONValue(shown.map(\.json)),
            rows: shown.map { [$0.id.base64URL, $0.relyingPartyID, $0.account.name, $0.account.displayName] })
    }

    private static let renameCredential = Command(
        name: "rename", summary: "Change the names that the key shows for an account", operands: ["ID", "[NAME]"],
        options: [newName, newDisplayName] + Option.managementOptions,
        details: "ID is a credential's id, or at least its first eight characters. NAME is the same as --name.",
        examples: ["keyway credentials rename 3q2-7wXk alice@example.com --display-name Alice"]
    ) { invocation in
        let name = invocation.operands.dropFirst().first ?? invocation[newName]
        guard name != nil || invocation.has(newDisplayName) else {
            throw invocation.usageError("give a NAME or --display-name")
        }
        try await invocation.manageKey(done: "The credential is renamed.") { key in
            let credential = try await key.credentials().identified(by: invocation)
            try await key.rename(
                credential, name: name ?? credential.account.name,
                displayName: invocation[newDisplayName] ?? credential.account.displayName)
        }
    }

    private static let deleteCredential = Command(
        name: "delete", summary: "Delete a credential for good", operands: ["ID"], options: Option.managementOptions,
        details: "ID is a credential's id, or at least its first eight characters.",
        examples: ["keyway credentials delete 3q2-7wXk"]
    ) { invocation in
        try await invocation.manageKey(done: "The credential is deleted.") { key in
            let credential = try await key.credentials().identified(by: invocation)
            try await invocation.confirm(
                "This deletes the credential of \(credential.account.label) at \(credential.relyingPartyID) from "
                    + "\(await key.description), which can then no longer sign in to that account.")
            try await key.delete(credential)
        }
    }
}

extension [StoredCredential] {
    fileprivate func identified(by invocation: Invocation) throws -> StoredCredential {
        let text = invocation.operands.first ?? ""
        let exact = filter { $0.id.octets == Bytes(base64: text) }
        let matches = exact.isEmpty && text.count >= 8 ? filter { $0.id.base64URL.hasPrefix(text) } : exact
        guard let match = matches.first else {
            throw KeywayError(
                .noCredential, "the key has no credential with the id \(text.quoted)",
                remedy: "see keyway credentials list")
        }
        guard matches.count == 1 else {
            throw invocation.usageError("several ids start with \(text.quoted); give more of it")
        }
        return match
    }
}

extension StoredCredential {
    fileprivate var json: JSONValue {
        .object([
            "id": .base64URL(id), "rpId": JSONValue(relyingPartyID), "userId": .base64URL(account.id),
            "name": JSONValue(account.name), "displayName": JSONValue(account.displayName),
            "algorithm": algorithm.map { JSONValue($0.rawValue) }, "protection": protection.map { JSONValue($0.name) },
        ])
    }
}
