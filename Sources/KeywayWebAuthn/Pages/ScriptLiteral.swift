/// Reads a JavaScript literal as JSON, without running anything.
///
/// A call that makes bytes stands for its first argument, so `new Int8Array([1, -2]).buffer` is `[1, -2]`.
package struct ScriptLiteral {
    /// What any other expression is read as.
    static let computed: JSONValue = "\0computed"

    var rest: ArraySlice<UInt8>
    /// Ping's AM pastes names into its scripts unescaped. Its reader takes a computed value as null, and text as text.
    var isFromPing = false

    /// The literal at the start of a piece of AM's script; nil if it is cut short or nested too deep.
    package static func read(_ source: some Collection<UInt8>) -> JSONValue? {
        var reader = ScriptLiteral(rest: ArraySlice(source), isFromPing: true)
        return reader.value(depth: 0)
    }

    mutating func value(depth: Int) -> JSONValue? {
        guard depth < Limit.nesting, let first = peek() else { return nil }
        if take("{") { return object(depth: depth + 1) }
        if take("[") { return array(depth: depth + 1) }
        if first.isQuote {
            guard let text = string(), peek() != UInt8(ascii: "+") else { return nil }
            // React's server components write undefined so.
            guard first.isAmong("`"), take("{") else { return text == "$undefined" ? .null : JSONValue(text) }
            _ = take { $0 != first }
            return take("`") ? unknown : nil
        }
        let word = String(decoding: take { !$0.isAmong("(),;]}/\n") }, as: UTF8.self).trimmed
        if take("(") { return call(of: word.lowercased(), depth: depth + 1) }
        if let number = Double(word) { return Int(word).map { JSONValue($0) } ?? JSONValue(number) }
        switch word {
        case "": return nil
        case "true", "!0": return true
        case "false", "!1": return false
        // With no rp id, the origin's host is taken.
        case "null", "undefined", "void 0", "location.hostname", "window.location.hostname": return .null
        default: return unknown
        }
    }

    private var unknown: JSONValue { isFromPing ? .null : Self.computed }

    private mutating func call(of function: String, depth: Int) -> JSONValue? {
        if !isFromPing, function == "new textencoder", rest.starts(with: ").encode(".utf8) {
            rest.removeFirst(").encode(".count)
            return call(of: "buffer.from", depth: depth)
        }
        let isGivenText = peek()?.isQuote == true
        guard let argument = rest.first == UInt8(ascii: ")") ? unknown : value(depth: depth) else { return nil }
        // An encoding is named by the function or by its next argument.
        let words = function + String(decoding: rest.prefix(16).prefix { !$0.isAmong(")") }, as: UTF8.self)
        var open = 1
        while open > 0, let byte = rest.popFirst() { open += byte.isAmong("(") ? 1 : byte.isAmong(")") ? -1 : 0 }
        let member = take { $0.isWordCharacter || $0.isAmong(".") }
        guard member.isEmpty || member.elementsEqual(".buffer".utf8),
            !["hex", "encode"].contains(where: words.mentions)
        else { return unknown }
        let text = isGivenText && !isFromPing && argument != unknown ? argument.string : nil
        if function == "json.parse", let text { return (try? JSONValue(parsing: Bytes(text.utf8))) ?? unknown }
        guard ["array", "buf", "byte", "64", "atob", "decode"].contains(where: function.mentions),
            argument.double == nil
        else { return unknown }
        guard let text, !words.mentions("64") else { return argument }
        // `Uint8Array.from("text", c => c.charCodeAt(0))` and `Buffer.from("text")` do not decode.
        if function.hasSuffix("array.from") { return JSONValue(text.utf16.map { JSONValue($0 & 0xFF) }) }
        if function.hasSuffix("buffer.from") { return JSONValue(text.utf8.map { JSONValue($0) }) }
        // Some functions with a name such as `stringToBuffer` decode, and some do not.
        return ["str", "text", "utf", "uri"].contains(where: function.mentions) ? unknown : argument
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
            let key = isBare ? word() : string()
            skipBlanks()
            guard let key, take(":") else { return nil }
            skipBlanks()
            let isPasted = isFromPing && isBare && (key == "name" || key == "displayName") && take("\"")
            guard let member = isPasted ? pastedName() : value(depth: depth) else { return nil }
            members.append((key, member))
        }
        return JSONValue(storage: .object(members))
    }

    /// The string that starts here; nil if it does not end, or runs past its line.
    private mutating func string() -> String? { rest.popFirst().flatMap { $0.isQuote ? text(upTo: $0) : nil } }

    /// The rest of a string. That of a template also ends at a substitution, whose brace is then next.
    mutating func text(upTo quote: UInt8) -> String? {
        var text = Bytes()
        let stop = UInt8(ascii: quote.isAmong("`") ? "$" : "\n")
        while true {
            text += take { $0 != quote && $0 != UInt8(ascii: "\\") && $0 != stop }
            if take("$") {
                if rest.first == UInt8(ascii: "{") { return String(decoding: text, as: UTF8.self) }
                text.append(stop)
            } else if rest.first != UInt8(ascii: "\\") {
                return rest.popFirst() == quote ? String(decoding: text, as: UTF8.self) : nil
            }
            // A run of escapes is UTF-16.
            var units: [UInt16] = []
            while take("\\") { if let unit = escapedUnit() { units.append(unit) } }
            text += String(decoding: units, as: UTF16.self).utf8
        }
    }

    /// What follows a backslash. Nil for a line end, which is dropped, and for a character outside ASCII, which stays.
    private mutating func escapedUnit() -> UInt16? {
        guard let letter = rest.first, letter < 0x80 else { return nil }
        rest.removeFirst()
        guard letter.isAmong("ux") else {
            let control = zip("bfnrt".utf8, "\u{8}\u{C}\n\r\t".utf16).first { $0.0 == letter }?.1
            return letter == 0x0A ? nil : control ?? UInt16(letter)
        }
        let digits = rest.prefix(letter.isAmong("u") ? 4 : 2)
        guard let unit = UInt16(String(decoding: digits, as: UTF8.self), radix: 16) else { return 0xFFFD }
        rest.removeFirst(digits.count)
        return unit
    }

    mutating func word() -> String { String(decoding: take(while: \.isWordCharacter), as: UTF8.self) }

    /// Skips the rest of a regular expression, in which quotes and braces mean nothing.
    mutating func skipPattern() {
        var isInClass = false
        while let byte = rest.popFirst(), byte != 0x0A, isInClass || !byte.isAmong("/") {
            if byte.isAmong("\\") { rest = rest.dropFirst() }
            if byte.isAmong("[]") { isInClass = byte.isAmong("[") }
        }
    }

    /// Skips blanks and comments, and returns the next byte.
    mutating func peek() -> UInt8? {
        skipBlanks()
        return rest.first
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
            guard rest.first == UInt8(ascii: "/") || rest.first == UInt8(ascii: "<") else { return }
            if rest.starts(with: "//".utf8) || rest.starts(with: "<!--".utf8) {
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

extension JSONValue {
    /// Whether only running a script would give this value, or a part of it.
    var isComputed: Bool {
        self == ScriptLiteral.computed || (array ?? members?.map(\.value) ?? []).contains(where: \.isComputed)
    }
}

extension UInt8 {
    func isAmong(_ characters: StaticString) -> Bool { characters.withUTF8Buffer { $0.contains(self) } }

    var isQuote: Bool { isAmong("\"'`") }

    var isWordCharacter: Bool { (0x61...0x7A).contains(self | 0x20) || (0x30...0x39).contains(self) || isAmong("_$") }
}
