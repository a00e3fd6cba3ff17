/// The two PIN/UV auth protocols (CTAP 2.1, 6.5.6 and 6.5.7).
enum PINProtocol: Int {
    case one = 1
    case two

    func verifies(_ tag: Bytes, message: Bytes, key: Bytes) throws -> Bool {
        let expected = try Crypto.hmacSHA256(key: key, message).prefix(self == .one ? 16 : 32)
        return Crypto.equalInConstantTime(Bytes(expected), tag)
    }
}

/// What the key and one client agreed on.
struct SharedSecret {
    let pinProtocol: PINProtocol
    private let hmacKey: Bytes
    private let aesKey: Bytes

    /// Throws `invalidParameter` unless `peer` is a COSE key on P-256.
    init(_ pinProtocol: PINProtocol, own: PrivateKey, peer: CBOR) throws {
        guard let peer = PublicKey(cose: peer), peer.kind == .p256 else { throw CTAPStatus.invalidParameter }
        let point = try own.sharedSecret(with: peer)
        func key(_ purpose: String) throws -> Bytes {
            try pinProtocol == .one
                ? Crypto.sha256(point) : Crypto.hkdf(key: point, info: Bytes(purpose.utf8), count: 32)
        }
        self.pinProtocol = pinProtocol
        hmacKey = try key("CTAP2 HMAC key")
        aesKey = try key("CTAP2 AES key")
    }

    func check(_ tag: Bytes, message: Bytes) throws {
        guard try pinProtocol.verifies(tag, message: message, key: hmacKey) else { throw CTAPStatus.pinAuthInvalid }
    }

    func encrypt(_ plaintext: Bytes) throws -> Bytes {
        guard pinProtocol == .two else { return try AES.cbc(encrypting: true, plaintext, key: aesKey) }
        let iv = try Crypto.random(16)
        return try iv + AES.cbc(encrypting: true, plaintext, key: aesKey, iv: iv)
    }

    /// Nil unless it is whole blocks.
    func decrypt(_ ciphertext: Bytes) throws -> Bytes? {
        guard !ciphertext.isEmpty, ciphertext.count.isMultiple(of: 16) else { return nil }
        guard pinProtocol == .two else { return try AES.cbc(encrypting: false, ciphertext, key: aesKey) }
        return try AES.cbc(
            encrypting: false, Bytes(ciphertext.dropFirst(16)), key: aesKey, iv: Bytes(ciphertext.prefix(16)))
    }
}
