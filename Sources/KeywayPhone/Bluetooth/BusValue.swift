/// A D-Bus value, as far as BlueZ's messages need. Variants are unwrapped.
enum BusValue: Equatable {
    /// A string or an object path.
    case text(String)
    case bool(Bool)
    case byte(UInt8)
    case list([BusValue])
    /// A dictionary, without any entries whose key is not text.
    case dictionary([String: BusValue])
    case other

    var text: String? { if case .text(let value) = self { value } else { nil } }
    var list: [BusValue] { if case .list(let value) = self { value } else { [] } }
    var entries: [String: BusValue] { if case .dictionary(let value) = self { value } else { [:] } }
    var bytes: Bytes { list.compactMap { if case .byte(let value) = $0 { value } else { nil } } }

    subscript(key: String) -> BusValue? { entries[key] }
    subscript(index: Int) -> BusValue? { list.dropFirst(index).first }
}

/// D-Bus's type codes, as sd-bus takes them.
private enum Code {
    static let (array, entry, structure, variant) = (code("a"), code("e"), code("r"), code("v"))
    static let (string, path, bool, byte) = (code("s"), code("o"), code("b"), code("y"))

    private static func code(_ letter: Unicode.Scalar) -> CChar { CChar(UInt8(ascii: letter)) }
}

extension SDBus {
    /// Reads the remaining values of the message, or of the container that is being read. D-Bus limits size and
    /// nesting.
    func values(in message: Handle) throws -> [BusValue] {
        var values: [BusValue] = []
        var (code, contents): (CChar, Text) = (0, nil)
        while try Self.check(peek(message, &code, &contents)) > 0 {
            guard [Code.array, Code.entry, Code.structure, Code.variant].contains(code) else {
                values.append(try basicValue(code, in: message))
                continue
            }
            let isDictionary = code == Code.array && contents.map(String.init(cString:))?.first == "{"
            try Self.check(enterContainer(message, code, contents))
            let inner = try self.values(in: message)
            try Self.check(exitContainer(message))
            if isDictionary {
                let pairs = inner.compactMap { entry in entry[0]?.text.map { ($0, entry[1] ?? .other) } }
                values.append(.dictionary(Dictionary(pairs) { $1 }))
            } else {
                values += code == Code.variant ? inner : [.list(inner)]
            }
        }
        return values
    }

    /// Appends text, a boolean, or a dictionary of those as `a{sv}`.
    func write(_ value: BusValue, to message: Handle) throws {
        func container(_ code: CChar, _ contents: String, _ fill: () throws -> Void) throws {
            try Self.check(openContainer(message, code, contents))
            try fill()
            try Self.check(closeContainer(message))
        }
        switch value {
        case .text(let text): try Self.check(append(message, Code.string, text))
        case .bool(let flag): try Self.check(append(message, Code.bool, [Int32(flag ? 1 : 0)]))
        case .dictionary(let entries):
            try container(Code.array, "{sv}") {
                for (key, value) in entries {
                    try container(Code.entry, "sv") {
                        try write(.text(key), to: message)
                        try container(Code.variant, value.text == nil ? "b" : "s") { try write(value, to: message) }
                    }
                }
            }
        case .byte, .list, .other: throw KeywayError(.system, "cannot write this kind of D-Bus value")
        }
    }

    private func basicValue(_ code: CChar, in message: Handle) throws -> BusValue {
        // No basic value takes more than eight bytes; a string comes as a pointer.
        var storage: UInt64 = 0
        try Self.check(read(message, code, &storage))
        return withUnsafeBytes(of: storage) { raw in
            switch code {
            case Code.string, Code.path: raw.load(as: Text.self).map { .text(String(cString: $0)) } ?? .other
            case Code.bool: .bool(raw.load(as: Int32.self) != 0)
            case Code.byte: .byte(raw[0])
            default: .other
            }
        }
    }
}
