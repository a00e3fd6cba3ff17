import KeywayStorage

/// A file of signing keys and what their owner knows about them. Several processes may share it.
package struct Vault: Sendable {
    package struct Record: Sendable, Equatable {
        /// Storing a record replaces the one with the same id.
        package let id: String
        /// By the owner's name for each, such as `possession`.
        package var keys: [String: SealedKey]
        /// Neither secret nor authenticated.
        package var metadata: JSONValue

        package init(id: String, keys: [String: SealedKey], metadata: JSONValue = [:]) {
            self.id = id
            self.keys = keys
            self.metadata = metadata
        }
    }

    /// Reads and changes that take effect together or not at all.
    package struct Transaction {
        fileprivate let connection: Connection

        /// In the order in which they were first stored.
        package func records() throws -> [Record] {
            try connection.rows("SELECT * FROM records ORDER BY rowid").map(record(from:))
        }

        package func record(_ id: String) throws -> Record? {
            try connection.row("SELECT * FROM records WHERE id = ?", id).map(record(from:))
        }

        package func store(_ record: Record) throws {
            try connection.execute(
                """
                INSERT INTO records (id, keys, metadata) VALUES (?, ?, ?)
                ON CONFLICT (id) DO UPDATE SET keys = excluded.keys, metadata = excluded.metadata
                """, record.id, JSONValue(record.keys.mapValues(\.jsonValue)).encoded, record.metadata.encoded)
        }

        /// Whether there was such a record.
        @discardableResult
        package func delete(_ id: String) throws -> Bool {
            try connection.execute("DELETE FROM records WHERE id = ?", id) > 0
        }

        /// The error for a record whose metadata its owner cannot read.
        package func damaged(_ id: String) -> KeywayError {
            connection.damaged("the record \(id.quoted) cannot be read")
        }

        private func record(from row: Row) throws -> Record {
            let id = try row.text("id")
            guard let stored = try? JSONValue(parsing: row.bytes("keys")).dictionary,
                case let keys = stored.compactMapValues(SealedKey.init), keys.count == stored.count,
                let metadata = try? JSONValue(parsing: row.bytes("metadata"))
            else { throw damaged(id) }
            return Record(id: id, keys: keys, metadata: metadata)
        }
    }

    private static let format = Database.Format(
        name: "vault", applicationID: 0x4B57_5654,
        migrations: ["CREATE TABLE records (id TEXT NOT NULL UNIQUE, keys BLOB NOT NULL, metadata BLOB NOT NULL)"])

    private let database: Database

    /// Opens `NAME.db` in `folder`, by default the data folder, and makes both if they are missing.
    package init(name: String, folder: String? = nil) throws {
        database = try Database(path: DataFolder.file("\(name).db", in: folder), format: Self.format)
    }

    package func read<Value>(_ body: (Transaction) throws -> Value) throws -> Value {
        try database.read { try body(Transaction(connection: $0)) }
    }

    /// The changes are on disk when this returns, and keys that were replaced or deleted are overwritten.
    @discardableResult
    package func write<Value>(_ body: (Transaction) throws -> Value) throws -> Value {
        try database.write { try body(Transaction(connection: $0)) }
    }

    /// Throws if the disk is full or read-only. Call it before telling a server of a key that is stored afterwards.
    package func checkWritable() throws {
        // Padded, so that the file has grown by the room that a real record needs.
        let trial = Record(id: "", keys: [:], metadata: JSONValue(String(repeating: " ", count: 8192)))
        try write { vault in
            try vault.store(trial)
            try vault.delete(trial.id)
        }
    }
}
