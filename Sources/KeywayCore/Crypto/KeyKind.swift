internal import CCrypto

/// The kinds of key that Keyway handles. Each signs with one algorithm.
package enum KeyKind: Sendable, CaseIterable {
    case p256, p384, p521, ed25519, ed448, rsa, rsaPSS, secp256k1, mlDSA44, mlDSA65, mlDSA87

    /// COSE's `kty`.
    enum KeyType: Int {
        case octetKeyPair = 1
        case ellipticCurve, rsa
        case algorithmKeyPair = 7
    }

    /// The algorithm that such a key signs with.
    package var algorithm: COSEAlgorithm {
        switch self {
        case .p256: .es256
        case .p384: .es384
        case .p521: .es512
        case .ed25519: .edDSA
        case .ed448: .ed448
        case .rsa: .rs256
        case .rsaPSS: .ps256
        case .secp256k1: .es256K
        case .mlDSA44: .mlDSA44
        case .mlDSA65: .mlDSA65
        case .mlDSA87: .mlDSA87
        }
    }

    /// OpenSSL's name for the curve or the key type, the digest that it signs, COSE's `kty` and `crv`, and the
    /// length of a coordinate or a private value.
    var traits: (name: String, digest: Digest?, keyType: KeyType, curve: Int?, size: Int) {
        switch self {
        case .p256: ("prime256v1", .sha256, .ellipticCurve, 1, 32)
        case .p384: ("secp384r1", .sha384, .ellipticCurve, 2, 48)
        case .p521: ("secp521r1", .sha512, .ellipticCurve, 3, 66)
        case .secp256k1: ("secp256k1", .sha256, .ellipticCurve, 8, 32)
        case .ed25519: ("ED25519", nil, .octetKeyPair, 6, 32)
        case .ed448: ("ED448", nil, .octetKeyPair, 7, 57)
        case .rsa: ("RSA", .sha256, .rsa, nil, 0)
        case .rsaPSS: ("RSA-PSS", .sha256, .rsa, nil, 0)
        case .mlDSA44: ("ML-DSA-44", nil, .algorithmKeyPair, nil, 32)
        case .mlDSA65: ("ML-DSA-65", nil, .algorithmKeyPair, nil, 32)
        case .mlDSA87: ("ML-DSA-87", nil, .algorithmKeyPair, nil, 32)
        }
    }

    package var isECDSA: Bool { traits.keyType == .ellipticCurve }
    var isMLDSA: Bool { traits.keyType == .algorithmKeyPair }
    /// An RSA key has no raw private value, so it is stored as PKCS #8 and cannot be derived from a seed.
    package var isRSA: Bool { traits.keyType == .rsa }

    /// Whether the OpenSSL that is loaded has this kind. ML-DSA came with 3.5.
    package var isAvailable: Bool {
        guard isMLDSA else { return true }
        let manager = EVP_KEYMGMT_fetch(nil, traits.name, nil)
        EVP_KEYMGMT_free(manager)
        ERR_clear_error()
        return manager != nil
    }

    /// The length of ``PrivateKey/rawValue()``; zero for RSA.
    package var rawPrivateLength: Int { traits.size }
}
