/// Reads a JavaScript literal as JSON, without running anything.
///
/// A call stands for its first argument, so `new Int8Array([1, -2]).buffer` is `[1, -2]`. Any other expression is null.
struct ScriptLiteral {
    private var rest: ArraySlice<UInt8>

    /// The literal at the start of `source`; nil if it is cut short or nested too deep.
    static func read(_ source: some Collection<UInt8>) -> JSONValue? {
        var reader = ScriptLiteral(rest: ArraySlice(source))
        return reader.value(depth: 0)
    }

    private mutating func value(depth: Int) -> JSONValue? {
        skipBlanks()
        guard depth < Limit.nesting, let first = rest.first else { return nil }
        if take("{") { return object(depth: depth + 1) }
        if take("[") { return array(depth: depth + 1) }
        if first.isAmong("\"'") { return string().map { JSONValue($0) } }
        let word = take { !$0.isAmong("(),;]}/\n") }
        guard take("(") else { return word.isEmpty ? nil : (try? JSONValue(parsing: Bytes(word))) ?? .null }
        let argument = rest.first == UInt8(ascii: ")") ? .null : value(depth: depth + 1)
        var open = 1
        while open > 0, let byte = rest.popFirst() { open += byte.isAmong("(") ? 1 : byte.isAmong(")") ? -1 : 0 }
        _ = take { $0.isWordCharacter || $0.isAmong(".") }
        return argument
    }

    private mutating func array(depth: Int) -> JSONValue? {
        var elements: [JSONValue] = []
        while !closes(with: "]") {
            guard let element = value(depth: depth) else { return nil }
            elements.append(element)
        }
        return JSONValue(elements)
    }

    private mutating func object(depth: Int) -> JSONValue? {
        var members: [JSONValue.Member] = []
        while !closes(with: "}") {
            let isBare = rest.first?.isWordCharacter == true
            let key = isBare ? String(decoding: take(while: \.isWordCharacter), as: UTF8.self) : string()
            skipBlanks()
            guard let key, take(":") else { return nil }
            skipBlanks()
            let isPasted = isBare && (key == "name" || key == "displayName") && take("\"")
            guard let member = isPasted ? pastedName() : value(depth: depth) else { return nil }
            members.append((key, member))
        }
        return JSONValue(storage: .object(members))
    }

    private mutating func string() -> String? {
        guard let quote = rest.popFirst(), quote.isAmong("\"'") else { return nil }
        var text = Bytes()
        while let byte = rest.popFirst() {
            guard byte != quote else {
                return (try? JSONValue(parsing: [0x22] + text + [0x22]))?.string
                    ?? String(decoding: text, as: UTF8.self)
            }
            text.append(byte)
            if byte.isAmong("\\"), let escaped = rest.popFirst() { text.append(escaped) }
        }
        return nil
    }

    /// Reads a user's or a site's name. The server does not escape quotes in it, so it ends only at a quote that is
    /// followed by the next member or by the end of the object.
    private mutating func pastedName() -> JSONValue? {
        let start = rest.startIndex
        let whole = rest
        while let byte = rest.popFirst() {
            guard byte.isAmong("\"") else { continue }
            var ahead = ScriptLiteral(rest: rest.prefix(256))
            let isLast = ahead.closes(with: "}")
            if isLast || (!ahead.take(while: \.isWordCharacter).isEmpty && ahead.take(":") && rest.first == 0x2C) {
                return JSONValue(String(decoding: whole[start..<rest.startIndex - 1], as: UTF8.self))
            }
        }
        return nil
    }

    /// Skips blanks and commas, then takes `bracket` if it comes next. The server's templates leave stray commas.
    private mutating func closes(with bracket: Unicode.Scalar) -> Bool {
        repeat { skipBlanks() } while take(",")
        return take(bracket)
    }

    private mutating func skipBlanks() {
        while true {
            _ = take { $0 <= 0x20 }
            if rest.starts(with: "//".utf8) {
                _ = take { $0 != 0x0A }
            } else if rest.starts(with: "/*".utf8) {
                rest = rest[(rest.firstRange(of: "*/".utf8)?.upperBound ?? rest.endIndex)...]
            } else {
                return
            }
        }
    }

    private mutating func take(_ character: Unicode.Scalar) -> Bool {
        guard rest.first == UInt8(ascii: character) else { return false }
        rest.removeFirst()
        return true
    }

    private mutating func take(while isWanted: (UInt8) -> Bool) -> ArraySlice<UInt8> {
        let taken = rest.prefix(while: isWanted)
        rest = rest[taken.endIndex...]
        return taken
    }
}

extension UInt8 {
    fileprivate func isAmong(_ characters: String) -> Bool { characters.utf8.contains(self) }

    fileprivate var isWordCharacter: Bool { (0x61...0x7A).contains(self | 0x20) || isAmong("0123456789_$") }
}
