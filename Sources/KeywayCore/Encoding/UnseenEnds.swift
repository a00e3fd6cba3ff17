extension String {
    /// What cannot be seen at an end of a secret, in words that complete "the PIN …". Nil if both ends look right.
    ///
    /// Windows' `echo` and copying from a page add such characters, and the user has no other way to notice them.
    package var unseenEnd: String? {
        last?.unseenName.map { "ends in \($0)" } ?? first?.unseenName.map { "starts with \($0)" }
    }
}

extension Character {
    fileprivate var unseenName: String? {
        if isNewline { return "a line break" }
        if isWhitespace { return "a space" }
        return unicodeScalars.allSatisfy { $0.properties.generalCategory == .format } ? "an invisible character" : nil
    }
}
