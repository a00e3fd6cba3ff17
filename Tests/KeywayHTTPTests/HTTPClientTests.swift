import FoundationEssentials
import TestSupport
import Testing

@testable import KeywayHTTP

@Suite struct HTTPClientTests {
    let client: HTTPClient

    init() throws { client = try HTTPClient() }

    @Test func sendsAndReadsEveryPart() async throws {
        let server = try LoopbackServer(.ok("slow down", status: 429, headers: "retry-AFTER:  7 "))
        let request = HTTPRequest("PUT", try server.url("/a?b=c"), headers: ["X-One": "1"], body: Data("x\0y".utf8))
        let response = try await client.send(request)
        #expect(response.status == 429)
        #expect(response.header("Retry-After") == "7")
        #expect(response.body == Data("slow down".utf8))
        let seen = try #require(server.requests.first)
        #expect(seen.hasPrefix("PUT /a?b=c HTTP/1.1\r\n") && seen.contains("X-One: 1\r\n") && seen.hasSuffix("x\0y"))
    }

    @Test func keepsCookiesAndTheConnection() async throws {
        let server = try LoopbackServer(
            .ok(headers: "Set-Cookie: lb=01; HttpOnly"), .ok(headers: "Set-Cookie: lb=02"),
            .ok(headers: "Set-Cookie: lb=; Max-Age=0"), .ok())
        for _ in 0..<4 { _ = try await client.send(HTTPRequest("POST", server.url())) }
        let cookies = server.requests.map { $0.split(separator: "\r\n").first { $0.hasPrefix("Cookie") } }
        #expect(cookies == [nil, "Cookie: lb=01", "Cookie: lb=02", nil])
        #expect(server.log.value.opened == 1)
    }

    @Test func followsNoRedirect() async throws {
        let other = try LoopbackServer(.ok())
        let server = try LoopbackServer(.ok(status: 307, headers: "Location: \(other.url())"))
        #expect(try await client.send(HTTPRequest("POST", server.url())).status == 307)
        #expect(other.log.value.opened == 0)
    }

    @Test(arguments: [nil, Data("password".utf8)])
    func neverRepeatsAPostThatAReusedConnectionLost(body: Data?) async throws {
        let server = try LoopbackServer(.ok(), .drop, .ok())
        let request = HTTPRequest("POST", try server.url("/hidden?token=hidden"), body: body)
        _ = try await client.send(request)
        let error = try #require(await failure { try await client.send(request) })
        #expect(error.code == .connectionLost && !error.wasNeverSent && !error.description.contains("hidden"))
        #expect(server.requests.count == 2)
    }

    @Test func repeatsAGetThatAReusedConnectionLost() async throws {
        let server = try LoopbackServer(.ok(), .drop, .ok("again"))
        _ = try await client.send(HTTPRequest("GET", server.url()))
        #expect(try await client.send(HTTPRequest("GET", server.url())).body == Data("again".utf8))
    }

    @Test func reconnectsAfterTheServerClosedAnIdleConnection() async throws {
        let server = try LoopbackServer(.sendAndClose("HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n"), .ok())
        _ = try await client.send(HTTPRequest("POST", server.url()))
        try await eventually { server.log.value.closed == 1 }
        #expect(try await client.send(HTTPRequest("POST", server.url())).status == 200)
    }

    @Test func aRequestThatNeverLeftSaysSo() async throws {
        let server = try LoopbackServer()
        let error = await failure { try await HTTPClient(timeout: .zero).send(HTTPRequest("POST", server.url())) }
        #expect(error?.code == .serverUnreachable && error?.wasNeverSent == true)
        #expect(server.requests.isEmpty)
    }

    @Test func aSilentServerTimesOut() async throws {
        let server = try LoopbackServer(.silence)
        let error = await failure {
            try await HTTPClient(timeout: .seconds(3)).send(HTTPRequest("POST", server.url()))
        }
        #expect(error?.code == .serverTimedOut || (server.requests.isEmpty && error?.code == .serverUnreachable))
    }

    @Test func cancellationEndsTheRequest() async throws {
        let server = try LoopbackServer(.silence)
        let task = Task { try await client.send(HTTPRequest("POST", server.url())) }
        try await eventually { server.requests.count == 1 }
        task.cancel()
        #expect(await failure { try await task.value }?.code == .cancelled)
        try await eventually { server.log.value.closed == 1 }
    }

    @Test func capsTheBodyAndTheHeaders() async throws {
        let most = String(repeating: "x", count: 4 << 20)
        let flood = String(repeating: "X-Pad: \(most.prefix(1000))\r\n", count: 270)
        let server = try LoopbackServer(.ok(most), .ok(most + "x"), .send("HTTP/1.1 200 OK\r\n" + flood))
        #expect(try await client.send(HTTPRequest("GET", server.url())).body.count == 4 << 20)
        for _ in 0..<2 {
            #expect(
                await failure { try await client.send(HTTPRequest("GET", server.url())) }?.code == .responseTooLarge)
        }
    }

    @Test(arguments: [["A": "secret\r\nB: 2"], ["A: 1\r\nB": "2"], ["": "1"]])
    func refusesAHeaderThatWouldStartAnother(headers: [String: String]) async throws {
        let server = try LoopbackServer(.ok())
        let error = await failure { try await client.send(HTTPRequest("GET", server.url(), headers: headers)) }
        #expect(error?.code == .invalidInput && error?.description.contains("secret") == false)
    }

    @Test(arguments: [
        ("https://example.com/a", true), ("http://localhost:8080", true), ("http://am.localhost", true),
        ("http://127.8.0.1", true), ("http://[::1]:1", true), ("http://example.com", false),
        ("http://127.0.0.1.example.com", false), ("http://localhost.example.com", false), ("http://127.0.0.256", false),
        ("http://localhost@example.com", false), ("https://me:pw@example.com", false), ("file:///x", false),
        ("example.com", false), ("https://example.com:70000", false),
    ])
    func requiresHTTPSExceptOnLoopback(text: String, isAccepted: Bool) throws {
        let url = try #require(URL(string: text))
        #expect(((try? Endpoint(url)) != nil) == isAccepted)
    }

    @Test func refusesAnUnusableCAFile() async throws {
        let folder = try TemporaryFolder()
        #expect(await failure { try HTTPClient(caFile: folder.file("ca")) }?.code == .invalidInput)
        try Data("text".utf8).write(to: URL(filePath: folder.file("ca")))
        #expect(await failure { try HTTPClient(caFile: folder.file("ca")) }?.code == .malformedInput)
    }

    @Test func escapesQueries() {
        #expect(String(query: [("a b", "1+2&é/"), ("c", "-._~")]) == "a%20b=1%2B2%26%C3%A9%2F&c=-._~")
    }

    @Test func aRawConnectionCarriesBytesBothWays() async throws {
        let server = try LoopbackServer(.sendAndClose("pong"))
        let received = try await WorkerThread.run { [client] waiter in
            let connection = try RawConnection(to: server.url(), client: client, waiter: waiter)
            #expect(throws: KeywayError(.timedOut, "timed out")) {
                try connection.receive(waiter: Waiter(deadline: .now + .milliseconds(10)))
            }
            try connection.send(Bytes("ping\r\n\r\n".utf8), waiter: waiter)
            return try [connection.receive(waiter: waiter), connection.receive(waiter: waiter)]
        }
        #expect(received == [Bytes("pong".utf8), []])
        #expect(server.requests == ["ping\r\n\r\n"])
    }
}
