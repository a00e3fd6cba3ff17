import FoundationEssentials

/// A P-256 key in memory, ready to sign. ``SealedKey`` is its form at rest.
package struct SigningKey: Sendable {
    package let kid: String
    let key: PrivateKey
    /// Whether a security key released it without being given its PIN.
    package internal(set) var wasOpenedByFingerprint = false

    /// Generates a new key.
    package init(kid: String = UUID().uuidString) throws {
        self.kid = kid
        key = try .generate(.p256)
    }

    /// Reads a key from unencrypted PEM, either PKCS #8 or SEC 1.
    package init(pem: String, kid: String) throws {
        // Going through the scalar checks its range, and drops a public point in the file that does not belong to it.
        guard let parsed = PrivateKey(pem: pem), parsed.kind == .p256,
            let key = Self(scalar: try parsed.rawValue(), kid: kid)
        else {
            throw KeywayError(
                .malformedInput, "the private key is not an unencrypted P-256 key in PEM",
                remedy: "if it has a pass phrase, remove that with `openssl pkey`")
        }
        self = key
    }

    init?(scalar: Bytes, kid: String) {
        guard let key = PrivateKey(.p256, rawValue: scalar) else { return nil }
        self.kid = kid
        self.key = key
    }

    /// The public half: `kty`, `crv`, `kid`, and `x` and `y` of 32 bytes each.
    package func jwk() throws -> JSONValue {
        let point = try key.publicKey.point()
        return [
            "kty": "EC", "crv": "P-256", "kid": JSONValue(kid),
            "x": .base64URL(point.dropFirst().prefix(32)), "y": .base64URL(point.suffix(32)),
        ]
    }

    /// A compact ES256 JWS. Its header has `alg`, `typ` and `kid`, and `jwk` if one is given.
    package func jws(type: String, claims: JSONValue, jwk: JSONValue? = nil) throws -> String {
        let header = JSONValue.object(["alg": "ES256", "typ": type, "kid": kid, "jwk": jwk])
        let input = "\(header.encoded.base64URL).\(claims.encoded.base64URL)"
        guard let signature = ECDSASignature.fixedWidth(der: try key.sign(Bytes(input.utf8)), kind: .p256) else {
            throw Crypto.failure("encode a signature")
        }
        return "\(input).\(signature.base64URL)"
    }
}
