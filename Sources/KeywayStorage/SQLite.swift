/// The functions of libsqlite3. It is loaded on first use, so that a command which stores nothing starts sooner.
final class SQLite: Sendable {
    typealias Handle = OpaquePointer?
    typealias Text = UnsafePointer<CChar>?
    typealias Context = UnsafeMutableRawPointer?
    typealias BusyHandler = @convention(c) (Context, Int32) -> Int32

    let open: @convention(c) (Text, UnsafeMutablePointer<Handle>, Int32, Text) -> Int32
    let close: @convention(c) (Handle) -> Int32
    let setBusyHandler: @convention(c) (Handle, BusyHandler?, Context) -> Int32
    let execute: @convention(c) (Handle, Text, Context, Context, Context) -> Int32
    let changes: @convention(c) (Handle) -> Int32
    let errorCode: @convention(c) (Handle) -> Int32
    let errorMessage: @convention(c) (Handle) -> UnsafePointer<CChar>
    let systemErrno: @convention(c) (Handle) -> Int32
    let prepare: @convention(c) (Handle, Text, Int32, UnsafeMutablePointer<Handle>, Context) -> Int32
    let step: @convention(c) (Handle) -> Int32
    let reset: @convention(c) (Handle) -> Int32
    let finalize: @convention(c) (Handle) -> Int32
    let clearBindings: @convention(c) (Handle) -> Int32
    let bindNull: @convention(c) (Handle, Int32) -> Int32
    let bindInteger: @convention(c) (Handle, Int32, Int64) -> Int32
    let bindText: @convention(c) (Handle, Int32, Text, UInt64, Context, UInt8) -> Int32
    let bindBlob: @convention(c) (Handle, Int32, UnsafeRawPointer?, UInt64, Context) -> Int32
    let columnCount: @convention(c) (Handle) -> Int32
    let columnName: @convention(c) (Handle, Int32) -> Text
    let columnType: @convention(c) (Handle, Int32) -> Int32
    let columnInteger: @convention(c) (Handle, Int32) -> Int64
    let columnBlob: @convention(c) (Handle, Int32) -> UnsafeRawPointer?
    let columnBytes: @convention(c) (Handle, Int32) -> Int32

    /// `SQLITE_TRANSIENT`, which has SQLite copy a bound value. Swift does not import the macro.
    static var transient: Context { UnsafeMutableRawPointer(bitPattern: -1) }

    private static let shared = Result { try SQLite() }

    static func loaded() throws -> SQLite { try shared.get() }

    private init() throws {
        let library = try SharedLibrary("libsqlite3.so.0", package: "libsqlite3-0", purpose: "to store keys")
        open = try library.function("sqlite3_open_v2")
        close = try library.function("sqlite3_close_v2")
        setBusyHandler = try library.function("sqlite3_busy_handler")
        execute = try library.function("sqlite3_exec")
        changes = try library.function("sqlite3_changes")
        errorCode = try library.function("sqlite3_errcode")
        errorMessage = try library.function("sqlite3_errmsg")
        systemErrno = try library.function("sqlite3_system_errno")
        prepare = try library.function("sqlite3_prepare_v2")
        step = try library.function("sqlite3_step")
        reset = try library.function("sqlite3_reset")
        finalize = try library.function("sqlite3_finalize")
        clearBindings = try library.function("sqlite3_clear_bindings")
        bindNull = try library.function("sqlite3_bind_null")
        bindInteger = try library.function("sqlite3_bind_int64")
        bindText = try library.function("sqlite3_bind_text64")
        bindBlob = try library.function("sqlite3_bind_blob64")
        columnCount = try library.function("sqlite3_column_count")
        columnName = try library.function("sqlite3_column_name")
        columnType = try library.function("sqlite3_column_type")
        columnInteger = try library.function("sqlite3_column_int64")
        columnBlob = try library.function("sqlite3_column_blob")
        columnBytes = try library.function("sqlite3_column_bytes")
    }
}
