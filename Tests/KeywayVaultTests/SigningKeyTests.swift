import FoundationEssentials
import TestSupport
import Testing

@testable import KeywayVault

@Suite struct SigningKeyTests {
    /// The P-256 key of RFC 7515, appendix A.3.
    static let scalar = "jpsQnnGQmL-YBIffH1136cspYG6-0iY7X1fCE9-E9LI"
    static let x = "f83OJ3D2xF1Bg8vub9tLe1gHMzV76e8Tus9uPHvRVEU"
    static let y = "x_FEzRu9m36HLN_tue659LNpXW6pCyStikYjKIWI5a0"

    static func pem(_ label: String, _ der: Bytes) -> String {
        let lines = der.chunks(of: 48).map(\.base64).joined(separator: "\n")
        return "-----BEGIN \(label)-----\n\(lines)\n-----END \(label)-----\n"
    }

    @Test func importsBothFormsOfPEM() throws {
        let scalar = try #require(Bytes(base64: Self.scalar))
        let sec1 = try #require(Bytes(hex: "30310201010420\(scalar.hex)a00a06082a8648ce3d030107"))
        let pkcs8 = try #require(PrivateKey(.p256, rawValue: scalar)).pkcs8()
        let expected: JSONValue = ["kty": "EC", "crv": "P-256", "kid": "k", "x": "\(Self.x)", "y": "\(Self.y)"]
        #expect(try SigningKey(pem: Self.pem("EC PRIVATE KEY", sec1), kid: "k").jwk() == expected)
        #expect(try SigningKey(pem: Self.pem("PRIVATE KEY", pkcs8), kid: "k").jwk() == expected)
    }

    @Test func refusesOtherPEM() async throws {
        let others = try [KeyKind.p384, .ed25519].map { Self.pem("PRIVATE KEY", try PrivateKey.generate($0).pkcs8()) }
        for text in others + ["", "not PEM", Self.pem("PRIVATE KEY", [0x30, 0x00])] {
            #expect(await failure { try SigningKey(pem: text, kid: "k") }?.code == .malformedInput)
        }
    }

    @Test func writesTheHeaderAndClaims() throws {
        let key = try SigningKey(kid: "K")
        let parts = try key.jws(type: "JWS", claims: ["sub": "ada"]).split(separator: ".")
        let texts = parts.prefix(2).map { String(decoding: Bytes(base64: String($0)) ?? [], as: UTF8.self) }
        #expect(texts == [#"{"alg":"ES256","typ":"JWS","kid":"K"}"#, #"{"sub":"ada"}"#])
    }

    /// One value in 256 starts with a zero byte, so it goes on until each of the four has.
    @Test func everySignatureAndCoordinateHasFullWidth() throws {
        var (count, sawLeadingZero) = (0, Set<Int>())
        while count < 2000 || sawLeadingZero.count < 4 {
            count += 1
            try #require(count < 20_000)
            let key = try SigningKey()
            let jwk = try key.jwk()
            let parts = try key.jws(type: "JWS", claims: ["n": JSONValue(count)]).split(separator: ".")
            let encoded = [jwk["x"]?.string, jwk["y"]?.string, parts.last.map(String.init)]
            let decoded = encoded.compactMap { $0.flatMap { Bytes(base64: $0) } }
            try #require(decoded.map(\.count) == [32, 32, 64])
            let values = decoded.flatMap { $0.chunks(of: 32) }
            sawLeadingZero.formUnion(values.indices.filter { values[$0].first == 0 })

            let publicKey = try #require(PublicKey(.p256, point: [4] + values[0] + values[1]))
            let signed = Bytes("\(parts[0]).\(parts[1])".utf8)
            try #require(publicKey.isValid(signature: der(r: values[2], s: values[3]), for: signed))
        }
    }

    private func der(r: Bytes, s: Bytes) -> Bytes {
        let integers = [r, s].flatMap { value -> Bytes in
            var digits = Bytes(value.drop { $0 == 0 })
            if digits.first ?? 0x80 >= 0x80 { digits.insert(0, at: 0) }
            return [2, UInt8(digits.count)] + digits
        }
        return [0x30, UInt8(integers.count)] + integers
    }
}
