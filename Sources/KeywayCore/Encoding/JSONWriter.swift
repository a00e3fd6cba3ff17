import FoundationEssentials

extension JSONValue: CustomStringConvertible {
    /// The value as compact UTF-8 JSON.
    public func json() -> Data { encoded.data }

    /// The value as compact JSON.
    public var description: String { String(decoding: encoded, as: UTF8.self) }

    package var encoded: Bytes {
        var output = Bytes()
        write(to: &output)
        return output
    }

    private func write(to output: inout Bytes) {
        switch storage {
        case .null: output += "null".utf8
        case .bool(let value): output += String(value).utf8
        case .number(let literal): output += literal.utf8
        case .string(let text): Self.write(text, to: &output)
        case .array(let elements):
            output.append(UInt8(ascii: "["))
            for (index, element) in elements.enumerated() {
                if index > 0 { output.append(UInt8(ascii: ",")) }
                element.write(to: &output)
            }
            output.append(UInt8(ascii: "]"))
        case .object(let members):
            output.append(UInt8(ascii: "{"))
            for (index, member) in members.enumerated() {
                if index > 0 { output.append(UInt8(ascii: ",")) }
                Self.write(member.name, to: &output)
                output.append(UInt8(ascii: ":"))
                member.value.write(to: &output)
            }
            output.append(UInt8(ascii: "}"))
        }
    }

    /// Escapes as WebAuthn's CCDToString does, and the C1 controls too, since JSON output may reach a terminal.
    private static func write(_ text: String, to output: inout Bytes) {
        output.append(UInt8(ascii: "\""))
        defer { output.append(UInt8(ascii: "\"")) }
        if text.utf8.allSatisfy({ (0x20..<0x7F).contains($0) && $0 != 0x22 && $0 != 0x5C }) {
            output += text.utf8
            return
        }
        for scalar in text.unicodeScalars {
            switch scalar.value {
            case 0x22, 0x5C: output += [UInt8(ascii: "\\"), UInt8(scalar.value)]
            case ..<0x20, 0x7F...0x9F: output += "\\u00\([UInt8(scalar.value)].hex)".utf8
            case ..<0x7F: output.append(UInt8(scalar.value))
            default: output += scalar.utf8
            }
        }
    }
}
