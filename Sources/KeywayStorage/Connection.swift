internal import CSQLite

/// Runs statements inside one of a ``Database``'s transactions. Do not keep it beyond that.
package final class Connection {
    let file: DatabaseFile
    private var handle: OpaquePointer?
    private var prepared: [String: OpaquePointer] = [:]
    /// How the current operation waits for other processes' transactions.
    var wait: LockWait
    /// The error that ended the wait for a lock early. It is thrown in place of SQLite's "busy".
    private var interruption: (any Error)?

    init(_ file: DatabaseFile, waiter: Waiter) throws {
        self.file = file
        wait = LockWait(waiter)
        try check(sqlite3_open_v2(file.sqliteName, &handle, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, nil))
        sqlite3_busy_handler(
            handle,
            { context, _ in
                context.map { Unmanaged<Connection>.fromOpaque($0).takeUnretainedValue().waitForLock() } == true ? 1 : 0
            }, Unmanaged.passUnretained(self).toOpaque())
        // EXTRA also syncs the journal's removal, without which a power cut could undo a reported change.
        try run(
            script: """
                PRAGMA trusted_schema = OFF; PRAGMA cell_size_check = ON; PRAGMA synchronous = EXTRA;
                PRAGMA secure_delete = ON; PRAGMA temp_store = MEMORY; PRAGMA foreign_keys = ON
                """)
    }

    deinit {
        sqlite3_busy_handler(handle, nil, nil)
        for statement in prepared.values { sqlite3_finalize(statement) }
        sqlite3_close_v2(handle)
    }

    /// Runs a statement with a value for each `?`, and gives the number of rows that it changed.
    @discardableResult
    package func execute(_ sql: String, _ values: any SQLBindable...) throws -> Int {
        _ = try rows(sql, binding: values)
        return Int(sqlite3_changes(handle))
    }

    package func rows(_ sql: String, _ values: any SQLBindable...) throws -> [Row] { try rows(sql, binding: values) }

    /// The first row, if there is one.
    package func row(_ sql: String, _ values: any SQLBindable...) throws -> Row? {
        try rows(sql, binding: values).first
    }

    /// The error for stored data that makes no sense.
    package func damaged(_ detail: String) -> KeywayError { file.damaged(detail) }

    func run(script: String) throws { try check(sqlite3_exec(handle, script, nil, nil, nil)) }

    /// Replaces the file with a copy of it in memory.
    func continueInMemory() throws {
        var size: Int64 = 0
        guard let copy = sqlite3_serialize(handle, "main", &size, 0) else { throw lastFailure() }
        let flags = UInt32(SQLITE_DESERIALIZE_FREEONCLOSE | SQLITE_DESERIALIZE_RESIZEABLE)
        try check(sqlite3_deserialize(handle, "main", copy, size, size, flags))
    }

    func transaction<Value>(_ mode: String, _ body: (Connection) throws -> Value) throws -> Value {
        try execute("BEGIN \(mode)")
        do {
            let value = try body(self)
            try execute("COMMIT")
            return value
        } catch {
            // Ignore a failed rollback: SQLite has then already rolled back, as it does when the disk is full.
            try? run(script: "ROLLBACK")
            throw error
        }
    }

    private func rows(_ sql: String, binding values: [any SQLBindable]) throws -> [Row] {
        var statement = prepared[sql]
        if statement == nil {
            try check(sqlite3_prepare_v2(handle, sql, -1, &statement, nil))
            prepared[sql] = statement
        }
        defer {
            sqlite3_reset(statement)
            sqlite3_clear_bindings(statement)
        }
        for (index, value) in zip(Int32(1)..., values) {
            try check(value.sqlValue.bind(to: statement, at: index))
        }
        var rows: [Row] = []
        while true {
            switch sqlite3_step(statement) {
            case SQLITE_ROW: rows.append(Row(statement, in: file))
            case SQLITE_DONE: return rows
            default: throw lastFailure()
            }
        }
    }

    /// SQLite's busy handler: whether to try for the lock again.
    private func waitForLock() -> Bool {
        do {
            return try wait.pauseBeforeRetry(for: file.path ?? file.kind)
        } catch {
            interruption = error
            return false
        }
    }

    private func lastFailure() -> any Error { interruption.take() ?? file.failure(on: handle) }

    private func check(_ status: Int32) throws {
        guard status == SQLITE_OK else { throw lastFailure() }
    }
}
