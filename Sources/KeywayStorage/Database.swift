import Dispatch
import Glibc

/// A SQLite file that threads and processes may share.
///
/// A call blocks while another holds the file's lock, for a minute at most. That wait, and nothing else, ends early
/// when the call's `waiter` is stopped or the calling task is cancelled.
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

    /// Lets one thread at a time use the connection. Unlike a mutex, it can be waited for in short steps.
    private let turn = DispatchSemaphore(value: 1)
    private nonisolated(unsafe) var connection: Connection
    /// The file that ``connection`` stands in for while it is missing, and how to open or make it.
    private nonisolated(unsafe) var deferred: (path: String, open: (Waiter) throws -> Database)?
    private let file: DatabaseFile

    /// Whether there is nothing at `path` yet: no file, or one of no bytes, as a process that was killed early leaves.
    package static func isMissing(_ path: String) -> Bool {
        var status = stat()
        return stat(path, &status) == 0 ? status.st_mode & S_IFMT == S_IFREG && status.st_size == 0 : errno == ENOENT
    }

    /// Opens the file at `path`, but makes a missing one only for the first write. Until then, reads see a new database.
    ///
    /// `open` is called with nil for that one, in memory, and with `path` once the file is there or must be made.
    package static func madeOnFirstWrite(
        _ path: String, waiter: Waiter, open: @escaping @Sendable (String?, Waiter) throws -> Database
    ) throws -> Database {
        guard isMissing(path) else { return try open(path, waiter) }
        let database = try open(nil, waiter)
        database.deferred = (path, { try open(path, $0) })
        return database
    }

    /// Opens the file at `path`, or with nil a database in memory. A missing file, or one of no bytes, is set up with
    /// mode 0600.
    ///
    /// `populate` runs only then, in the same transaction, so that no process sees the file half made.
    package convenience init(
        path: String?, format: Format, waiter: Waiter = Waiter(), populate: (Connection) throws -> Void = { _ in }
    ) throws {
        let file = DatabaseFile(path: path, kind: format.name)
        try file.createIfMissing()
        try self.init(file, format: format, waiter: waiter, setsUpEmptyFile: true, populate: populate)
    }

    /// Opens a file that is already of this format. A missing, empty or foreign one is an error, and is left as it is.
    package convenience init(existing path: String, format: Format, waiter: Waiter = Waiter()) throws {
        let file = DatabaseFile(path: path, kind: format.name)
        try file.requireRegularFile()
        try self.init(file, format: format, waiter: waiter, setsUpEmptyFile: false) { _ in }
    }

    private init(
        _ file: DatabaseFile, format: Format, waiter: Waiter, setsUpEmptyFile: Bool,
        populate: (Connection) throws -> Void
    ) throws {
        (self.file, connection) = (file, try Connection(file, waiter: waiter))
        let found = try read(waiter: waiter) { connection in
            let version = try Self.version(in: connection, format)
            // Refuse a database that has pages but no format version: it is another program's.
            guard try version > 0 || (setsUpEmptyFile && connection.pragma("page_count") == 0) else {
                throw file.foreign
            }
            return version
        }
        guard found < format.migrations.count else { return }
        // An older file that cannot be written, as on a read-only mount, is migrated in memory and stays read-only.
        let isReadOnly = found > 0 && !file.isWritable
        if isReadOnly { try connection.continueInMemory() }
        try write(waiter: waiter) { connection in
            // Read the version again under the write lock, since another process may have migrated the file meanwhile.
            let version = try Self.version(in: connection, format)
            if version == 0, let path = file.path { chmod(path, 0o600) }
            for migration in format.migrations.dropFirst(version) { try connection.run(script: migration) }
            try connection.run(script: "PRAGMA application_id = \(format.applicationID)")
            try connection.run(script: "PRAGMA user_version = \(format.migrations.count)")
            if version == 0 { try populate(connection) }
        }
        if isReadOnly { try connection.run(script: "PRAGMA query_only = ON") }
    }

    /// Runs `body` on one consistent view of the data. Transactions do not nest.
    package func read<Value>(waiter: Waiter = Waiter(), _ body: (Connection) throws -> Value) throws -> Value {
        try transaction("DEFERRED", waiter: waiter, body)
    }

    /// Runs `body` as the only writer. Its changes are on disk when this returns, or all undone if it throws.
    @discardableResult
    package func write<Value>(waiter: Waiter = Waiter(), _ body: (Connection) throws -> Value) throws -> Value {
        try transaction("IMMEDIATE", waiter: waiter, body)
    }

    private func transaction<Value>(_ mode: String, waiter: Waiter, _ body: (Connection) throws -> Value) throws
        -> Value
    {
        let wait = LockWait(waiter)
        while turn.wait(timeout: .now() + .milliseconds(25)) == .timedOut {
            guard try wait.mayContinue() else { throw file.locked }
        }
        defer { turn.signal() }
        if let (path, open) = deferred, mode == "IMMEDIATE" || !Self.isMissing(path) {
            (connection, deferred) = (try open(waiter).connection, nil)
        }
        connection.wait = wait
        // Drop the waiter afterwards, so that an idle connection does not keep its descriptor open.
        defer { connection.wait = LockWait(Waiter()) }
        return try connection.transaction(mode, body)
    }

    /// The file's format version, or zero if it is empty. Throws if it is foreign, or from a newer release.
    private static func version(in connection: Connection, _ format: Format) throws -> Int {
        let (id, version) = (try connection.pragma("application_id"), try connection.pragma("user_version"))
        if id == 0, version == 0, try connection.pragma("schema_version") == 0 { return 0 }
        guard id == format.applicationID, version > 0 else { throw connection.file.foreign }
        guard version <= format.migrations.count else {
            throw connection.file.newer(version: version, known: format.migrations.count)
        }
        return version
    }
}

extension Connection {
    fileprivate func pragma(_ name: String) throws -> Int { try row("PRAGMA \(name)")?.int(name) ?? 0 }
}
