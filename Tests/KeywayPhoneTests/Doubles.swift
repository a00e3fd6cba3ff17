import TestSupport
import Testing

@testable import KeywayPhone

func hex(_ text: String) throws -> Bytes { try #require(Bytes(hex: text)) }
func hex(_ value: JSONValue?) throws -> Bytes { try #require(value?.hexBytes) }

func p256Key(_ scalar: Bytes) throws -> NoiseKey { try NoiseKey(#require(PrivateKey(.p256, rawValue: scalar))) }

func invitation(secret: Bytes) throws -> Invitation {
    Invitation(identity: try p256Key(Bytes(repeating: 1, count: 32)), secret: secret)
}

/// Gives out what it was handed, one piece per read, and keeps what is sent.
class Script {
    var incoming: [Bytes]
    private(set) var sent: [Bytes] = []

    init(_ incoming: [Bytes] = []) { self.incoming = incoming }

    func send(_ bytes: Bytes, waiter: Waiter) { sent.append(bytes) }
    func next() -> Bytes? { incoming.isEmpty ? nil : incoming.removeFirst() }
}

final class ScriptedTunnel: Script, Tunnel {
    func receive(waiter: Waiter) -> Bytes? { next() }
}

final class ScriptedStream: Script, ByteStream {
    /// Makes the next piece from what has been sent.
    var answer: ((String) throws -> String)?
    var request: String { String(decoding: sent.first ?? [], as: UTF8.self) }

    func receive(waiter: Waiter) throws -> Bytes {
        defer { answer = nil }
        return try answer.map { Bytes(try $0(request).utf8) } ?? next() ?? []
    }
}

/// A phone's reading of a QR code's digits, which Keyway itself only writes.
func bytes(fromDigits digits: String) -> Bytes? {
    let sizes = [3: 1, 5: 2, 8: 3, 10: 4, 13: 5, 15: 6, 17: 7]
    var decoded = Bytes()
    for chunk in Bytes(digits.utf8).chunks(of: 17) {
        guard let size = sizes[chunk.count], let number = UInt64(String(decoding: chunk, as: UTF8.self)),
            number >> (8 * size) == 0
        else { return nil }
        decoded += Bytes(littleEndian: number).prefix(size)
    }
    return decoded
}

func fields(ofQRCode url: String) throws -> CBOR {
    try #require(url.hasPrefix("FIDO:/"))
    return try #require(bytes(fromDigits: String(url.dropFirst(6))).flatMap(CBOR.init(decoding:)))
}
