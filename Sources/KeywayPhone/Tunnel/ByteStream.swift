import KeywayHTTP

/// What a WebSocket runs over.
protocol ByteStream {
    func send(_ bytes: Bytes, waiter: Waiter) throws
    /// Waits for some bytes. None means that the other side has closed.
    func receive(waiter: Waiter) throws -> Bytes
}

extension RawConnection: ByteStream {}
