import FoundationEssentials
import Keyway
import KeywayStorage

/// The metadata BLOB that `keyway metadata update` checked and kept in the data folder.
///
/// Beside the BLOB and its root, the file holds each model's entry without its icons, so that looking one up reads a few
/// pages and checks no signature.
enum KeptMetadata {
    private static let fileName = "metadata.db"
    private static let format = Database.Format(
        name: "metadata", applicationID: 0x4B57_4D44,  // "KWMD"
        migrations: [
            """
            CREATE TABLE edition (
                number INTEGER NOT NULL, next_update TEXT, legal_header TEXT, root BLOB NOT NULL, signed BLOB NOT NULL);
            CREATE TABLE models (id INTEGER PRIMARY KEY, entry BLOB NOT NULL);
            CREATE TABLE identifiers (identifier TEXT NOT NULL, model INTEGER NOT NULL, PRIMARY KEY (identifier, model))
                WITHOUT ROWID
            """
        ])

    /// Which models to read.
    enum Scope {
        case all
        case identifier(String)
    }

    /// The model with that AAGUID. Nil if none is kept, or if the file cannot be read, which `--verbose` then says.
    static func model(aaguid: UUID) -> AuthenticatorModel? { model(identifier: aaguid.uuidString.lowercased()) }

    /// The model that a registration claims to come from, as ``model(aaguid:)`` finds it.
    static func model(of object: AttestationObject) -> AuthenticatorModel? { object.modelIdentifier.flatMap(model) }

    /// The kept BLOB, with only the selected models. Throws if none is kept.
    static func required(_ selection: Scope) async throws -> MetadataBLOB {
        guard let blob = try await WorkerThread.run({ try read(selection, waiter: $0) }) else {
            throw KeywayError(
                .invalidInput, "no metadata BLOB is kept", remedy: "download one with keyway metadata update")
        }
        return blob
    }

    /// The kept BLOB as it was published. Nil if there is none, or its signer was revoked.
    static func file() async throws -> Data? {
        try await WorkerThread.run { try existing(waiter: $0)?.read(waiter: $0, file(in:)) }
    }

    /// Drops the models of the BLOB `signed`, if it is still the one kept. An edition with an empty file records that.
    static func revoke(_ signed: Data) async throws {
        try await WorkerThread.run { waiter in
            _ = try existing(waiter: waiter)?.write(waiter: waiter) { tables in
                guard try tables.execute("UPDATE edition SET signed = x'' WHERE signed = ?", signed.octets) > 0 else {
                    return
                }
                for table in ["models", "identifiers"] { try tables.execute("DELETE FROM \(table)") }
            }
        }
    }

    /// Keeps `blob`, whose file is `signed`, unless the one kept is as new and has the same root. Then it returns that
    /// one. The comparison and the change are one transaction.
    /// - Parameter distrusted: A file whose serial number counts for nothing, if it is the one kept.
    static func replace(with blob: MetadataBLOB, signed: Data, distrusting distrusted: Data?) async throws
        -> MetadataBLOB?
    {
        try await WorkerThread.run { waiter in
            try Database(path: DataFolder.file(fileName), format: format, waiter: waiter).write(waiter: waiter) {
                tables in
                // The same file is kept anew if another release read less of its entries.
                if let file = try file(in: tables), file != distrusted, let kept = try read(.all, from: tables),
                    !blob.supersedes(kept), file != signed || kept.models == blob.models
                {
                    return kept
                }
                for table in ["edition", "models", "identifiers"] { try tables.execute("DELETE FROM \(table)") }
                try tables.execute(
                    "INSERT INTO edition VALUES (?, ?, ?, ?, ?)", blob.number, blob.nextUpdate, blob.legalHeader,
                    blob.root.der, signed.octets)
                for (id, model) in blob.models.enumerated() {
                    try tables.execute("INSERT INTO models VALUES (?, ?)", id, model.entry.encoded)
                    for identifier in Set(model.identifiers) {
                        try tables.execute("INSERT INTO identifiers VALUES (?, ?)", identifier, id)
                    }
                }
                return nil
            }
        }
    }

    private static func model(identifier: String) -> AuthenticatorModel? {
        do {
            return try read(.identifier(identifier), waiter: Waiter())?.model(identifier: identifier)
        } catch {
            Trace.log("the kept metadata is not used: \(error)")
            return nil
        }
    }

    private static func existing(waiter: Waiter) throws -> Database? {
        let path = try DataFolder.path() + "/" + fileName
        return Database.isMissing(path) ? nil : try Database(existing: path, format: format, waiter: waiter)
    }

    private static func file(in tables: Connection) throws -> Data? {
        try tables.row("SELECT signed FROM edition WHERE length(signed) > 0")?.bytes("signed").data
    }

    private static func read(_ selection: Scope, waiter: Waiter) throws -> MetadataBLOB? {
        try existing(waiter: waiter)?.read(waiter: waiter) { try read(selection, from: $0) }
    }

    private static func read(_ selection: Scope, from tables: Connection) throws -> MetadataBLOB? {
        let columns = "number, next_update, legal_header, root, length(signed) AS size"
        guard let edition = try tables.row("SELECT \(columns) FROM edition") else { return nil }
        guard try edition.int("size") > 0 else {
            throw KeywayError(
                .untrustedMetadata, "the kept metadata BLOB is not trusted: its signer is revoked",
                remedy: "get another with keyway metadata update")
        }
        let rows =
            switch selection {
            case .all: try tables.rows("SELECT entry FROM models ORDER BY id")
            case .identifier(let identifier):
                try tables.rows(
                    "SELECT entry FROM identifiers JOIN models ON id = model WHERE identifier = ? ORDER BY id",
                    identifier)
            }
        let entries = try rows.map { row in
            guard let entry = try? JSONValue(parsing: row.bytes("entry"), limit: Limit.bulkBytes) else {
                throw tables.damaged("a model's entry cannot be read")
            }
            return entry
        }
        let payload = try JSONValue.object([
            "no": edition.int("number"), "entries": entries, "nextUpdate": edition.optionalText("next_update"),
            "legalHeader": edition.optionalText("legal_header"),
        ])
        return try MetadataBLOB(payload: payload, root: edition.bytes("root"))
    }
}

extension AuthenticatorModel {
    /// What to tell the owner of such a key, if its model is revoked, compromised or retired.
    var warning: String? {
        gravestWarning.map { "FIDO's metadata reports \(name) as \($0.status)" }
    }

    var json: JSONValue {
        let reports = statusReports.map { report in
            JSONValue.object(["status": report.status, "effectiveDate": report.effectiveDate])
        }
        return .object([
            "name": name, "aaguid": aaguid?.uuidString.lowercased(),
            "keyIdentifiers": keyIdentifiers, "status": status, "compromised": isCompromised, "statusReports": reports,
        ])
    }
}
