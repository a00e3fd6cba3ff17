import FoundationEssentials

/// A place in a JSON document. It reads values as real servers write them, and its errors give the path.
package struct JSONField {
    package let value: JSONValue
    package let path: String

    package init(_ value: JSONValue, path: String = "") {
        self.value = value
        self.path = path
    }

    /// An object's member. Nil for a member that is absent or null.
    package subscript(name: String) -> JSONField? {
        value[name].flatMap { $0.isNull ? nil : JSONField($0, path: childPath(name)) }
    }

    /// An object's members, in order and without those that are null.
    package var members: [(name: String, field: JSONField)] {
        (value.members ?? []).filter { !$0.value.isNull }.map { ($0, JSONField($1, path: childPath($0))) }
    }

    package func required(_ name: String) throws -> JSONField {
        guard let member = try object()[name] else {
            throw KeywayError(.invalidInput, "the member \(childPath(name)) is missing")
        }
        return member
    }

    /// A member that must be there, and be a string.
    package func text(_ name: String) throws -> String { try required(name).string() }

    package func object() throws -> JSONField {
        guard value.members != nil else { throw mismatch("a JSON object") }
        return self
    }

    package func elements() throws -> [JSONField] {
        guard let elements = value.array else { throw mismatch("an array") }
        return elements.enumerated().map { JSONField($1, path: "\(path)[\($0)]") }
    }

    package func string() throws -> String {
        guard let text = value.string else { throw mismatch("a string") }
        return text
    }

    package func int() throws -> Int {
        guard let number = value.lenientInt else { throw mismatch("a whole number") }
        return number
    }

    package func bool() throws -> Bool {
        guard let truth = value.lenientBool else { throw mismatch("true or false") }
        return truth
    }

    /// Base64 in either alphabet, PHP's `=?BINARY?B?…?=`, an array of numbers, or a serialised Buffer or typed array.
    package func bytes() throws -> Data {
        let decoded = value.string.map { Bytes(base64: Self.digits(in: $0)) } ?? Self.bytes(inNumbers: numbers)
        guard let decoded else {
            throw KeywayError(
                .malformedInput, "\(path) is neither base64 nor an array of bytes",
                remedy: "have the server encode it as base64url")
        }
        return decoded.data
    }

    /// Like ``bytes()``, but base64 must be canonical (RFC 4648, 3.5). Decoding drops the spare bits of the last digit, so
    /// the user ids `10` and `11` would be one account, and two prf inputs would give one secret.
    package func exactBytes() throws -> Data {
        let decoded = try bytes()
        guard let text = value.string else { return decoded }
        let digits = Self.digits(in: text).prefix { $0 != "=" }.map { $0 == "+" ? "-" : $0 == "/" ? "_" : $0 }
        guard String(digits) == decoded.base64URL else {
            throw KeywayError(
                .malformedInput,
                "\(path) is not canonical base64: decoding drops bits of its last digit, so other values would read "
                    + "the same",
                remedy:
                    "write \"\(decoded.base64URL)\" for the bytes that it decodes to; if it is text, encode it as "
                    + "base64url"
            )
        }
        return decoded
    }

    private var numbers: [JSONValue]? {
        if let elements = value.array ?? value["data"]?.array { return elements }
        // An empty object is what JSON.stringify makes of an ArrayBuffer, whose bytes are then lost.
        guard let members = value.dictionary, !members.isEmpty else { return nil }
        return (0..<members.count).map { members[String($0)] ?? .null }
    }

    private static func digits(in text: String) -> String {
        // Nearly all text has no wrapper and no line break, and reading it by character costs as much as a signature.
        if text.utf8.allSatisfy({ (0x20..<0x7F).contains($0) && $0 != UInt8(ascii: "?") }) { return text }
        let digits = text.hasPrefix("=?BINARY?B?") && text.hasSuffix("?=") ? text.dropFirst(11).dropLast(2) : text[...]
        return digits.filter { !$0.isNewline }
    }

    private static func bytes(inNumbers numbers: [JSONValue]?) -> Bytes? {
        guard let numbers else { return nil }
        let bytes = numbers.compactMap(\.int).filter { (-128...255).contains($0) }.map(UInt8.init(truncatingIfNeeded:))
        return bytes.count == numbers.count ? bytes : nil
    }

    package func childPath(_ name: String) -> String {
        let name = name.truncated(toBytes: 64)
        return path.isEmpty ? name : "\(path).\(name)"
    }

    private func mismatch(_ expected: String) -> KeywayError {
        KeywayError(.invalidInput, "\(path.isEmpty ? "the document" : path) is not \(expected)")
    }
}
