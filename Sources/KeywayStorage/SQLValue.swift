internal import CSQLite

/// What a column holds.
package enum SQLValue: Sendable, Equatable {
    case null
    case integer(Int)
    case text(String)
    case blob(Bytes)

    /// `SQLITE_TRANSIENT`, which has SQLite copy a bound value. Swift does not import the macro.
    private static var transient: sqlite3_destructor_type { unsafeBitCast(-1, to: sqlite3_destructor_type.self) }

    /// Reads a column of the current row. Fails for a floating-point number, which Keyway never stores.
    init?(column: Int32, of statement: OpaquePointer?) {
        func contents() -> Bytes {
            let start = sqlite3_column_blob(statement, column)
            let count = start == nil ? 0 : Int(sqlite3_column_bytes(statement, column))
            return Bytes(UnsafeRawBufferPointer(start: start, count: count))
        }
        switch sqlite3_column_type(statement, column) {
        case SQLITE_NULL: self = .null
        case SQLITE_INTEGER: self = .integer(Int(clamping: sqlite3_column_int64(statement, column)))
        case SQLITE_TEXT: self = .text(String(decoding: contents(), as: UTF8.self))
        case SQLITE_BLOB: self = .blob(contents())
        default: return nil
        }
    }

    func bind(to statement: OpaquePointer?, at index: Int32) -> Int32 {
        switch self {
        case .null: sqlite3_bind_null(statement, index)
        case .integer(let value): sqlite3_bind_int64(statement, index, Int64(value))
        case .text(let value):
            sqlite3_bind_text64(statement, index, value, UInt64(value.utf8.count), Self.transient, UInt8(SQLITE_UTF8))
        // An empty value needs a pointer too, or SQLite binds NULL.
        case .blob(let value):
            sqlite3_bind_blob64(statement, index, value.isEmpty ? [0] : value, UInt64(value.count), Self.transient)
        }
    }
}

/// A value that can stand for a `?` in a statement.
package protocol SQLBindable {
    var sqlValue: SQLValue { get }
}

extension Int: SQLBindable {
    package var sqlValue: SQLValue { .integer(self) }
}

extension Bool: SQLBindable {
    package var sqlValue: SQLValue { .integer(self ? 1 : 0) }
}

extension String: SQLBindable {
    package var sqlValue: SQLValue { .text(self) }
}

extension [UInt8]: SQLBindable {
    package var sqlValue: SQLValue { .blob(self) }
}

extension Optional: SQLBindable where Wrapped: SQLBindable {
    package var sqlValue: SQLValue { self?.sqlValue ?? .null }
}
