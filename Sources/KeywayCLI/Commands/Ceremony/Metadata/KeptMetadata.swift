import FoundationEssentials
import Glibc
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

    /// Keeps `blob`, whose file is `signed`, unless the one kept is as new and has the same root. Then it returns that
    /// one with its file. The comparison and the change are one transaction.
    /// - Parameter distrusted: A file whose serial number counts for nothing, if it is the one kept.
    static func replace(with blob: MetadataBLOB, signed: Data, distrusting distrusted: Data? = nil) async throws -> (
        blob: MetadataBLOB, signed: Data
    )? {
        try await WorkerThread.run { waiter in
            try Database(path: DataFolder.file(fileName), format: format, waiter: waiter).write(waiter: waiter) {
                tables in
                if let kept = try read(.all, from: tables), kept.sharesRoot(with: blob), kept.number >= blob.number,
                    let file = try tables.row("SELECT signed FROM edition")?.bytes("signed").data, file != distrusted
                {
                    return (kept, file)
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

    private static func read(_ selection: Scope, waiter: Waiter) throws -> MetadataBLOB? {
        let path = try DataFolder.path() + "/" + fileName
        var status = stat()
        // The file is empty if the first update was killed early.
        guard stat(path, &status) == 0 ? status.st_size > 0 : errno != ENOENT else { return nil }
        return try Database(existing: path, format: format, waiter: waiter).read(waiter: waiter) {
            try read(selection, from: $0)
        }
    }

    private static func read(_ selection: Scope, from tables: Connection) throws -> MetadataBLOB? {
        guard let edition = try tables.row("SELECT number, next_update, legal_header, root FROM edition") else {
            return nil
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
    /// What to tell the owner of such a key, if its model is revoked or compromised.
    var warning: String? {
        status.flatMap { isCompromised ? "FIDO's metadata reports \(name) as \($0.printable)" : nil }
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
