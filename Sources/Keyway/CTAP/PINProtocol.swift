extension CTAP2 {
    /// The two PIN/UV auth protocols (CTAP 2.1, 6.5.6 and 6.5.7).
    package enum PINProtocol: Int, Sendable {
        case one = 1
        case two

        /// The pinUvAuthParam for `message`, under a token or a shared secret's HMAC key.
        package func authenticate(_ message: Bytes, key: Bytes) throws -> Bytes {
            Bytes(try Crypto.hmacSHA256(key: key, message).prefix(self == .one ? 16 : 32))
        }

        package func verifies(_ tag: Bytes, message: Bytes, key: Bytes) throws -> Bool {
            Crypto.equalInConstantTime(try authenticate(message, key: key), tag)
        }
    }

    /// The keys that an authenticator and a platform derive from their key agreement. Both sides use it alike.
    package struct SharedSecret: Sendable {
        package let pinProtocol: PINProtocol
        private let hmacKey: Bytes
        private let aesKey: Bytes

        /// Derives the shared secret by ECDH. Throws the status `invalidParameter` unless `peer` is a COSE key on
        /// P-256.
        package init(_ pinProtocol: PINProtocol, own: PrivateKey, peer: CBOR) throws {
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

        package func authenticate(_ message: Bytes) throws -> Bytes {
            try pinProtocol.authenticate(message, key: hmacKey)
        }

        /// Throws the status `pinAuthInvalid` unless `tag` authenticates `message`.
        package func check(_ tag: Bytes, message: Bytes) throws {
            guard try pinProtocol.verifies(tag, message: message, key: hmacKey) else { throw CTAPStatus.pinAuthInvalid }
        }

        package func encrypt(_ plaintext: Bytes) throws -> Bytes {
            guard pinProtocol == .two else { return try AES.cbc(encrypting: true, plaintext, key: aesKey) }
            let iv = try Crypto.random(16)
            return try iv + AES.cbc(encrypting: true, plaintext, key: aesKey, iv: iv)
        }

        /// Decrypts what the other side encrypted under the shared secret. Nil unless `ciphertext` is whole blocks.
        package func decrypt(_ ciphertext: Bytes) throws -> Bytes? {
            guard !ciphertext.isEmpty, ciphertext.count.isMultiple(of: 16) else { return nil }
            guard pinProtocol == .two else { return try AES.cbc(encrypting: false, ciphertext, key: aesKey) }
            return try AES.cbc(
                encrypting: false, Bytes(ciphertext.dropFirst(16)), key: aesKey, iv: Bytes(ciphertext.prefix(16)))
        }
    }
}

extension PrivateKey {
    /// The public half as CTAP's `keyAgreement` member.
    package func keyAgreementCOSE() throws -> CBOR {
        let (algorithmLabel, ecdhWithHKDF256): (CBOR, CBOR) = (3, -25)
        var key = try publicKey.cose()
        // CTAP requires this algorithm in the key, although neither protocol derives its secret that way.
        key[algorithmLabel] = ecdhWithHKDF256
        return key
    }
}
