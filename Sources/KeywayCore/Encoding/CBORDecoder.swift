extension CBOR {
    /// Exactly one item, or nil. Text that a key cut in mid-character keeps its readable part.
    package init?(decoding bytes: Bytes) {
        var reader = ByteReader(bytes)
        guard let item = reader.cbor(), reader.remaining == 0 else { return nil }
        self = item
    }
}

extension ByteReader {
    /// The next item. Nil if it is cut short, nested past the limit, of indefinite length or repeats a map key.
    package mutating func cbor() -> CBOR? { item(depth: 0) }

    /// The encoding of each element, if the rest is exactly one array that ``cbor()`` would read.
    package mutating func cborElements() -> [Bytes]? {
        guard let head = byte(), head >> 5 == 4, let count = argument(after: head) else { return nil }
        var elements: [Bytes] = []
        for _ in 0..<count {
            let start = position
            guard item(depth: 1) != nil else { return nil }
            elements.append(bytes(since: start))
        }
        return remaining == 0 ? elements : nil
    }

    private mutating func item(depth: Int) -> CBOR? {
        let start = position
        guard depth <= Limit.nesting, let head = byte(), let argument = argument(after: head) else { return nil }
        let major = head >> 5
        // Every element takes a byte, so a longer count is a lie, caught before anything is allocated.
        if (2...5).contains(major), argument > UInt64(remaining) { return nil }
        switch (major, Int(exactly: argument)) {
        case (0, let value?): return .int(value)
        case (1, let value?): return .int(~value)
        case (2, let count?): return bytes(count).map(CBOR.bytes)
        case (3, let count?): return bytes(count).map { .text(Self.readableText($0)) }
        case (4, let count?): return array(count, depth: depth + 1)
        case (5, let count?): return map(count, depth: depth + 1)
        case (6, _): guard item(depth: depth + 1) != nil else { return nil }
        case (7, _) where head == 0xF4 || head == 0xF5: return .bool(head == 0xF5)
        case (7, _) where head == 0xF6: return .null
        default: break
        }
        return .other(bytes(since: start))
    }

    private mutating func argument(after head: UInt8) -> UInt64? {
        let short = head & 31
        guard short >= 24 else { return UInt64(short) }
        return short < 28 ? number(1 << Int(short - 24)) : nil
    }

    private mutating func array(_ count: Int, depth: Int) -> CBOR? {
        var elements: [CBOR] = []
        for _ in 0..<count {
            guard let element = item(depth: depth) else { return nil }
            elements.append(element)
        }
        return .array(elements)
    }

    private mutating func map(_ count: Int, depth: Int) -> CBOR? {
        var members = CBOR.Map()
        for _ in 0..<count {
            guard let key = item(depth: depth), let value = item(depth: depth),
                members.updateValue(value, forKey: key) == nil
            else { return nil }
        }
        return .map(members)
    }

    private static func readableText(_ bytes: Bytes) -> String {
        let text = String(decoding: bytes, as: UTF8.self)
        return text.utf8.elementsEqual(bytes) ? text : String(text.unicodeScalars.filter { $0 != "\u{FFFD}" })
    }
}
