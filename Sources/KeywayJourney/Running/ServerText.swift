extension String {
    /// A server's text as one line of a terminal. If it starts as Keyway's own lines do (`keyway: hint: …`), it is
    /// marked as a quotation. The test is for two words that end in colons, so that look-alike letters do not pass it.
    package var asServerLine: String {
        let line = printable
        let parts = line.split(separator: ":", maxSplits: 2, omittingEmptySubsequences: false).dropLast()
        let words = parts.map { String($0).trimmed.lowercased() }
        let isLookalike =
            words.first == "keyway"
            || (words.count == 2 && words.allSatisfy { !$0.contains { $0 == " " || $0 == "/" } })
        return isLookalike ? "> " + line : line
    }
}
