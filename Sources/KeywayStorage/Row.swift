/// One row of a query's result, read by column name. A value of the wrong type is reported as damage to the file.
package struct Row: Sendable {
    private var values: [String: SQLValue] = [:]
    private let file: DatabaseFile

    init(_ statement: OpaquePointer?, in file: DatabaseFile, _ sqlite: SQLite) {
        self.file = file
        let count = sqlite.columnCount(statement)
        values.reserveCapacity(Int(count))
        for index in 0..<count {
            guard let name = sqlite.columnName(statement, index) else { continue }
            values[String(cString: name)] = SQLValue(column: index, of: statement, sqlite)
        }
    }

    package func isNull(_ column: String) -> Bool { values[column] == .null }

    package func int(_ column: String) throws -> Int {
        guard case .integer(let value) = values[column] else { throw mismatch(column) }
        return value
    }

    package func text(_ column: String) throws -> String {
        guard case .text(let value) = values[column] else { throw mismatch(column) }
        return value
    }

    package func bytes(_ column: String) throws -> Bytes {
        guard case .blob(let value) = values[column] else { throw mismatch(column) }
        return value
    }

    package func bool(_ column: String) throws -> Bool { try int(column) != 0 }
    package func optionalInt(_ column: String) throws -> Int? { isNull(column) ? nil : try int(column) }
    package func optionalText(_ column: String) throws -> String? { isNull(column) ? nil : try text(column) }
    package func optionalBytes(_ column: String) throws -> Bytes? { isNull(column) ? nil : try bytes(column) }

    private func mismatch(_ column: String) -> KeywayError { file.damaged("\(column) holds the wrong kind of value") }
}
