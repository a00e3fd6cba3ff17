import Glibc
import KeywayStorage

/// A file of signing keys and their metadata. Several processes may share it.
///
/// The async calls run on a thread of their own. Cancelling the task ends a wait for a locked file, and nothing else:
/// a cancelled task can still record what has happened.
package struct Vault: Sendable {
    package struct Record: Sendable, Equatable {
        /// Storing a record replaces the one with the same id.
        package let id: String
        /// The record's keys, each under a name such as `possession`.
        package var keys: [String: SealedKey]
        /// What the Ping or Okta code stores beside the keys. It is neither secret nor authenticated.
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

        /// Decodes every record, in the order in which they were first stored, leaving out those for which `decode`
        /// returns nil. A record that cannot be read or decoded is listed by its id, and does not hide the others.
        package func decodeAll<Value>(_ decode: (Record) throws -> Value?) throws -> (
            values: [Value], damaged: [String]
        ) {
            var (values, damaged): ([Value], [String]) = ([], [])
            for row in try connection.rows("SELECT * FROM records ORDER BY rowid") {
                do {
                    if let value = try decode(record(from: row)) { values.append(value) }
                } catch {
                    damaged.append((try? row.text("id")) ?? "")
                }
            }
            return (values, damaged)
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

        package func delete(_ id: String) throws { try connection.execute("DELETE FROM records WHERE id = ?", id) }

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
    private let lockPath: String
    /// Whether there is no file, so that the vault is empty and cannot be written.
    private let isAbsent: Bool

    /// Opens `NAME.db` in `folder`, by default the data folder, and makes both if they are missing. Unless `creating`,
    /// it makes nothing: a missing file then reads as empty, and cannot be written.
    package static func open(name: String, folder: String? = nil, creating: Bool = true) async throws -> Vault {
        try await WorkerThread.run { try Vault(name: name, folder: folder, creating: creating, waiter: $0) }
    }

    /// The blocking form of ``open(name:folder:creating:)``.
    package init(name: String, folder: String? = nil, creating: Bool = true, waiter: Waiter = Waiter()) throws {
        let folder = try folder ?? DataFolder.path()
        if creating { try DataFolder.create(folder) }
        let path = "\(folder)/\(name).db"
        isAbsent = !creating && access(path, F_OK) != 0 && errno == ENOENT
        database = try Database(path: isAbsent ? nil : path, format: Self.format, waiter: waiter)
        lockPath = "\(folder)/\(name).lock"
    }

    /// Runs `body` on one consistent view of the records.
    package func read<Value: Sendable>(_ body: @escaping @Sendable (Transaction) throws -> Value) async throws -> Value
    {
        try await WorkerThread.run { try read(waiter: $0, body) }
    }

    /// Runs `body` as the only writer. The changes are on disk when this returns, and keys that were replaced or
    /// deleted are overwritten.
    @discardableResult
    package func write<Value: Sendable>(_ body: @escaping @Sendable (Transaction) throws -> Value) async throws -> Value
    {
        try await WorkerThread.run { try write(waiter: $0, body) }
    }

    /// The blocking form of `read`, for public calls that are not async.
    package func read<Value>(waiter: Waiter = Waiter(), _ body: (Transaction) throws -> Value) throws -> Value {
        try database.read(waiter: waiter) { try body(Transaction(connection: $0)) }
    }

    /// The blocking form of `write`, for public calls that are not async.
    @discardableResult
    package func write<Value>(waiter: Waiter = Waiter(), _ body: (Transaction) throws -> Value) throws -> Value {
        guard !isAbsent else {
            throw KeywayError(.storageUnavailable, "there is no file of stored keys to change", remedy: "try again")
        }
        return try database.write(waiter: waiter) { try body(Transaction(connection: $0)) }
    }

    /// Runs `body` while no other process or task runs one for the same record, so that changes reach the server and
    /// this file in the same order. Reading and writing are not held up.
    package func withExclusiveChange<Value>(
        of id: String, isolation: isolated (any Actor)? = #isolation, _ body: () async throws -> Value
    ) async throws -> Value {
        let lock = try await WorkerThread.run { try RecordLock(path: lockPath, id: id, waiter: $0) }
        defer { lock.release() }
        return try await body()
    }

    /// Throws if the disk is full or read-only. Call it before asking the user for a PIN or a touch.
    package func checkWritable() async throws {
        // Padded, so that the file has grown by the room that a real record needs.
        let trial = Record(id: "", keys: [:], metadata: JSONValue(String(repeating: " ", count: 8192)))
        try await write {
            try $0.store(trial)
            try $0.delete(trial.id)
        }
    }
}
