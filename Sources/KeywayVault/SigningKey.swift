import FoundationEssentials

/// A P-256 key in memory, ready to sign. ``SealedKey`` is its form at rest.
package struct SigningKey: Sendable {
    package let kid: String
    package let key: PrivateKey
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

    /// The public half.
    package func jwk() throws -> JSONValue { try JWS.jwk(of: key.publicKey, kid: kid) }

    /// A compact ES256 JWS.
    package func jws(type: String, claims: JSONValue) throws -> String {
        let input = JWS.signingInput(type: type, kid: kid, jwk: nil, claims: claims)
        return try JWS.compact(input, signature: key.sign(input))
    }
}
