internal import CCurl
import FoundationEssentials
import Glibc

/// A byte stream to a server, with the client's trust and proxy settings, for a protocol that libcurl does not speak.
///
/// Every call blocks, and throws `cancelled` or `timedOut` as its waiter does. One thread may send while another
/// receives. The connection closes when the last reference goes.
package final class RawConnection: @unchecked Sendable {
    private let transfer: Locked<Transfer>
    private let socket: Int32
    private let endpoint: Endpoint

    /// Connects to the host and port of an `https` URL, or of an `http` one on loopback. TLS offers only HTTP/1.1.
    package init(to url: URL, client: HTTPClient, waiter: Waiter) throws {
        endpoint = try Endpoint(url)
        let channel = try Channel()
        let transfer = try Transfer(to: endpoint, on: channel, extraRoots: client.extraRoots)
        try transfer.set(CURLOPT_CONNECT_ONLY, 1)
        let result = try transfer.run(waiter)
        guard result == CURLE_OK, let socket = channel.socket else { throw transfer.connectionFailure(result) }
        if let revocation = transfer.revocation { throw revocation }
        self.socket = socket
        self.transfer = Locked(transfer)
    }

    /// Throws now if connecting would fail for want of libcurl.
    package static func requireLibrary() throws { _ = try Curl.loaded() }

    /// Sends all of `bytes`.
    package func send(_ bytes: Bytes, waiter: Waiter) throws {
        var rest = bytes[...]
        while !rest.isEmpty {
            let sent = try retrying(until: POLLOUT, waiter) { transfer, count in
                rest.withUnsafeBytes { transfer.curl.send(transfer.raw, $0.baseAddress, $0.count, &count) }
            }
            rest = rest.dropFirst(sent)
        }
    }

    /// Waits for some bytes, at most 16 KiB. None means that the server has closed the connection.
    package func receive(waiter: Waiter) throws -> Bytes {
        var buffer = Bytes(zeros: 16384)
        let received = try retrying(until: POLLIN, waiter) { transfer, count in
            buffer.withUnsafeMutableBytes { transfer.curl.receive(transfer.raw, $0.baseAddress, $0.count, &count) }
        }
        return Bytes(buffer.prefix(received))
    }

    /// Repeats `call` while libcurl says to try again, waiting for `event` in between. It calls before it waits, since
    /// TLS may have buffered bytes that poll does not see.
    private func retrying(until event: Int32, _ waiter: Waiter, _ call: (Transfer, inout Int) -> Int32) throws -> Int {
        while true {
            try waiter.check()
            var count = 0
            let result = transfer.withLock { call($0, &count) }
            if result == CURLE_OK { return count }
            guard result == CURLE_AGAIN else {
                throw KeywayError(.connectionLost, "the connection to \(endpoint) was lost")
            }
            try waiter.wait(for: socket, events: event)
        }
    }
}
