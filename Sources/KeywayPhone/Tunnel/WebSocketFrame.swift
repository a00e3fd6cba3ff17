/// One frame of RFC 6455, as a client reads and writes it.
struct WebSocketFrame {
    enum Opcode: UInt8 {
        case continuation, text, binary
        case close = 8
        case ping, pong
    }

    static let messageLimit = 1 << 20

    let opcode: Opcode
    let payload: Bytes
    var isFinal = true

    /// The frame's bytes, with the payload masked as a client's must be. `mask` is four fresh random bytes.
    func encoded(mask: Bytes) -> Bytes {
        var frame: Bytes = [(isFinal ? 0x80 : 0) | opcode.rawValue]
        switch payload.count {
        case ..<126: frame += [0x80 | UInt8(payload.count)]
        case ...0xFFFF: frame += [0xFE] + Bytes(bigEndian: UInt16(payload.count))
        default: frame += [0xFF] + Bytes(bigEndian: UInt64(payload.count))
        }
        return frame + mask + payload.enumerated().map { $1 ^ mask[$0 & 3] }
    }

    /// Removes the first frame from `buffer`; nil until all of it is there. Throws as soon as its header shows that it
    /// is too long.
    static func take(from buffer: inout Bytes) throws -> WebSocketFrame? {
        var reader = ByteReader(buffer)
        guard let first = reader.byte(), let second = reader.byte() else { return nil }
        let (isFinal, isControl, isMasked) = (first & 0x80 != 0, first & 0x08 != 0, second & 0x80 != 0)
        guard let opcode = Opcode(rawValue: first & 0x7F), !isMasked, !isControl || isFinal && second < 126 else {
            throw KeywayError.tunnelFault("sent a malformed WebSocket frame")
        }
        let length: UInt64? =
            switch second {
            case 126: reader.bigEndian(UInt16.self).map(UInt64.init)
            case 127: reader.bigEndian(UInt64.self)
            default: UInt64(second)
            }
        guard let length else { return nil }
        guard length <= messageLimit else { throw tooLarge }
        guard let payload = reader.bytes(Int(length)) else { return nil }
        buffer = Bytes(reader.rest)
        return WebSocketFrame(opcode: opcode, payload: payload, isFinal: isFinal)
    }

    static let tooLarge = KeywayError.tunnelFault("sent a message larger than the limit of \(messageLimit >> 20) MiB")
}
