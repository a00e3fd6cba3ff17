import FoundationEssentials
import KeywayBinding
import KeywayVault

private let everyKey = Option("all", "Delete every bound key")
private let legacyFolder = Option("from", "FOLDER", "The legacy records; legacy-bindings in the data folder by default")
private let keepLegacy = Option("keep", "Leave the legacy files, and so the unprotected keys, in place")
private let onlyServer = Option("server", "URL", "The only server that the keys are to sign for")

let bindingCommands = [
    Command(
        name: "binding", summary: "Manage the keys that Ping journeys have bound to this machine",
        details: "`keyway journey login` and `keyway journey answer` bind and sign. `keyway journey devices` manages "
            + "the server's side.",
        subcommands: [.listBindings, .deleteBinding, .migrateBindings])
]

extension Command {
    fileprivate static let listBindings = Command(
        name: "list", summary: "List them: key id, user, server, protection and date",
        details: "A key is marked unconfirmed if the server refused it or never answered.",
        examples: ["keyway binding list"]
    ) { invocation in
        let (keys, damaged) = try await BindingModule.inventory()
        for id in damaged { invocation.output.warn(KeywayError.damagedBinding(id).explanation) }
        try invocation.output.list(keys)
    }

    fileprivate static let deleteBinding = Command(
        name: "delete", summary: "Delete a bound key for good", operands: ["[NAME]"], options: [everyKey, .yes],
        details:
            "NAME is a key id, a user name or a user id. The key's spares go with it. The server keeps its record.",
        examples: ["keyway binding delete alice"]
    ) { invocation in
        let name = invocation.operands.first
        guard (name == nil) == invocation.has(everyKey) else {
            throw invocation.usageError("give either NAME or --all")
        }
        let (all, allDamaged) = try await BindingModule.inventory()
        let doomed = name.map(all.named) ?? all
        // A damaged record's id is its origin, a space and the user id.
        let damaged = allDamaged.filter { id in name.map { id == $0 || id.hasSuffix(" \($0)") } ?? true }
        let labels = doomed.labels + damaged.map { "\($0.quoted) (damaged)" }
        let listing = labels.joined(separator: ", ")
        if let name, labels.isEmpty {
            throw KeywayError(
                .noCredential, "there is no bound key for \(name.quoted)", remedy: "see keyway binding list")
        }
        guard name == nil || labels.count == 1 else {
            throw invocation.usageError("several keys match, so give a key id: \(listing)")
        }
        guard !labels.isEmpty else { return invocation.output.event("done", "There are no bound keys.") }
        try await invocation.confirm("This deletes the bound key of \(listing); signing then needs a new binding.")
        var deleted: [String] = []
        do {
            for (key, label) in zip(doomed, labels) {
                try await BindingModule.deleteKey(key)
                deleted.append("the key of \(label) has been deleted")
            }
            try await BindingModule.deleteDamagedRecords(damaged)
        } catch {
            throw KeywayError(error).noting(deleted)
        }
        invocation.output.event("done", "Deleted.")
    }

    fileprivate static let migrateBindings = Command(
        name: "migrate", summary: "Move legacy records into Keyway's store, and list those that moved",
        options: [legacyFolder, keepLegacy, onlyServer, SecretOption.appPIN.option] + Option.keyOptions,
        details: "Each NAME.json needs its private key as NAME.pem, and gets the protection that its authType names. "
            + "A record that cannot be migrated stays where it is, and the command fails once the others are done.",
        examples: ["keyway binding migrate --server https://id.example.com"]
    ) { invocation in
        let (keys, pin) = (try await invocation.keyAccess(), try await invocation.applicationPIN(for: "the bound key"))
        var report = MigrationReport()
        do {
            report = try await BindingMigration.migrate(
                cleanupLegacyData: !invocation.has(keepLegacy),
                storageConfig: UserKeyStorageConfig(legacyFolder: invocation[legacyFolder]),
                server: invocation[onlyServer]
            ) {
                $0.keys = keys
                $0.applicationPIN = pin
            }
        } catch MigrationError.noLegacyDataFound {
            if let path = invocation[legacyFolder], !FileManager.default.fileExists(atPath: path) {
                throw KeywayError(.invalidInput, "there is no folder \(path)", remedy: "check the path")
            }
            invocation.output.event("done", "There is nothing to migrate.")
        }
        guard let problem = report.problem else {
            return try invocation.output.after("the migration has finished") { try $0.list(report.migrated) }
        }
        for key in report.migrated {
            invocation.output.event("migrated", "Migrated the key of \(key.username).", ["kid": key.kid])
        }
        throw problem
    }
}

extension Output {
    fileprivate func list(_ keys: [UserKey]) throws {
        let records = keys.map { key -> JSONValue in
            .object([
                "kid": key.kid, "userId": key.userId, "username": key.username,
                "server": .nullable(key.server), "authType": key.authType.rawValue,
                "keyTag": key.keyTag, "createdAt": key.createdAt.formatted(.iso8601),
                "origin": .nullable(key.origin), "confirmed": key.isConfirmed,
            ])
        }
        let rows: [[String?]] = keys.map { key in
            // The port is shown only where the host alone would not tell two of a user's keys apart.
            let hasTwin = keys.count { $0.userId == key.userId && $0.server == key.server } > 1
            return [
                key.kid, key.username, (hasTwin ? key.origin : nil) ?? key.server ?? "any server",
                key.authType.rawValue, key.createdAt.formatted(.iso8601), key.isConfirmed ? "" : "unconfirmed",
            ]
        }
        try result(JSONValue(records), rows: rows)
    }
}
