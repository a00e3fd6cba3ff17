internal import CSQLite

/// What a column holds.
package enum SQLValue: Sendable, Equatable {
    case null
    case integer(Int)
    case text(String)
    case blob(Bytes)

    /// Nil for a floating-point number, which Keyway never stores.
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
        case .text(let value): keyway_bind_text(statement, index, value, value.utf8.count)
        case .blob(let value): keyway_bind_blob(statement, index, value, value.count)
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
