/// One-time codes that stand in for a lost key.
public struct RecoveryCodes: Sendable, Equatable {
    /// The codes, in the server's order.
    public let codes: [String]
    /// The device that they are for.
    public let deviceName: String?

    /// Goes by the script's structure, since its words are translated: each code is a string on a line of its own,
    /// after the line that opens its `div`.
    init?(script: String) {
        let lines = script.split(whereSeparator: \.isNewline).map { String($0).trimmed }
        codes = zip(lines, lines.dropFirst()).compactMap { before, line in
            let code = line.dropFirst().prefix { $0.isASCII && ($0.isLetter || $0.isNumber) }
            let isCode = before.contains(#"<div class=\"text-center\">"#) && line.hasPrefix("\"\(code)\\n\"")
            return isCode && !code.isEmpty ? String(code) : nil
        }
        guard !codes.isEmpty else { return nil }
        let rest = script.firstRange(of: "<em>").map { script[$0.upperBound...] }
        deviceName = rest.flatMap { rest in rest.firstRange(of: "</em>").map { String(rest[..<$0.lowerBound]) } }
    }
}
