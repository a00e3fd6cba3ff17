import Keyway

private let newDisplayName = Option("display-name", "NAME", "The account's new display name")
private let onlySite = Option("rp", "ID", "Only the credentials for this rp id")
private let idHelp =
    "ID is a credential's id, at least its first eight characters, or else the user name of one account."

extension Command {
    static let credentials = Command(
        name: "credentials", summary: "Manage the discoverable credentials on a key",
        details: "These need the key's PIN. A key keeps no record of credentials that are not discoverable.",
        subcommands: [listCredentials, renameCredential, deleteCredential])

    private static let listCredentials = Command(
        name: "list", summary: "List them: id, site, name and display name",
        options: [onlySite] + Option.managementOptions, needsExistingKey: true,
        details: "With --json, each also has its publicKey, a COSE key in base64url, for keyway verify --public-key.",
        examples: ["keyway credentials list"]
    ) { invocation in
        let site = try invocation.wantedSite()
        let shown = try await invocation.keyAccess().withSecurityKey { try await $0.credentials(at: site) }
        try invocation.output.result(
            JSONValue(shown.map(\.json)),
            rows: shown.map { [$0.id.base64URL, $0.relyingPartyID, $0.account.name, $0.account.displayName] })
    }

    private static let renameCredential = Command(
        name: "rename", summary: "Change the names that the key shows for an account", operands: ["ID", "[NAME]"],
        options: [newDisplayName, onlySite] + Option.managementOptions, needsExistingKey: true,
        details: idHelp,
        examples: ["keyway credentials rename 3q2-7wXk alice@example.com --display-name Alice"]
    ) { invocation in
        let name = invocation.operands.dropFirst().first
        guard name != nil || invocation.has(newDisplayName) else {
            throw invocation.usageError("give a NAME or --display-name")
        }
        let site = try invocation.wantedSite()
        try await invocation.manageKey(done: "The credential is renamed.") { key in
            let credential = try invocation.namedCredential(among: await key.credentials(at: site))
            try await key.rename(
                credential, name: name ?? credential.account.name,
                displayName: invocation[newDisplayName] ?? credential.account.displayName)
        }
    }

    private static let deleteCredential = Command(
        name: "delete", summary: "Delete a credential for good", operands: ["ID"],
        options: [onlySite] + Option.confirmingOptions, needsExistingKey: true,
        details: idHelp,
        examples: ["keyway credentials delete 3q2-7wXk", "keyway credentials delete alice --rp example.com"]
    ) { invocation in
        let site = try invocation.wantedSite()
        try await invocation.manageKey(done: "The credential is deleted. Remove it from the account at the site too.") {
            key in
            let credential = try invocation.namedCredential(among: await key.credentials(at: site))
            try await invocation.confirm(
                "This deletes the credential of \(credential.account.label) at \(credential.relyingPartyID) from "
                    + "\(await key.description), for good. Remove it at the site too: some keys still sign with a "
                    + "deleted credential when the site names it.")
            try await key.delete(credential)
        }
    }
}

extension Invocation {
    /// The value of `--rp` as an rp id. It must be a domain name, unless it is in a form that only a listing shows:
    /// with a scheme that is not the web's, such as `ssh:`, or with the ellipsis of a key that shortened it.
    fileprivate func wantedSite() throws -> String? {
        guard let text = self[onlySite] else { return nil }
        let scheme = text.prefix { $0 != ":" }.lowercased()
        let hasOwnScheme =
            text.contains(":") && scheme.allSatisfy(\.isLetter) && !["http", "https", "localhost"].contains(scheme)
        return hasOwnScheme || text.contains("…") ? text : try DomainName.relyingPartyID(text)
    }

    /// The one credential that the first operand means: by its id, else the start of its id, else its user name.
    fileprivate func namedCredential(among all: [StoredCredential]) throws -> StoredCredential {
        let text = operands.first ?? ""
        let byMeaning = [
            all.filter { $0.id.octets == Bytes(base64: text) },
            all.filter { text.count >= 8 && $0.id.base64URL.hasPrefix(text) },
            all.filter { !text.isEmpty && $0.account.name == text },
        ]
        guard let matches = byMeaning.first(where: { !$0.isEmpty }), let match = matches.first else {
            throw KeywayError(
                .noCredential, "the key has no credential with the id or user name \(text.quoted)",
                remedy: "see keyway credentials list")
        }
        guard matches.count == 1 else {
            let listing = matches.map { "\($0.id.base64URL) at \($0.relyingPartyID)" }.joined(separator: ", ")
            throw KeywayError(
                .usage, "several credentials match \(text.quoted): \(listing)",
                remedy: "give the whole id of one, or name the site with --rp")
        }
        return match
    }
}

extension KeySession {
    /// The discoverable credentials of `site`, or all if it is nil. If it has none, those whose rp id is listed as
    /// `site`, since a key may have cut a longer id short.
    fileprivate func credentials(at site: String?) async throws -> [StoredCredential] {
        let all = try await credentials()
        guard let site else { return all }
        let own = all.filter { $0.belongs(to: site) }
        return own.isEmpty ? all.filter { $0.relyingPartyID == site } : own
    }
}

extension StoredCredential {
    fileprivate var json: JSONValue {
        .object([
            "id": .base64URL(id), "rpId": relyingPartyID, "userId": .base64URL(account.id), "name": account.name,
            "displayName": account.displayName, "algorithm": algorithm?.rawValue, "protection": protection?.name,
            "publicKey": publicKey.map(JSONValue.base64URL),
        ])
    }
}
