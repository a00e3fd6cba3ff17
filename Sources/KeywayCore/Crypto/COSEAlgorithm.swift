/// A signature algorithm, by its number in IANA's COSE registry.
public struct COSEAlgorithm: RawRepresentable, Sendable, Hashable, CustomStringConvertible {
    /// The registry's number.
    public let rawValue: Int

    /// Any algorithm, known to Keyway or not.
    public init(rawValue: Int) { self.rawValue = rawValue }

    /// ECDSA on P-256 with SHA-256 (-7). Every security key has it.
    public static let es256 = Self(rawValue: -7)
    /// ECDSA on P-384 with SHA-384 (-35).
    public static let es384 = Self(rawValue: -35)
    /// ECDSA on P-521 with SHA-512 (-36).
    public static let es512 = Self(rawValue: -36)
    /// EdDSA (-8), which in WebAuthn means Ed25519.
    public static let edDSA = Self(rawValue: -8)
    /// Ed448 (-53).
    public static let ed448 = Self(rawValue: -53)
    /// RSASSA-PKCS1-v1_5 with SHA-256 (-257).
    public static let rs256 = Self(rawValue: -257)

    /// The kind of key that signs with it; nil if Keyway lacks the algorithm.
    package var keyKind: KeyKind? { KeyKind.allCases.first { $0.algorithm == self } }

    package var name: String? { Self.names[rawValue] }

    /// The name and number, such as `ES256 (-7)`.
    public var description: String { name.map { "\($0) (\(rawValue))" } ?? "algorithm \(rawValue)" }

    private static let names: [Int: String] = [
        -7: "ES256", -8: "EdDSA", -9: "ESP256", -19: "Ed25519", -35: "ES384", -36: "ES512", -37: "PS256",
        -38: "PS384", -39: "PS512", -47: "ES256K", -48: "ML-DSA-44", -49: "ML-DSA-65", -50: "ML-DSA-87",
        -51: "ESP384", -52: "ESP512", -53: "Ed448", -257: "RS256", -258: "RS384", -259: "RS512", -65535: "RS1",
    ]
}

/// The kinds of key that Keyway handles. Each signs with one algorithm.
package enum KeyKind: Sendable, CaseIterable {
    case p256, p384, p521, ed25519, ed448, rsa

    package var algorithm: COSEAlgorithm {
        switch self {
        case .p256: .es256
        case .p384: .es384
        case .p521: .es512
        case .ed25519: .edDSA
        case .ed448: .ed448
        case .rsa: .rs256
        }
    }

    /// OpenSSL's name for the curve or the key type, the digest that it signs, COSE's `kty` and `crv`, and the
    /// length of a coordinate or a private value.
    var traits: (name: String, digest: String?, keyType: Int, curve: Int, size: Int) {
        switch self {
        case .p256: ("prime256v1", "SHA256", 2, 1, 32)
        case .p384: ("secp384r1", "SHA384", 2, 2, 48)
        case .p521: ("secp521r1", "SHA512", 2, 3, 66)
        case .ed25519: ("ED25519", nil, 1, 6, 32)
        case .ed448: ("ED448", nil, 1, 7, 57)
        case .rsa: ("RSA", "SHA256", 3, 0, 0)
        }
    }

    var isWeierstrass: Bool { traits.keyType == 2 }

    /// The length of ``PrivateKey/rawValue``; zero for RSA.
    package var rawPrivateLength: Int { traits.size }
}
