import KeywayHTTP

/// An open WebSocket that carries binary messages. Debian's libcurl is built without its own.
final class WebSocket: Tunnel {
    private let stream: any ByteStream
    private var buffer: Bytes
    private var peerHasClosed = false

    /// Wraps an upgraded connection. `received` holds any bytes that were read past the end of the HTTP response.
    init(over stream: any ByteStream, received: Bytes = []) {
        self.stream = stream
        buffer = received
    }

    func send(_ message: Bytes, waiter: Waiter) throws { try send(.binary, message, waiter) }

    func receive(waiter: Waiter) throws -> Bytes? {
        var message: Bytes?
        while let frame = try nextFrame(waiter) {
            switch frame.opcode {
            case .ping: try send(.pong, frame.payload, waiter)
            case .pong: break
            case .close: peerHasClosed = true
            case .text: throw KeywayError.tunnelFault("sent text where a binary message was due")
            case .binary, .continuation:
                guard (message == nil) == (frame.opcode == .binary) else {
                    throw KeywayError.tunnelFault("sent the pieces of a message out of order")
                }
                if message?.append(contentsOf: frame.payload) == nil { message = frame.payload }
                guard message?.count ?? 0 <= WebSocketFrame.messageLimit else { throw WebSocketFrame.tooLarge }
                if frame.isFinal { return message }
            }
        }
        return nil
    }

    /// Sends a close frame, and waits briefly for the server's. Closing a socket with unread bytes can lose the last
    /// message sent.
    func close() {
        let (normalClosure, waiter) = (Bytes(bigEndian: UInt16(1000)), Waiter.parting)
        try? send(.close, normalClosure, waiter)
        while let frame = try? nextFrame(waiter), frame.opcode != .close {}
    }

    /// Sends one frame. It leaves a lost connection for `receive` to report, since an answer may have arrived first.
    private func send(_ opcode: WebSocketFrame.Opcode, _ payload: Bytes, _ waiter: Waiter) throws {
        let frame = WebSocketFrame(opcode: opcode, payload: payload).encoded(mask: try Crypto.random(4))
        try unlessLost { try stream.send(frame, waiter: waiter) }
    }

    private func nextFrame(_ waiter: Waiter) throws -> WebSocketFrame? {
        while !peerHasClosed {
            if let frame = try WebSocketFrame.take(from: &buffer) { return frame }
            let more = try unlessLost { try stream.receive(waiter: waiter) } ?? []
            peerHasClosed = more.isEmpty
            buffer += more
        }
        return nil
    }

    private func unlessLost<Value>(_ transfer: () throws -> Value) throws -> Value? {
        do {
            return try transfer()
        } catch let error as KeywayError where error.code == .connectionLost {
            return nil
        }
    }
}
