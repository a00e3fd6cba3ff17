import KeywayCore

extension FuzzTarget {
    /// The lines of `keyway rpc`'s input.
    static let lines = FuzzTarget(
        name: "lines",
        seeds: {
            let call = #"{"jsonrpc": "2.0", "id": 1, "method": "key.new", "params": {"pin": "12é4"}}"#
            return ["\(call)\n", "\(call)\r\n\n[\(call)]", "[\(call), \(call)]\n\(call)\n"].map { Bytes($0.utf8) }
        },
        check: { input in
            let whole = try messages(in: input + [0x0A] + Bytes("7".utf8), pieceLength: .max)
            try require(whole.last == JSONValue(7), "no line spoils the next")
            for length in [1, 7] {
                let pieced = try messages(in: input, pieceLength: length)
                try require(pieced == whole.dropLast(), "how the input arrives makes no difference")
            }
            return whole.dropLast().contains { $0 != nil }
        })
}

/// Nil stands for a line that is refused.
private func messages(in input: Bytes, pieceLength: Int) throws -> [JSONValue?] {
    var (rest, outcomes) = (input[...], [Result<JSONValue, KeywayError>]())
    func nextPiece() -> Bytes {
        defer { rest = rest.dropFirst(min(pieceLength, rest.count)) }
        return Bytes(rest.prefix(pieceLength))
    }
    JSONValue.readLines(limit: 128, from: nextPiece) { outcomes.append($0) }
    return try outcomes.map { outcome in try unlessRefused { try outcome.get() } }
}
