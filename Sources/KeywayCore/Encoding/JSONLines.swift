extension JSONValue {
    /// Parses each line that is not blank, until `nextPiece` gives no bytes. A line that is longer than `limit` is refused
    /// at once, and its rest is dropped.
    package static func readLines(
        limit: Int, from nextPiece: () throws -> Bytes, _ receive: (Result<JSONValue, KeywayError>) -> Void
    ) rethrows {
        func parse(_ line: Bytes) {
            guard line.contains(where: { $0 > 0x20 }) else { return }
            receive(
                Result { try JSONValue(parsing: line, name: "the line", limit: limit) }.mapError { KeywayError($0) })
        }
        // Nil while the rest of a line is being dropped.
        var line: Bytes? = []
        while case let piece = try nextPiece(), !piece.isEmpty {
            for (index, part) in piece.split(separator: 0x0A, omittingEmptySubsequences: false).enumerated() {
                if index > 0 { exchange(&line, with: []).map(parse) }
                line? += part
                if line?.count ?? 0 > limit {
                    line = nil
                    receive(.failure(Limit.tooLarge("the line", limit: limit)))
                }
            }
        }
        line.map(parse)
    }
}
