/// One-time codes that stand in for a lost key.
public struct RecoveryCodes: Sendable, Equatable {
    /// The codes, in the server's order.
    public let codes: [String]
    /// The device that they are for.
    public let deviceName: String?

    /// Finds the codes by the script's structure, since its words are translated. Each code is the string literal
    /// that follows an opening `div`. Nil if there are none.
    init?(script: String) {
        codes = script.split(separator: #"<div class=\"text-center\">\n""#).dropFirst().compactMap { after in
            let next = after.drop { $0.isWhitespace || $0 == "+" }
            let code = next.dropFirst().prefix { $0.isASCII && ($0.isLetter || $0.isNumber) }
            return !code.isEmpty && next.hasPrefix("\"\(code)\\n\"") ? String(code) : nil
        }
        guard !codes.isEmpty else { return nil }
        let rest = script.firstRange(of: "<em>").map { script[$0.upperBound...] }
        deviceName = rest.flatMap { rest in rest.firstRange(of: "</em>").map { String(rest[..<$0.lowerBound]) } }
    }
}
