/// One side's Diffie-Hellman key. The curve is a parameter because Noise's published vectors use another one.
struct NoiseKey {
    let publicKey: Bytes
    /// Computes the shared secret; nil if the peer's key is not a point on the curve.
    let agree: (_ peer: Bytes) throws -> Bytes?
}

extension NoiseKey {
    /// A P-256 key, whose points travel uncompressed.
    init(_ key: PrivateKey) throws {
        self.init(publicKey: try key.publicKey.point()) { peer in
            guard peer.first == 4, let peer = PublicKey(.p256, point: peer) else { return nil }
            return try key.sharedSecret(with: peer)
        }
    }
}

/// Noise's CipherState for AES-GCM: a key, and a count of the messages that it has seen.
struct NoiseCipher {
    private let key: Secret
    private var counter: UInt64 = 0

    init(key: Bytes) { self.key = Secret(key) }

    mutating func seal(_ plaintext: Bytes, authenticating header: Bytes = []) throws -> Bytes {
        try AES.seal(plaintext, key: key.exposed, nonce: nextNonce(), authenticating: header)
    }

    mutating func open(_ sealed: Bytes, authenticating header: Bytes = []) -> Bytes? {
        AES.open(sealed, key: key.exposed, nonce: nextNonce(), authenticating: header)
    }

    private mutating func nextNonce() -> Bytes {
        defer { counter += 1 }
        return Bytes(zeros: 4) + Bytes(bigEndian: counter)
    }
}

/// The initiator of Noise's KNpsk0 pattern: the phone knows our key from the QR code, and has none of its own.
///
///     -> s
///     ...
///     -> psk, e
///     <- e, ee, se
struct NoiseHandshake {
    private let identity: NoiseKey
    private let ephemeral: NoiseKey
    private(set) var hash: Bytes
    private var chainingKey: Bytes
    private var cipher = NoiseCipher(key: [])

    init(
        identity: NoiseKey, ephemeral: NoiseKey, preSharedKey: Bytes,
        name: String = "Noise_KNpsk0_P256_AESGCM_SHA256", prologue: Bytes = [1]
    ) throws {
        self.identity = identity
        self.ephemeral = ephemeral
        hash = Bytes(name.utf8) + Bytes(zeros: 32 - name.utf8.count)
        chainingKey = hash
        try mixHash(prologue)
        try mixHash(identity.publicKey)
        let outputs = try expand(preSharedKey, into: 3)
        chainingKey = outputs[0]
        try mixHash(outputs[1])
        cipher = NoiseCipher(key: outputs[2])
    }

    mutating func writeGreeting(payload: Bytes = []) throws -> Bytes {
        try mixHash(ephemeral.publicKey)
        try mixKey(ephemeral.publicKey)
        let sealed = try cipher.seal(payload, authenticating: hash)
        try mixHash(sealed)
        return ephemeral.publicKey + sealed
    }

    /// The reply's payload; nil unless it comes from someone who has the pre-shared key.
    mutating func readReply(_ message: Bytes) throws -> Bytes? {
        var reader = ByteReader(message)
        guard let peer = reader.bytes(ephemeral.publicKey.count), let ee = try ephemeral.agree(peer),
            let se = try identity.agree(peer)
        else { return nil }
        try mixHash(peer)
        for input in [peer, ee, se] { try mixKey(input) }
        let sealed = Bytes(reader.rest)
        let payload = cipher.open(sealed, authenticating: hash)
        try mixHash(sealed)
        return payload
    }

    func split() throws -> (sending: NoiseCipher, receiving: NoiseCipher) {
        let keys = try expand([], into: 2)
        return (NoiseCipher(key: keys[0]), NoiseCipher(key: keys[1]))
    }

    private mutating func mixHash(_ input: Bytes) throws { hash = try Crypto.sha256(hash + input) }

    private mutating func mixKey(_ input: Bytes) throws {
        let outputs = try expand(input, into: 2)
        chainingKey = outputs[0]
        cipher = NoiseCipher(key: outputs[1])
    }

    private func expand(_ input: Bytes, into count: Int) throws -> [Bytes] {
        try Crypto.hkdf(key: input, salt: chainingKey, count: 32 * count).chunks(of: 32)
    }
}
