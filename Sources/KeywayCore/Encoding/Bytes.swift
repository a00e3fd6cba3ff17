import FoundationEssentials

package typealias Bytes = [UInt8]

extension Array where Element == UInt8 {
    package init(bigEndian value: some FixedWidthInteger) {
        self = Swift.withUnsafeBytes(of: value.bigEndian) { Bytes($0) }
    }

    package init(littleEndian value: some FixedWidthInteger) {
        self = Swift.withUnsafeBytes(of: value.littleEndian) { Bytes($0) }
    }

    package init(zeros count: Int) { self.init(repeating: 0, count: Swift.max(count, 0)) }

    package init?(hex: String) {
        let digits = hex.utf8.compactMap { Character(Unicode.Scalar($0)).hexDigitValue }
        guard digits.count == hex.utf8.count, digits.count.isMultiple(of: 2) else { return nil }
        self = stride(from: 0, to: digits.count, by: 2).map { UInt8(digits[$0] << 4 | digits[$0 + 1]) }
    }

    /// Reads either base64 alphabet, padded or not.
    package init?(base64 text: String) {
        let (dash, underscore) = (UInt8(ascii: "-"), UInt8(ascii: "_"))
        let standard = text.utf8.map { $0 == dash ? UInt8(ascii: "+") : $0 == underscore ? UInt8(ascii: "/") : $0 }
        let digits = standard.prefix { $0 != UInt8(ascii: "=") }
        let padding = standard[digits.endIndex...]
        guard digits.count % 4 != 1, "==".utf8.starts(with: padding),
            let data = Data(base64Encoded: Data(digits + repeatElement(UInt8(ascii: "="), count: -digits.count & 3)))
        else { return nil }
        self.init(data)
    }

    package var data: Data { Data(self) }

    package func chunks(of size: Int) -> [Bytes] {
        stride(from: 0, to: count, by: size).map { Bytes(self[$0..<Swift.min($0 + size, count)]) }
    }
}

extension Sequence<UInt8> {
    package var hex: String {
        let digits = Bytes("0123456789abcdef".utf8)
        return String(decoding: flatMap { [digits[Int($0 >> 4)], digits[Int($0 & 15)]] }, as: UTF8.self)
    }

    /// Standard base64, padded.
    package var base64: String { Data(self).base64EncodedString() }

    /// The URL-safe alphabet without padding, as WebAuthn and JOSE write it.
    package var base64URL: String {
        Data(self).base64EncodedString(options: [.base64URLAlphabet, .omitPaddingCharacter])
    }
}

extension Data {
    package var octets: Bytes { Bytes(self) }
}

/// Reads fields off the front of some bytes. A read past the end gives nil.
package struct ByteReader {
    private let all: Bytes
    /// How many bytes have been read.
    private(set) var position = 0

    package init(_ bytes: Bytes) { all = bytes }

    package var rest: ArraySlice<UInt8> { all[position...] }
    var remaining: Int { all.count - position }

    package mutating func byte() -> UInt8? {
        guard remaining > 0 else { return nil }
        defer { position += 1 }
        return all[position]
    }

    package mutating func bytes(_ count: Int) -> Bytes? {
        guard count >= 0, count <= remaining else { return nil }
        defer { position += count }
        return Bytes(all[position..<position + count])
    }

    package mutating func bigEndian<Value: FixedWidthInteger & UnsignedInteger>(_: Value.Type) -> Value? {
        number(Value.bitWidth / 8).map(Value.init(truncatingIfNeeded:))
    }

    /// A big-endian number of `count` bytes, which is eight at most.
    mutating func number(_ count: Int) -> UInt64? { bytes(count)?.reduce(0) { $0 << 8 | UInt64($1) } }

    /// What has been read since the position was `start`.
    func bytes(since start: Int) -> Bytes { Bytes(all[start..<position]) }
}
