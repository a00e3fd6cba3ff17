/// A stored credential. Those that are not discoverable are stored too, so that they can be exported, but take no slot.
struct Credential {
    typealias User = CTAP2.User

    /// credProtect's levels.
    enum Protection: Int {
        case optional = 1
        case optionalWithID, required
    }

    var id: Bytes
    var rpIDHash: Bytes
    /// The credential's rp id. Nil if it was made through U2F, which sends only the hash.
    var rpID: String?
    var isDiscoverable = false
    var user: User?
    var kind: KeyKind
    /// The private key as a raw scalar or seed, which loads far faster than PKCS #8. RSA keys are in PKCS #8.
    var keyBytes: Bytes
    /// The signature counter. Nil for a credential that does not count, and so always reports zero.
    var signCount: UInt32?
    var protection = Protection.optional
    /// hmac-secret's two keys: 32 bytes for use without verification, then 32 for use with it. Empty for a credential that
    /// was imported without them, since made-up ones would give results that its first key never gave.
    var hmacSecrets: Bytes
    var credBlob: Bytes?
    var largeBlobKey: Bytes?
    var backupFlags: AuthenticatorData.Flags = []
}

extension Credential {
    /// A new credential whose id and secrets are all derived from `secret`.
    init(secret: Bytes, key: PrivateKey, rpIDHash: Bytes, idLength: Int, profile: VirtualKey.Profile) throws {
        self.init(
            id: try Self.deriveID(from: secret, length: idLength), rpIDHash: rpIDHash, kind: key.kind,
            keyBytes: try key.kind.isRSA ? key.pkcs8() : key.rawValue(),
            signCount: profile.countsSignatures ? 1 : nil,
            hmacSecrets: try Self.derive("hmac-secret", from: secret, count: 64),
            backupFlags: .backup(eligible: profile.backupEligible, backedUp: profile.backedUp))
    }

    static func derive(_ purpose: String, from secret: Bytes, count: Int) throws -> Bytes {
        try Crypto.hkdf(key: secret, info: Bytes(purpose.utf8), count: count)
    }

    static func deriveID(from secret: Bytes, length: Int) throws -> Bytes {
        try derive("id", from: secret, count: length)
    }

    /// The key derived from `secret`, for any kind but RSA.
    static func deriveKey(_ kind: KeyKind, from secret: Bytes) throws -> PrivateKey {
        // A scalar beyond the curve's order is drawn again. P-521's top byte holds one bit.
        for attempt in 0..<16 {
            var scalar = try derive("key \(attempt)", from: secret, count: kind.rawPrivateLength)
            if kind == .p521 { scalar[0] &= 1 }
            if let key = PrivateKey(kind, rawValue: scalar) { return key }
        }
        throw Crypto.failure("derive a key")
    }

    func privateKey() throws -> PrivateKey {
        guard kind.isAvailable else {
            throw KeywayError(
                .missingCapability, "the virtual key holds an \(kind.algorithm) credential, which this OpenSSL lacks",
                remedy: "use OpenSSL 3.5 or later, or delete that credential")
        }
        guard let key = kind.isRSA ? PrivateKey(pkcs8: keyBytes) : PrivateKey(kind, rawValue: keyBytes) else {
            throw KeywayError(
                .damagedFile, "the virtual key is damaged: a credential's private key cannot be read",
                remedy: "restore its file from a copy, or register again")
        }
        return key
    }
}

extension CTAP2.User {
    /// The id and the names, cut to 64 bytes as CTAP lets a key do. Throws `invalidLength` for a longer id.
    func fittedToStore() throws -> Self {
        guard id.count <= 64 else { throw CTAPStatus.invalidLength }
        return Self(id: id, name: name?.truncated(toBytes: 64), displayName: displayName?.truncated(toBytes: 64))
    }
}
