import TestSupport
import Testing

@testable import KeywayPhone

/// The frames and the key are the examples in RFC 6455, with text turned into binary.
@Suite struct WebSocketTests {
    private let hello = Bytes("Hello".utf8)

    @Test func framesAreMaskedAndUseTheShortestLength() throws {
        let frame = WebSocketFrame(opcode: .pong, payload: hello)
        #expect(try frame.encoded(mask: hex("37fa213d")).hex == "8a8537fa213d7f9f4d5158")
        for (count, head) in [(125, "82fd"), (126, "82fe007e"), (65535, "82feffff"), (65536, "82ff0000000000010000")] {
            let encoded = WebSocketFrame(opcode: .binary, payload: Bytes(zeros: count)).encoded(mask: Bytes(zeros: 4))
            #expect(try encoded == hex(head) + Bytes(zeros: 4 + count))
        }
    }

    @Test(arguments: [1, 3, 100]) func fragmentsAreJoinedAroundAPing(readSize: Int) throws {
        let stream = ScriptedStream(
            try hex("020348656c" + "890548656c6c6f" + "8a00" + "80026c6f" + "8200").chunks(of: readSize))
        let socket = WebSocket(over: stream)
        #expect(try socket.receive(waiter: Waiter()) == hello)
        #expect(try socket.receive(waiter: Waiter()) == [])
        let pong = try #require(stream.sent.first)
        #expect(stream.sent == [WebSocketFrame(opcode: .pong, payload: hello).encoded(mask: Bytes(pong[2..<6]))])
    }

    @Test(arguments: [("827e0100", 256), ("827f0000000000010000", 65536)])
    func longFramesAreRead(head: String, count: Int) throws {
        let socket = WebSocket(over: ScriptedStream(try (hex(head) + Bytes(zeros: count)).chunks(of: 16384)))
        #expect(try socket.receive(waiter: Waiter())?.count == count)
    }

    @Test(arguments: ["", "8800", "880203e8820100", "8205", "020100"])
    func closeOrEndOfStreamGivesNoMessage(frames: String) throws {
        #expect(try WebSocket(over: ScriptedStream([hex(frames)])).receive(waiter: Waiter()) == nil)
    }

    @Test(arguments: [
        ("810148", "text"), ("8300", "malformed"), ("c200", "malformed"), ("828000000000", "malformed"),
        ("0900", "malformed"), ("897e", "malformed"), ("8000", "out of order"), ("02008200", "out of order"),
        ("827f0000000000100001", "1 MiB"), ("827fffffffffffffffff", "1 MiB"),
    ])
    func badFramesAreRefused(frames: String, cause: String) async {
        let error = await failure { try WebSocket(over: ScriptedStream([hex(frames)])).receive(waiter: Waiter()) }
        #expect(error?.code == .tunnelFailed && error?.message.contains(cause) == true)
    }

    @Test func fragmentsCountTowardsTheLimit() async throws {
        let stream = ScriptedStream([try hex("027f0000000000100000") + Bytes(zeros: 1 << 20), try hex("800100")])
        #expect(await failure { try WebSocket(over: stream).receive(waiter: Waiter()) } == WebSocketFrame.tooLarge)
    }

    @Test func acceptanceMatchesTheRFC() throws {
        #expect(try WebSocket.acceptance(of: "dGhlIHNhbXBsZSBub25jZQ==") == "s3pPLMBiTxaQ9kYGzzhZRbK+xOo=")
    }

    /// Opens against scripted answers, in which ACCEPT stands for the right header. Gives the requests too.
    private func open(_ answers: [String]) throws -> (socket: WebSocket, requests: [String]) {
        var streams: [ScriptedStream] = []
        let socket = try WebSocket.open(#require(TunnelAddress("wss://localhost:8/a/b")), waiter: Waiter()) { _ in
            let (stream, answer) = (ScriptedStream(), answers[min(streams.count, answers.count - 1)])
            stream.answer = { request in
                let line = request.split(whereSeparator: \.isNewline).first { $0.hasPrefix("Sec-WebSocket-Key: ") }
                let acceptance = try WebSocket.acceptance(of: String(line?.suffix(24) ?? ""))
                return answer.replacing("ACCEPT", with: "SEC-WEBSOCKET-ACCEPT:  \(acceptance)")
            }
            streams.append(stream)
            return stream
        }
        return (socket, streams.map(\.request))
    }

    @Test func redirectsAreFollowedAndEarlyBytesKept() throws {
        let (socket, requests) = try open([
            "HTTP/1.1 307 Moved\r\nLocation: wss://other.localhost/c?d\r\n\r\n", "HTTP/1.1 302\r\nlocation: /e\r\n\r\n",
            "HTTP/1.1 101 Switching Protocols\r\nACCEPT\r\n\r\n\u{1}\u{0}",
        ])
        let starts = [
            "GET /a/b HTTP/1.1\r\nHost: localhost:8\r\nOrigin: wss://localhost:8\r\n",
            "GET /c?d HTTP/1.1\r\nHost: other.localhost\r\n", "GET /e HTTP/1.1\r\nHost: other.localhost\r\n",
        ]
        #expect(requests.elementsEqual(starts) { $0.hasPrefix($1) })
        // The early bytes are the head of a text frame.
        #expect(throws: KeywayError.self) { try socket.receive(waiter: Waiter()) }
    }

    @Test(arguments: [
        ("", "without an answer"), ("SSH-2.0\r\n\r\n", "not answer in HTTP"), ("HTTP/1.1 404 No\r\n\r\n", "HTTP 404"),
        ("HTTP/1.1 101 OK\r\nSec-WebSocket-Accept: x\r\n\r\n", "did not open"),
        ("HTTP/1.1 101 OK\r\nACCEPT\r\nSec-WebSocket-Protocol: chat\r\n\r\n", "did not open"),
        ("HTTP/1.1 307 Moved\r\nLocation: ws://localhost/\r\n\r\n", "not wss"),
        ("HTTP/1.1 307 Moved\r\n\r\n", "not wss"),
        ("HTTP/1.1 307 Moved\r\nLocation: /\r\n\r\n", "more than 5 times"),
    ])
    func badAnswersAreRefused(answer: String, cause: String) async {
        let error = await failure { try open([answer]) }
        #expect(error?.code == .tunnelFailed && error?.message.contains(cause) == true, "\(String(describing: error))")
    }
}
