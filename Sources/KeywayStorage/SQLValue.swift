internal import CSQLite

/// What a column holds.
package enum SQLValue: Sendable, Equatable {
    case null
    case integer(Int)
    case text(String)
    case blob(Bytes)

    /// Reads a column of the current row. Fails for a floating-point number, which Keyway never stores.
    init?(column: Int32, of statement: OpaquePointer?, _ sqlite: SQLite) {
        func contents() -> Bytes {
            let start = sqlite.columnBlob(statement, column)
            let count = start == nil ? 0 : Int(sqlite.columnBytes(statement, column))
            return Bytes(UnsafeRawBufferPointer(start: start, count: count))
        }
        switch sqlite.columnType(statement, column) {
        case SQLITE_NULL: self = .null
        case SQLITE_INTEGER: self = .integer(Int(clamping: sqlite.columnInteger(statement, column)))
        case SQLITE_TEXT: self = .text(String(decoding: contents(), as: UTF8.self))
        case SQLITE_BLOB: self = .blob(contents())
        default: return nil
        }
    }

    func bind(to statement: OpaquePointer?, at index: Int32, _ sqlite: SQLite) -> Int32 {
        switch self {
        case .null: sqlite.bindNull(statement, index)
        case .integer(let value): sqlite.bindInteger(statement, index, Int64(value))
        case .text(let value):
            sqlite.bindText(statement, index, value, UInt64(value.utf8.count), SQLite.transient, UInt8(SQLITE_UTF8))
        // An empty value needs a pointer too, or SQLite binds NULL.
        case .blob(let value):
            sqlite.bindBlob(statement, index, value.isEmpty ? [0] : value, UInt64(value.count), SQLite.transient)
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
