import FoundationEssentials
import Glibc

/// Waits on loopback for the browser to come back from a sign-in (RFC 8252).
package struct RedirectListener: Sendable {
    private static let connectionLimit = 16
    private static let requestLimit = 64 << 10

    private let socket: Descriptor

    /// Okta matches the port too, so it is the one in the URI and never a free one.
    package init(_ redirectURI: String) throws {
        let addresses = ["127.0.0.1": "127.0.0.1", "localhost": "127.0.0.1", "[::1]": "::1"]
        guard let parts = URLComponents(string: redirectURI), parts.scheme == "http",
            let host = parts.encodedHost.flatMap({ addresses[$0] }), case let port = parts.port ?? 80,
            (1...65535).contains(port)
        else {
            throw KeywayError(
                .invalidInput, "the redirect URI \(redirectURI.quoted) is not a loopback address",
                remedy: "register one such as http://127.0.0.1:8765/callback in the app, and give exactly that")
        }
        do {
            socket = try Self.listen(on: host, port: port)
        } catch {
            throw KeywayError(
                .system, "cannot listen on port \(port) for the browser: \(error)",
                remedy: "close the program that uses the port, or register a redirect URI with another")
        }
    }

    /// The query of the first request that carries `state`. Any other request is turned away.
    package func redirect(withState state: String, waiter: Waiter) throws -> [String: String] {
        // Browsers open connections ahead of need and leave them idle, so all are watched at once.
        var open: [(connection: Descriptor, received: Bytes)] = []
        while true {
            let ready = try waiter.ready(among: [socket.raw] + open.map(\.connection.raw))
            for index in open.indices.reversed() where ready.contains(open[index].connection.raw) {
                let (connection, earlier) = open.remove(at: index)
                guard let piece = try? connection.read(upTo: 16384), !piece.isEmpty else { continue }
                let request = earlier + piece
                if request.firstRange(of: Bytes("\r\n\r\n".utf8)) == nil {
                    if request.count < Self.requestLimit { open.append((connection, request)) }
                    continue
                }
                let query = Self.query(of: request)
                let isOurs = Crypto.equalInConstantTime(Bytes((query["state"] ?? "").utf8), Bytes(state.utf8))
                try? connection.write(Self.page(isOurs: isOurs))
                if isOurs { return query }
            }
            if ready.contains(socket.raw), case let accepted = accept(socket.raw, nil, nil), accepted >= 0 {
                open = open.suffix(Self.connectionLimit - 1) + [(Descriptor(owning: accepted), [])]
            }
        }
    }

    private static func query(of request: Bytes) -> [String: String] {
        let words = request.split(separator: UInt8(ascii: " "), maxSplits: 2)
        return words.dropFirst().first.map { String(decoding: $0, as: UTF8.self).queryParameters } ?? [:]
    }

    private static func page(isOurs: Bool) -> Bytes {
        let text =
            isOurs
            ? "You can close this page and go back to Keyway.\n" : "This is not the sign-in that Keyway started.\n"
        let lines = [
            "HTTP/1.1 \(isOurs ? "200 OK" : "400 Bad Request")", "Content-Type: text/plain; charset=utf-8",
            "Content-Length: \(text.utf8.count)", "Cache-Control: no-store", "Connection: close", "", text,
        ]
        return Bytes(lines.joined(separator: "\r\n").utf8)
    }

    private static func listen(on host: String, port: Int) throws -> Descriptor {
        var hints = addrinfo()
        hints.ai_flags = AI_NUMERICHOST | AI_NUMERICSERV
        var found: UnsafeMutablePointer<addrinfo>?
        guard getaddrinfo(host, String(port), &hints, &found) == 0, let address = found?.pointee else {
            throw Errno(EADDRNOTAVAIL)
        }
        defer { freeaddrinfo(found) }
        let type = Int32(SOCK_STREAM.rawValue | SOCK_CLOEXEC.rawValue | SOCK_NONBLOCK.rawValue)
        let socket = Descriptor(owning: try Errno.check { Glibc.socket(address.ai_family, type, 0) })
        var on: Int32 = 1
        try Errno.check { setsockopt(socket.raw, SOL_SOCKET, SO_REUSEADDR, &on, socklen_t(MemoryLayout<Int32>.size)) }
        try Errno.check { bind(socket.raw, address.ai_addr, address.ai_addrlen) }
        try Errno.check { Glibc.listen(socket.raw, Int32(connectionLimit)) }
        return socket
    }
}
