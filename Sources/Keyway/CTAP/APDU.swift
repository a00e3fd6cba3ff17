/// An ISO 7816-4 command, which carries U2F everywhere and CTAP2 over NFC.
package struct APDU: Sendable, Equatable {
    package static let fidoApplet: Bytes = [0xA0, 0x00, 0x00, 0x06, 0x47, 0x2F, 0x00, 0x01]
    /// The class bit that says another piece follows.
    package static let chainingBit: UInt8 = 0x10

    package var cla: UInt8
    package var ins: UInt8
    package var p1: UInt8
    package var p2: UInt8
    package var data: Bytes
    /// The most bytes that the reply may hold (Le), if stated.
    package var expectedLength: Int?

    package init(cla: UInt8, ins: UInt8, p1: UInt8 = 0, p2: UInt8 = 0, data: Bytes = [], expectedLength: Int? = 256) {
        (self.cla, self.ins, self.p1, self.p2) = (cla, ins, p1, p2)
        self.data = data
        self.expectedLength = expectedLength
    }

    /// Reads the short and the extended form. Nil if the lengths do not add up.
    package init?(decoding bytes: Bytes) {
        guard bytes.count >= 4 else { return nil }
        self.init(cla: bytes[0], ins: bytes[1], p1: bytes[2], p2: bytes[3], expectedLength: nil)
        let isExtended = bytes.count >= 7 && bytes[4] == 0
        let width = isExtended ? 2 : 1
        var reader = ByteReader(Bytes(bytes.dropFirst(isExtended ? 5 : 4)))
        func length() -> Int? { reader.bytes(width)?.reduce(0) { $0 << 8 | Int($1) } }
        if reader.rest.count > width {
            guard let count = length(), let body = reader.bytes(count) else { return nil }
            data = body
        }
        expectedLength = length().map { $0 == 0 ? 1 << (8 * width) : $0 }
        guard reader.rest.isEmpty else { return nil }
    }

    /// The extended form that U2F uses over USB, with Lc even when it is zero, as U2F clients send it.
    package var extended: Bytes {
        var bytes: Bytes = [cla, ins, p1, p2, 0]
        bytes += Bytes(bigEndian: UInt16(clamping: data.count))
        return bytes + data + [0, 0]
    }

    /// Short commands, which every reader carries. Only the last has Le: some readers refuse it in mid-chain.
    package var chained: [Bytes] {
        let pieces = data.isEmpty ? [[]] : data.chunks(of: 240)
        return pieces.enumerated().map { index, piece in
            let isLast = index == pieces.count - 1
            var bytes: Bytes = [isLast ? cla : cla | Self.chainingBit, ins, p1, p2]
            if !piece.isEmpty { bytes += [UInt8(piece.count)] + piece }
            if isLast, let expectedLength { bytes.append(UInt8(exactly: expectedLength) ?? 0) }
            return bytes
        }
    }

    /// Data and then a status word.
    package struct Response: Sendable, Equatable {
        package var data: Bytes
        package var status: UInt16

        package init(_ data: Bytes = [], status: UInt16 = StatusWord.ok) {
            self.data = data
            self.status = status
        }

        package init?(decoding bytes: Bytes) {
            guard bytes.count >= 2 else { return nil }
            self.init(bytes.dropLast(2), status: bytes.suffix(2).reduce(0) { $0 << 8 | UInt16($1) })
        }

        package var encoded: Bytes { data + Bytes(bigEndian: status) }
    }
}

package enum StatusWord {
    package static let ok: UInt16 = 0x9000
    /// CTAP2 over NFC: still working; ask again.
    package static let keepAlive: UInt16 = 0x9100
    package static let wrongLength: UInt16 = 0x6700
    /// U2F: a touch is needed, or, to a check, the key handle is this key's.
    package static let conditionsNotSatisfied: UInt16 = 0x6985
    package static let wrongData: UInt16 = 0x6A80
    package static let fileNotFound: UInt16 = 0x6A82
    package static let wrongParameters: UInt16 = 0x6A86
    package static let unknownInstruction: UInt16 = 0x6D00
    package static let unknownClass: UInt16 = 0x6E00
}
