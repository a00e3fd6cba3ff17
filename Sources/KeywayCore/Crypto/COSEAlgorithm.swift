/// A signature algorithm, by its number in IANA's COSE registry.
public struct COSEAlgorithm: RawRepresentable, Sendable, Hashable, CustomStringConvertible {
    /// The algorithm's number in IANA's COSE registry.
    public let rawValue: Int

    /// Any algorithm, known to Keyway or not.
    public init(rawValue: Int) { self.rawValue = rawValue }

    /// The algorithm with that name in the registry, which JOSE shares.
    package init?(name: String) {
        guard let number = Self.names.first(where: { $0.value == name })?.key else { return nil }
        rawValue = number
    }

    /// The same for a name that a person typed.
    package init?(anyCase name: String) {
        self.init(name: Self.names.values.first { $0.lowercased() == name.lowercased() } ?? name)
    }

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
    /// RSASSA-PSS with SHA-256 (-37).
    public static let ps256 = Self(rawValue: -37)
    /// ECDSA on secp256k1 with SHA-256 (-47).
    public static let es256K = Self(rawValue: -47)
    /// ML-DSA-44 (-48), a post-quantum algorithm. It needs OpenSSL 3.5 at run time.
    public static let mlDSA44 = Self(rawValue: -48)
    /// ML-DSA-65 (-49), a post-quantum algorithm. It needs OpenSSL 3.5 at run time.
    public static let mlDSA65 = Self(rawValue: -49)
    /// ML-DSA-87 (-50), a post-quantum algorithm. It needs OpenSSL 3.5 at run time.
    public static let mlDSA87 = Self(rawValue: -50)

    /// The kind of key that Keyway makes for this algorithm, if any. Check ``KeyKind/isAvailable`` before using it.
    package var signingKind: KeyKind? { KeyKind.allCases.first { $0.algorithm == self } }

    /// The registry's name, such as `ES256`; nil if Keyway does not know the number.
    package var name: String? { Self.names[rawValue] }

    /// The name and number, such as `ES256 (-7)`.
    public var description: String { name.map { "\($0) (\(rawValue))" } ?? "algorithm \(rawValue)" }

    /// What -48 is on a CanoKey, whose firmware took that number before the registry gave it to ML-DSA-44.
    package static let canoKeySM2 = "SM2 (-48)"

    /// Whether a COSE key is CanoKey's SM2: of type EC2 and on curve 9, where an ML-DSA key is of type AKP.
    package static func isSM2(key: CBOR) -> Bool { key[3]?.int == -48 && key[1]?.int == 2 && key[-1]?.int == 9 }

    private static let names: [Int: String] = [
        -7: "ES256", -8: "EdDSA", -9: "ESP256", -19: "Ed25519", -35: "ES384", -36: "ES512", -37: "PS256",
        -38: "PS384", -39: "PS512", -47: "ES256K", -48: "ML-DSA-44", -49: "ML-DSA-65", -50: "ML-DSA-87",
        -51: "ESP384", -52: "ESP512", -53: "Ed448", -257: "RS256", -258: "RS384", -259: "RS512", -65535: "RS1",
    ]
}

extension COSEAlgorithm: Codable {}
