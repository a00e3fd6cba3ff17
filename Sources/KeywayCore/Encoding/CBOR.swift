/// The part of CBOR (RFC 8949) that CTAP uses. It is written in CTAP's canonical form and read in any order.
package enum CBOR: Sendable, Hashable {
    package typealias Map = [CBOR: CBOR]

    case int(Int)
    case bytes(Bytes)
    case text(String)
    case array([CBOR])
    case map(Map)
    case bool(Bool)
    case null
    /// A float, a tagged item or an integer too large for `Int`, kept as it was encoded.
    case other(Bytes)

    /// A map without the members that are nil.
    package static func compact(_ members: KeyValuePairs<CBOR, CBOR?>) -> CBOR {
        .map(Map(members.compactMap { key, value in value.map { (key, $0) } }) { $1 })
    }

    package var int: Int? { if case .int(let value) = self { value } else { nil } }
    package var bytes: Bytes? { if case .bytes(let value) = self { value } else { nil } }
    package var text: String? { if case .text(let value) = self { value } else { nil } }
    package var array: [CBOR]? { if case .array(let value) = self { value } else { nil } }
    package var map: Map? { if case .map(let value) = self { value } else { nil } }
    package var bool: Bool? { if case .bool(let value) = self { value } else { nil } }

    /// A map's member. Setting one on another kind of value does nothing.
    package subscript(key: CBOR) -> CBOR? {
        get { map?[key] }
        set {
            guard var members = map else { return }
            members[key] = newValue
            self = .map(members)
        }
    }

    package var encoded: Bytes {
        var output = Bytes()
        write(to: &output)
        return output
    }

    private func write(to output: inout Bytes) {
        switch self {
        case .int(let value): Self.writeHead(value < 0 ? 1 : 0, value < 0 ? ~value : value, to: &output)
        case .bytes(let value):
            Self.writeHead(2, value.count, to: &output)
            output += value
        case .text(let value):
            Self.writeHead(3, value.utf8.count, to: &output)
            output += value.utf8
        case .array(let elements):
            Self.writeHead(4, elements.count, to: &output)
            for element in elements { element.write(to: &output) }
        case .map(let map):
            Self.writeHead(5, map.count, to: &output)
            for member in map.inCanonicalOrder {
                member.key.write(to: &output)
                member.value.write(to: &output)
            }
        case .bool(let value): output.append(value ? 0xF5 : 0xF4)
        case .null: output.append(0xF6)
        case .other(let encoding): output += encoding
        }
    }

    private static func writeHead(_ major: UInt8, _ argument: Int, to output: inout Bytes) {
        guard argument >= 24 else { return output.append(major << 5 | UInt8(argument)) }
        let sizeClass: UInt8 = argument <= 0xFF ? 0 : argument <= 0xFFFF ? 1 : argument <= 0xFFFF_FFFF ? 2 : 3
        output.append(major << 5 | (24 + sizeClass))
        for index in (0..<1 << Int(sizeClass)).reversed() {
            output.append(UInt8(truncatingIfNeeded: argument >> (8 * index)))
        }
    }
}

extension CBOR.Map {
    /// CTAP orders keys by major type, length and then value, which is the order of their encodings.
    package var inCanonicalOrder: [Element] {
        map { ($0.key.encoded, $0) }.sorted { $0.0.lexicographicallyPrecedes($1.0) }.map(\.1)
    }
}

extension CBOR: ExpressibleByIntegerLiteral, ExpressibleByStringLiteral, ExpressibleByBooleanLiteral,
    ExpressibleByArrayLiteral, ExpressibleByDictionaryLiteral
{
    package init(integerLiteral value: Int) { self = .int(value) }
    package init(stringLiteral value: String) { self = .text(value) }
    package init(booleanLiteral value: Bool) { self = .bool(value) }
    package init(arrayLiteral elements: CBOR...) { self = .array(elements) }
    package init(dictionaryLiteral members: (CBOR, CBOR)...) { self = .map(Map(members) { $1 }) }
}
