extension WebSocket {
    private static let subprotocol = "fido.cable"
    private static let redirectLimit = 5

    /// Upgrades a connection from `connect` to a WebSocket, following redirects that stay encrypted.
    static func open(_ address: TunnelAddress, waiter: Waiter, connect: (TunnelAddress) throws -> any ByteStream) throws
        -> WebSocket
    {
        var address = address
        for _ in 0...redirectLimit {
            let (stream, key) = (try connect(address), try Crypto.random(16).base64)
            try stream.send(request(for: address, key: key), waiter: waiter)
            let answer = try UpgradeAnswer(readingFrom: stream, waiter: waiter)
            switch answer.status {
            case 101:
                guard try answer.headers["sec-websocket-accept"] == acceptance(of: key),
                    answer.headers["sec-websocket-protocol"] ?? subprotocol == subprotocol
                else { throw KeywayError.tunnelFault("did not open the WebSocket that was asked for") }
                return WebSocket(over: stream, received: answer.rest)
            case 301, 302, 303, 307, 308:
                guard let next = answer.headers["location"].flatMap(address.redirected) else {
                    throw KeywayError.tunnelFault("redirects to an address that is not wss://")
                }
                address = next
            default: throw KeywayError.tunnelFault("at \(address.origin) refused to connect (HTTP \(answer.status))")
            }
        }
        throw KeywayError.tunnelFault("redirects more than \(redirectLimit) times")
    }

    /// The `Sec-WebSocket-Accept` value that the server must send for `key`. SHA-1 protects nothing here.
    static func acceptance(of key: String) throws -> String {
        try Crypto.sha1(Bytes((key + "258EAFA5-E914-47DA-95CA-C5AB0DC85B11").utf8)).base64
    }

    private static func request(for address: TunnelAddress, key: String) -> Bytes {
        let lines = [
            "GET \(address.target) HTTP/1.1", "Host: \(address.authority)", "Origin: \(address.origin)",
            "Connection: Upgrade", "Upgrade: websocket", "Sec-WebSocket-Version: 13", "Sec-WebSocket-Key: \(key)",
            "Sec-WebSocket-Protocol: \(subprotocol)", "", "",
        ]
        return Bytes(lines.joined(separator: "\r\n").utf8)
    }
}

/// The head of an HTTP response.
private struct UpgradeAnswer {
    private static let sizeLimit = 64 << 10

    let status: Int
    /// The header fields, by lower-case name.
    private(set) var headers: [String: String] = [:]
    let rest: Bytes

    init(readingFrom stream: any ByteStream, waiter: Waiter) throws {
        let (notHTTP, blankLine) = (KeywayError.tunnelFault("did not answer in HTTP"), Bytes("\r\n\r\n".utf8))
        var received = Bytes()
        var end: Range<Int>?
        while end == nil, received.count <= Self.sizeLimit {
            let more = try stream.receive(waiter: waiter)
            guard !more.isEmpty else { throw KeywayError.tunnelFault("closed the connection without an answer") }
            received += more
            end = received.firstRange(of: blankLine)
        }
        guard let end else { throw notHTTP }
        let lines = String(decoding: received[..<end.lowerBound], as: UTF8.self).split(whereSeparator: \.isNewline)
        let words = lines.first?.split(separator: " ") ?? []
        guard words.count >= 2, words[0].hasPrefix("HTTP/"), let status = Int(words[1]) else { throw notHTTP }
        self.status = status
        rest = Bytes(received[end.upperBound...])
        for line in lines.dropFirst() {
            guard let colon = line.firstIndex(of: ":") else { continue }
            headers[line[..<colon].lowercased()] = String(line[colon...].dropFirst()).trimmed
        }
    }
}
