import FoundationEssentials
import KeywayVirtual

@testable import KeywayPhone

extension FuzzTarget {
    /// WebSocket frames and the messages of a phone. The input is what a tunnel server sends, or else a CBOR list of
    /// what a phone says once the encryption is off.
    static let hybrid = FuzzTarget(
        name: "hybrid",
        seeds: {
            let key = Sample.key()
            let info = CBOR.map([1: .bytes(Bytes(try key.send([4]).dropFirst())), 3: ["ctap"]])
            let prf: CBOR = ["prf": ["enabled": true, "results": ["first": .bytes(Bytes(zeros: 32))]]]
            let requests = [(CTAPCommand.makeCredential, Sample.makeCredential), (.getAssertion, Sample.getAssertion)]
            let conversations = try requests.map { command, parameters -> Bytes in
                let reply = try key.send(command.request(parameters)).dropFirst()
                let map = try require(CBOR(decoding: Bytes(reply)), "the key answers").merging([6: prf, 8: prf])
                return CBOR.array([[info], .bytes([2, 0]), [1, 0, map]]).encoded
            }
            let frames: Bytes = [
                0x89, 1, 7, 0x02, 2, 1, 2, 0x80, 126, 0, 1, 3, 0x82, 127, 0, 0, 0, 0, 0, 0, 0, 0, 0x88, 0,
            ]
            let heads = [
                "101 Switching Protocols\r\nSec-WebSocket-Accept: x", "307 Go\r\nLocation: wss://b.example:8443/c?d",
            ]
            return conversations + [frames] + heads.map { Bytes("HTTP/1.1 \($0)\r\n\r\n".utf8) }
        },
        check: { input in
            if let items = CBOR(decoding: input)?.array { return try converse(items.map(plaintext)) }
            let whole = try messages(in: [input])
            try require(whole == messages(in: input.chunks(of: 7)), "messages do not depend on how the bytes arrive")
            try checkOpening(input)
            return !whole.isEmpty
        })
}

/// A message with its padding: bytes as they are, or a list of single bytes and CBOR items, which is then padded.
private func plaintext(_ item: CBOR) -> Bytes {
    item.bytes ?? (item.array ?? []).flatMap { $0.int.map { [UInt8(truncatingIfNeeded: $0)] } ?? $0.encoded } + [0]
}

private func converse(_ plaintexts: [Bytes]) throws -> Bool {
    let cipher = NoiseCipher(key: Bytes(zeros: 32))
    var phone = cipher
    var session = PhoneSession(
        over: Pieces(try plaintexts.map { try phone.seal($0) }), sending: cipher, receiving: cipher)
    let exchange = try unlessRefused {
        (try session.readInfo(waiter: Waiter()), try session.exchange([4], waiter: Waiter()))
    }
    guard let (info, reply) = exchange else { return false }
    try require(info.transports.contains(.hybrid), "a phone can be reached as a phone")
    let creation = try MakeCredential(.init(Sample.creation(), rpID: Sample.site, clientDataHash: []))
    let assertion = GetAssertion(
        request: .init(RequestOptions(challenge: Sample.challenge), rpID: Sample.site, clientDataHash: []))
    let results = try [
        unlessRefused { try creation.read(reply, from: info).extensions },
        unlessRefused { try assertion.read(reply, from: info).extensions },
    ].compactMap { $0 }
    try require(results.isEmpty || reply.first == 0, "a refusal is not a result")
    try require(results.allSatisfy { $0.prf?.first.count ?? 32 == 32 }, "a prf secret is whole")
    return !results.isEmpty
}

private func messages(in pieces: [Bytes]) throws -> [Bytes] {
    let socket = WebSocket(over: Stream(pieces))
    var messages: [Bytes] = []
    while let message = try unlessRefused({ try socket.receive(waiter: Waiter()) }) ?? nil { messages.append(message) }
    return messages
}

private func checkOpening(_ answer: Bytes) throws {
    let start = try require(TunnelAddress("wss://a.example/tunnel"), "an address")
    let socket = try unlessRefused {
        try WebSocket.open(start, waiter: Waiter()) { address in
            try require(address.isSecure, "a redirect stays encrypted")
            let sent = address.authority + address.target
            try require(sent.isPrintable && !sent.contains(" "), "a redirect cannot add to the request")
            return Stream([answer])
        }
    }
    try require(socket == nil, "a server that has not read the request cannot open a WebSocket")
}

private final class Pieces: Tunnel {
    private var rest: ArraySlice<Bytes>

    init(_ pieces: [Bytes]) { rest = pieces[...] }

    func send(_ message: Bytes, waiter: Waiter) {}
    func receive(waiter: Waiter) -> Bytes? { rest.popFirst() }
}

private struct Stream: ByteStream {
    private let pieces: Pieces

    init(_ pieces: [Bytes]) { self.pieces = Pieces(pieces) }

    func send(_ bytes: Bytes, waiter: Waiter) {}
    func receive(waiter: Waiter) -> Bytes { pieces.receive(waiter: waiter) ?? [] }
}
