import Glibc

/// One end of a connection between a desk and another host. A message is a JSON object after its length in four bytes,
/// big-endian. docs/remote.md describes the protocol.
struct MessageSocket: Sendable {
    static let version = 1
    /// Twice the limit on options, which leaves room for the rest of a request.
    static let messageLimit = 2 << 20

    /// The other side has closed the connection.
    struct Closed: Error {}

    let socket: Descriptor

    static func frame(_ message: JSONValue) -> Bytes {
        let body = message.json().octets
        return Bytes(bigEndian: UInt32(clamping: body.count)) + body
    }

    /// Reads one message with `read`, which gives exactly as many bytes as it is asked for.
    static func message(from read: (Int) throws -> Bytes) throws -> JSONValue {
        let length = try read(4).reduce(0) { $0 << 8 | Int($1) }
        guard length <= messageLimit else { throw Limit.tooLarge("the message", limit: messageLimit) }
        return try JSONValue(parsing: read(length), name: "the message", limit: messageLimit)
    }

    func receive(waiter: Waiter) throws -> JSONValue {
        try Self.message { count in
            var bytes = Bytes()
            while bytes.count < count {
                do {
                    let piece = try socket.read(upTo: min(count - bytes.count, 16384), waiter: waiter)
                    guard !piece.isEmpty else { throw Closed() }
                    bytes += piece
                } catch is Errno {
                    throw Closed()
                }
            }
            return bytes
        }
    }

    func send(_ message: JSONValue, waiter: Waiter) throws {
        do { try socket.write(Self.frame(message), waiter: waiter) } catch is Errno { throw Closed() }
    }

    /// Sends a short message without waiting. If the other side has stopped reading, the connection is ended.
    func post(_ message: JSONValue) {
        do { try send(message, waiter: Waiter(deadline: .now)) } catch { close() }
    }

    /// Ends the connection for both sides, and wakes any thread that waits on it.
    func close() { shutdown(socket.raw, Int32(SHUT_RDWR)) }
}
