extension JSONValue {
    /// Reads a document, calling it `name` in errors. They give a position and never quote it: it may hold secrets.
    package init(parsing document: Bytes, name: String = "the input", limit: Int = Limit.documentBytes) throws {
        guard document.count <= limit else { throw Limit.tooLarge(name, limit: limit) }
        var parser = JSONParser(input: Bytes(try String(fileContents: document, name: name).utf8), name: name)
        self = try parser.document()
    }
}

/// RFC 8259. Foundation's decoder cannot serve: it forgets the order of members and the spelling of numbers, takes
/// the first of two members of one name where a browser takes the last, and has no adjustable depth limit.
private struct JSONParser {
    let input: Bytes
    let name: String
    var position = 0
    var valueCount = 0

    private var next: UInt8? { position < input.count ? input[position] : nil }

    mutating func document() throws -> JSONValue {
        skipSpace()
        guard next != nil else { throw KeywayError(.malformedInput, "\(name) is empty, where JSON was expected") }
        let value = try value(depth: 0)
        skipSpace()
        guard next == nil else { throw expected("the end") }
        return value
    }

    private mutating func value(depth: Int) throws -> JSONValue {
        valueCount += 1
        guard valueCount <= Limit.jsonValues else {
            throw KeywayError(
                .limitExceeded, "\(name) has more values than the limit of \(Limit.jsonValues)",
                remedy: "check that it is the right one")
        }
        skipSpace()
        switch next {
        case UInt8(ascii: "{"):
            var members: [JSONValue.Member] = []
            try items(until: "}", depth: depth) { parser in
                parser.skipSpace()
                let name = try parser.string()
                parser.skipSpace()
                guard parser.take(":") else { throw parser.expected("a colon") }
                members.append((name, try parser.value(depth: depth + 1)))
            }
            return JSONValue(storage: .object(members))
        case UInt8(ascii: "["):
            var elements: [JSONValue] = []
            try items(until: "]", depth: depth) { elements.append(try $0.value(depth: depth + 1)) }
            return JSONValue(elements)
        case UInt8(ascii: "\""): return JSONValue(try string())
        default:
            if take(word: "true") { return true }
            if take(word: "false") { return false }
            if take(word: "null") { return .null }
            return try number()
        }
    }

    private mutating func items(until close: Unicode.Scalar, depth: Int, item: (inout Self) throws -> Void) throws {
        guard depth < Limit.nesting else {
            throw KeywayError(.limitExceeded, "\(name) is nested deeper than the limit of \(Limit.nesting)")
        }
        position += 1
        skipSpace()
        if take(close) { return }
        repeat {
            try item(&self)
            skipSpace()
        } while take(",")
        guard take(close) else { throw expected("a comma or \(close)") }
    }

    private mutating func number() throws -> JSONValue {
        let start = position
        _ = take("-")
        guard take("0") || takeDigits() else { throw expected("a value") }
        if take("."), !takeDigits() { throw expected("a digit") }
        if take("e") || take("E") {
            _ = take("+") || take("-")
            guard takeDigits() else { throw expected("a digit") }
        }
        return JSONValue(storage: .number(literal: String(decoding: input[start..<position], as: UTF8.self)))
    }

    private mutating func string() throws -> String {
        guard take("\"") else { throw expected("a name in double quotes") }
        let head = plainRun()
        if take("\"") { return String(decoding: head, as: UTF8.self) }
        var text = Bytes(head)
        repeat {
            guard take("\\") else { throw expected("a closing quote") }
            if let byte = next.flatMap(Self.shortEscape) {
                text.append(byte)
                position += 1
            } else {
                // A run of such escapes is UTF-16, in which a lone surrogate becomes U+FFFD as in a browser.
                var units = [try escapedUnit()]
                while input[position...].starts(with: "\\u".utf8), take("\\") { units.append(try escapedUnit()) }
                text += String(decoding: units, as: UTF16.self).utf8
            }
            text += plainRun()
        } while !take("\"")
        return String(decoding: text, as: UTF8.self)
    }

    /// Takes the bytes of a string that stand for themselves.
    private mutating func plainRun() -> ArraySlice<UInt8> {
        let run = input[position...].prefix { $0 >= 0x20 && $0 != UInt8(ascii: "\"") && $0 != UInt8(ascii: "\\") }
        position = run.endIndex
        return run
    }

    private static func shortEscape(_ letter: UInt8) -> UInt8? {
        switch Unicode.Scalar(letter) {
        case "\"", "\\", "/": letter
        case "b": 8
        case "f": 12
        case "n": 10
        case "r": 13
        case "t": 9
        default: nil
        }
    }

    private mutating func escapedUnit() throws -> UInt16 {
        guard take("u"), let unit = Bytes(hex: String(decoding: input[position...].prefix(4), as: UTF8.self)),
            unit.count == 2
        else { throw expected("an escape such as \\n or \\u00e9") }
        position += 4
        return UInt16(unit[0]) << 8 | UInt16(unit[1])
    }

    private mutating func take(_ character: Unicode.Scalar) -> Bool {
        guard next == UInt8(ascii: character) else { return false }
        position += 1
        return true
    }

    private mutating func take(word: String) -> Bool {
        guard input[position...].starts(with: word.utf8) else { return false }
        position += word.utf8.count
        return true
    }

    private mutating func takeDigits() -> Bool {
        let start = position
        while let byte = next, byte >= 0x30, byte <= 0x39 { position += 1 }
        return position > start
    }

    private mutating func skipSpace() {
        while let byte = next, byte == 0x20 || byte == 0x0A || byte == 0x0D || byte == 0x09 { position += 1 }
    }

    private func expected(_ what: String) -> KeywayError {
        let before = input[..<position]
        let lineStart = before.lastIndex(of: 0x0A).map { $0 + 1 } ?? 0
        let column = String(decoding: before[lineStart...], as: UTF8.self).unicodeScalars.count + 1
        let place = next == nil ? "but it ends early" : "at line \(before.count { $0 == 0x0A } + 1), column \(column)"
        let isMarkup = input.first { $0 > 0x20 } == UInt8(ascii: "<")
        return KeywayError(
            .malformedInput, "\(name) is not JSON: expected \(what) \(place)",
            remedy: isMarkup ? "it looks like a web page; check the address that it came from" : nil)
    }
}
