import Glibc

/// A SQLite file that threads and processes may share. Calls block while another one writes.
///
/// It uses a rollback journal, so between changes the one file holds everything and can be copied.
package final class Database: Sendable {
    /// A kind of file.
    package struct Format: Sendable {
        let name: String
        let applicationID: Int
        let migrations: [String]

        /// - Parameters:
        ///   - name: What messages call it, such as `virtual key`.
        ///   - applicationID: Marks files of this kind.
        ///   - migrations: The SQL that leads to each format version from the one before. Only ever append to it.
        package init(name: String, applicationID: Int32, migrations: [String]) {
            self.name = name
            self.applicationID = Int(applicationID)
            self.migrations = migrations
        }
    }

    private let connection: Locked<Connection>

    /// Opens the file at `path`, or with nil a database in memory. A missing or empty file is set up, with mode 0600.
    ///
    /// `populate` runs only then, in the same transaction, so that no process sees the file half made.
    package init(path: String?, format: Format, populate: (Connection) throws -> Void = { _ in }) throws {
        let file = DatabaseFile(path: path, kind: format.name)
        try file.createIfMissing()
        let connection = try Connection(file)
        if try connection.transaction("DEFERRED", { try Self.version(in: $0, format) }) < format.migrations.count {
            try connection.transaction("IMMEDIATE") { connection in
                // Another process may have come first.
                let version = try Self.version(in: connection, format)
                if version == 0, let path { chmod(path, 0o600) }
                for migration in format.migrations.dropFirst(version) { try connection.run(script: migration) }
                try connection.run(script: "PRAGMA application_id = \(format.applicationID)")
                try connection.run(script: "PRAGMA user_version = \(format.migrations.count)")
                if version == 0 { try populate(connection) }
            }
        }
        self.connection = Locked(connection)
    }

    /// Runs `body` on one consistent view of the data. Transactions do not nest.
    package func read<Value>(_ body: (Connection) throws -> Value) throws -> Value {
        try connection.withLock { try $0.transaction("DEFERRED", body) }
    }

    /// Runs `body` as the only writer. Its changes are on disk when this returns, or all undone if it throws.
    @discardableResult
    package func write<Value>(_ body: (Connection) throws -> Value) throws -> Value {
        try connection.withLock { try $0.transaction("IMMEDIATE", body) }
    }

    /// Zero for an empty file. Throws for one that this release must not touch.
    private static func version(in connection: Connection, _ format: Format) throws -> Int {
        func pragma(_ name: String) throws -> Int { try connection.row("PRAGMA \(name)")?.int(name) ?? 0 }
        let (id, version) = (try pragma("application_id"), try pragma("user_version"))
        if id == 0, version == 0, try pragma("schema_version") == 0 { return 0 }
        guard id == format.applicationID, version > 0 else { throw connection.file.foreign }
        guard version <= format.migrations.count else {
            throw connection.file.newer(version: version, known: format.migrations.count)
        }
        return version
    }
}
