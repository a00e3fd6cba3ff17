/// A JSON Web Signature in compact form (RFC 7515), taken apart but not verified.
package struct JWS: Sendable {
    package let header: JSONValue
    package let signature: Bytes
    /// What the signature covers: the header and the payload as they were sent.
    package let signingInput: Bytes
    private let encodedPayload: ArraySlice<UInt8>

    /// Nil unless `text` has three parts, and its header and signature can be read.
    package init?(_ text: Bytes) {
        let parts = text.split(separator: UInt8(ascii: "."), maxSplits: 3, omittingEmptySubsequences: false)
        guard parts.count == 3, let header = Self.decode(parts[0]).flatMap({ try? JSONValue(parsing: $0) }),
            let signature = Self.decode(parts[2])
        else { return nil }
        (self.header, self.signature) = (header, signature)
        (encodedPayload, signingInput) = (parts[1], Bytes(text[..<parts[1].endIndex]))
    }

    package var payload: Bytes? { Self.decode(encodedPayload) }
    package var claims: JSONValue? { payload.flatMap { try? JSONValue(parsing: $0) } }

    /// What an ES256 key is to sign. The header has `alg`, `typ` and `kid`, and `jwk` if one is given.
    package static func signingInput(type: String, kid: String, jwk: JSONValue?, claims: JSONValue) -> Bytes {
        let header = JSONValue.object(["alg": "ES256", "typ": type, "kid": kid, "jwk": jwk])
        return Bytes("\(header.encoded.base64URL).\(claims.encoded.base64URL)".utf8)
    }

    /// The compact form of `input` with its ES256 signature, which is given in DER.
    package static func compact(_ input: Bytes, signature der: Bytes) throws -> String {
        guard let signature = ECDSASignature.fixedWidth(der: der, kind: .p256) else {
            throw Crypto.failure("encode a signature")
        }
        return "\(String(decoding: input, as: UTF8.self)).\(signature.base64URL)"
    }

    /// A P-256 key as a JWK: `kty`, `crv`, `kid`, and `x` and `y` of 32 bytes each.
    package static func jwk(of key: PublicKey, kid: String) throws -> JSONValue {
        let point = try key.point()
        return [
            "kty": "EC", "crv": "P-256", "kid": JSONValue(kid),
            "x": .base64URL(point.dropFirst().prefix(32)), "y": .base64URL(point.suffix(32)),
        ]
    }

    private static func decode(_ part: ArraySlice<UInt8>) -> Bytes? {
        Bytes(base64: String(decoding: part, as: UTF8.self))
    }
}
