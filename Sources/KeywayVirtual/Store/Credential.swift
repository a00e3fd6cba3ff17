/// A stored credential. Those that are not discoverable are stored too, so that they can be exported, but take no slot.
struct Credential {
    struct User {
        var id: Bytes
        var name: String?
        var displayName: String?
    }

    /// credProtect's levels.
    enum Protection: Int {
        case optional = 1
        case optionalWithID, required
    }

    var id: Bytes
    var rpIDHash: Bytes
    /// Nil if it was made through U2F, which sends only the hash.
    var rpID: String?
    var isDiscoverable = false
    var user: User?
    var kind: KeyKind
    /// The raw value, which loads far faster than PKCS #8. RSA has none, and uses PKCS #8.
    var keyBytes: Bytes
    /// Nil for a credential that does not count, and so always reports zero.
    var signCount: UInt32?
    var protection = Protection.optional
    /// hmac-secret's two keys: 32 bytes for use without verification, then 32 for use with it.
    var hmacSecrets: Bytes
    var credBlob: Bytes?
    var largeBlobKey: Bytes?
    var backupFlags: AuthenticatorData.Flags = []

    var descriptor: CBOR { ["id": .bytes(id), "type": "public-key"] }
}

extension Credential {
    /// A new credential whose id and secrets all follow from `secret`.
    init(secret: Bytes, key: PrivateKey, rpIDHash: Bytes, idLength: Int, profile: VirtualKey.Profile) throws {
        self.init(
            id: try Self.deriveID(from: secret, length: idLength), rpIDHash: rpIDHash, kind: key.kind,
            keyBytes: try key.kind == .rsa ? key.pkcs8() : key.rawValue(),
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

    /// The key that follows from `secret`, for any kind but RSA.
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
        guard let key = kind == .rsa ? PrivateKey(pkcs8: keyBytes) : PrivateKey(kind, rawValue: keyBytes) else {
            throw KeywayError(
                .damagedFile, "the virtual key is damaged: a credential's private key cannot be read",
                remedy: "restore its file from a copy, or register again")
        }
        return key
    }
}

extension Credential.User {
    /// Names are cut to 64 bytes, as CTAP lets a key do.
    init(_ entity: Parameters) throws {
        id = try entity.required("id", \.bytes)
        guard id.count <= 64 else { throw CTAPStatus.invalidLength }
        name = try entity.optional("name", \.text)?.truncated(toBytes: 64)
        displayName = try entity.optional("displayName", \.text)?.truncated(toBytes: 64)
    }

    var entity: CBOR {
        .compact(["id": .bytes(id), "name": name.map(CBOR.text), "displayName": displayName.map(CBOR.text)])
    }
}

extension AuthenticatorData.Flags {
    static func backup(eligible: Bool, backedUp: Bool) -> Self {
        Self(eligible ? [.backupEligible] : []).union(backedUp ? .backedUp : [])
    }
}
