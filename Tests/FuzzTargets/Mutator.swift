import KeywayCore

/// Changes an input in one place. JSON and CBOR mostly stay well formed, so that the change gets past the parser.
package struct Mutator {
    private static let numbers = [
        0, 1, -1, 2, 3, 4, 16, 32, 64, 255, 256, 1023, 1024, 65535, 65536, -7, -8, -257, 1 << 31, 1 << 32, .max, .min,
    ]
    private static let texts = [
        "", " ", "\0", "\r\n", "\u{1B}[2J", "\u{301}", "\u{FEFF}", "\u{212A}", "👩‍👩‍👧", "\"", "'", "\\", "/*", "//", "::",
        "..", "@", "%", "=", "(", "[", "{", "-1", "9223372036854775807", "xn--", String(repeating: "A", count: 1400),
    ]
    private static let oddNumbers = ["1e999", "-1e999", "1e-999", "1e19", "0.5", "-0", "18446744073709551616"]

    private var random: SeededRandom

    package init(seed: UInt64) { random = SeededRandom(state: seed) }

    package mutating func mutate(_ input: Bytes) -> Bytes {
        if chance(in: 8) { return raw(input) }
        if let json = try? JSONValue(parsing: input) { return mutate(json).encoded }
        return CBOR(decoding: input).map { mutate($0).encoded } ?? raw(input)
    }

    private mutating func mutate(_ value: JSONValue) -> JSONValue {
        if !chance(in: 8) {
            if let text = value.string { return JSONValue(mutate(text)) }
            if let elements = value.array { return JSONValue(edit(elements) { $0.mutate($1) }) }
            if let members = value.members {
                return JSONValue(storage: .object(edit(members) { ($1.name, $0.mutate($1.value)) }))
            }
        }
        let odd = JSONValue(storage: .number(literal: pick(Self.oddNumbers)))
        let (number, text) = (JSONValue(pick(Self.numbers)), JSONValue(pick(Self.texts)))
        return pick([.null, true, false, [], [:], [value], odd, number, number, text])
    }

    private mutating func mutate(_ value: CBOR) -> CBOR {
        if !chance(in: 8) {
            switch value {
            case .int: return .int(pick(Self.numbers))
            case .text(let text): return .text(mutate(text))
            case .bytes(let bytes): return .bytes(mutate(bytes))
            case .array(let elements): return .array(edit(elements) { $0.mutate($1) })
            case .map(let map):
                return .map(CBOR.Map(edit(map.inCanonicalOrder) { ($1.key, $0.mutate($1.value)) }) { $1 })
            default: break
            }
        }
        let (number, text) = (CBOR.int(pick(Self.numbers)), CBOR.text(pick(Self.texts)))
        return pick([.null, true, false, [], [:], [value], .bytes([]), .other([0xF9, 0x7E, 0]), number, text])
    }

    private mutating func mutate(_ text: String) -> String { String(decoding: mutate(Bytes(text.utf8)), as: UTF8.self) }

    /// Drops, repeats or changes one element.
    private mutating func edit<Element>(_ list: [Element], _ change: (inout Self, Element) -> Element) -> [Element] {
        guard !list.isEmpty else { return list }
        var list = list
        let index = below(list.count)
        switch below(10) {
        case 0: list.remove(at: index)
        case 1: list.insert(list[index], at: below(list.count))
        default: list[index] = change(&self, list[index])
        }
        return list
    }

    private mutating func raw(_ input: Bytes) -> Bytes {
        var bytes = input
        let index = below(bytes.count + 1)
        let end = min(index + 1 + below(16), bytes.count)
        switch below(6) {
        case 0: bytes.insert(contentsOf: pick(Self.texts).utf8, at: index)
        case 1: bytes.removeSubrange(index...)
        case 2: bytes.removeSubrange(index..<end)
        case 3: bytes.insert(contentsOf: input[index..<end], at: index)
        case _ where index == bytes.count: bytes.append(0)
        case 4: bytes[index] ^= 1 << UInt8(below(8))
        default: bytes[index] = pick([0, 1, 0x7F, 0x80, 0xFF])
        }
        return bytes
    }

    private mutating func below(_ limit: Int) -> Int { Int.random(in: 0..<limit, using: &random) }
    private mutating func chance(in odds: Int) -> Bool { below(odds) == 0 }
    private mutating func pick<Element>(_ choices: [Element]) -> Element { choices[below(choices.count)] }
}

/// SplitMix64.
private struct SeededRandom: RandomNumberGenerator {
    var state: UInt64

    mutating func next() -> UInt64 {
        state &+= 0x9E37_79B9_7F4A_7C15
        var mixed = (state ^ state >> 30) &* 0xBF58_476D_1CE4_E5B9
        mixed = (mixed ^ mixed >> 27) &* 0x94D0_49BB_1331_11EB
        return mixed ^ mixed >> 31
    }
}
