internal import CSQLite

/// One row of a query's result, read by column name. A value of the wrong type is reported as damage to the file.
package struct Row: Sendable {
    private let columns: [String]
    /// A value for each of ``columns``; nil for a floating-point number.
    private let values: [SQLValue?]
    private let file: DatabaseFile

    /// Reads the statement's current row.
    init(_ statement: OpaquePointer?, in file: DatabaseFile) {
        let indices = 0..<sqlite3_column_count(statement)
        columns = indices.map { sqlite3_column_name(statement, $0).map { String(cString: $0) } ?? "" }
        values = indices.map { SQLValue(column: $0, of: statement) }
        self.file = file
    }

    package func isNull(_ column: String) -> Bool { self[column] == .null }

    package func int(_ column: String) throws -> Int {
        guard case .integer(let value) = self[column] else { throw mismatch(column) }
        return value
    }

    package func text(_ column: String) throws -> String {
        guard case .text(let value) = self[column] else { throw mismatch(column) }
        return value
    }

    package func bytes(_ column: String) throws -> Bytes {
        guard case .blob(let value) = self[column] else { throw mismatch(column) }
        return value
    }

    package func bool(_ column: String) throws -> Bool { try int(column) != 0 }
    package func optionalInt(_ column: String) throws -> Int? { isNull(column) ? nil : try int(column) }
    package func optionalText(_ column: String) throws -> String? { isNull(column) ? nil : try text(column) }
    package func optionalBytes(_ column: String) throws -> Bytes? { isNull(column) ? nil : try bytes(column) }

    private subscript(column: String) -> SQLValue? { columns.lastIndex(of: column).flatMap { values[$0] } }

    private func mismatch(_ column: String) -> KeywayError { file.damaged("\(column) holds the wrong kind of value") }
}
