import FoundationEssentials
import Glibc

/// Plain HTTP on a loopback port, answering each request with the next of the given replies.
package final class LoopbackServer: Sendable {
    package enum Reply: Sendable {
        case send(String)
        case sendAndClose(String)
        case silence
        /// Answers this request and all later ones with what the function makes of each.
        case always(@Sendable (_ request: String) -> Reply)

        package static let drop = sendAndClose("")

        package static func ok(_ body: String = "", status: Int = 200, headers: String...) -> Reply {
            let lines = headers.map { $0 + "\r\n" }.joined()
            return .send("HTTP/1.1 \(status) X\r\n\(lines)Content-Length: \(body.utf8.count)\r\n\r\n\(body)")
        }
    }

    package struct Log: Sendable {
        package var requests: [String] = []
        package var opened = 0
        package var closed = 0
    }

    package let port: UInt16
    package let log = Locked(Log())
    private let stop: Wakeup

    package init(_ replies: Reply...) throws {
        let listener = Descriptor(owning: socket(AF_INET, Int32(SOCK_STREAM.rawValue | SOCK_CLOEXEC.rawValue), 0))
        var address = sockaddr_in()
        address.sin_family = sa_family_t(AF_INET)
        address.sin_addr.s_addr = UInt32(0x7F00_0001).bigEndian
        var size = socklen_t(MemoryLayout<sockaddr_in>.size)
        try withUnsafeMutablePointer(to: &address) { pointer in
            try pointer.withMemoryRebound(to: sockaddr.self, capacity: 1) { generic in
                try Errno.check { bind(listener.raw, generic, size) }
                try Errno.check { listen(listener.raw, 8) }
                try Errno.check { getsockname(listener.raw, generic, &size) }
            }
        }
        port = UInt16(bigEndian: address.sin_port)
        stop = try Wakeup()
        try WorkerThread().submit { [log, stop] in
            var replies = replies[...]
            let waiter = Waiter(stop: stop)
            while (try? waiter.wait(for: listener.raw)) == true {
                log.withLock { $0.opened += 1 }
                try? Self.serve(Descriptor(owning: accept(listener.raw, nil, nil)), &replies, log, waiter)
                log.withLock { $0.closed += 1 }
            }
        }
    }

    deinit { stop.raise() }

    package var requests: [String] { log.value.requests }

    package func url(_ path: String = "/") throws -> URL {
        guard let url = URL(string: "http://127.0.0.1:\(port)\(path)") else { throw Errno(EINVAL) }
        return url
    }

    private static func serve(
        _ peer: Descriptor, _ replies: inout ArraySlice<Reply>, _ log: Locked<Log>, _ waiter: Waiter
    )
        throws
    {
        var request = ""
        while try waiter.wait(for: peer.raw), case let piece = try peer.read(upTo: 65536), !piece.isEmpty {
            request += String(decoding: piece, as: UTF8.self)
            guard let end = request.firstRange(of: "\r\n\r\n") else { continue }
            let length = request.firstRange(of: "Content-Length: ").flatMap {
                Int(request[$0.upperBound...].prefix(while: \.isNumber))
            }
            guard request[end.upperBound...].utf8.count >= length ?? 0 else { continue }
            log.withLock { $0.requests.append(request) }
            var reply = replies.popFirst() ?? .drop
            if case .always(let make) = reply { (replies, reply) = ([reply], make(request)) }
            request = ""
            switch reply {
            case .send(let text): try peer.write(Bytes(text.utf8))
            case .sendAndClose(let text): return try peer.write(Bytes(text.utf8))
            case .silence, .always: break
            }
        }
    }
}
