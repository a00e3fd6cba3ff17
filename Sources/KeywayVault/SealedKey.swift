/// What it takes to use a stored signing key. The raw values are stored, and are Ping's `authenticationType`s.
package enum KeyProtection: String, Sendable, CaseIterable {
    /// File permissions alone.
    case unprotected = "NONE"
    /// An application PIN, which is not a security key's PIN.
    case applicationPIN = "APPLICATION_PIN"
    /// A security key's fingerprint reader.
    case fingerprint = "BIOMETRIC_ONLY"
    /// A security key, by fingerprint or by its PIN.
    case securityKey = "BIOMETRIC_ALLOW_FALLBACK"
}

/// The ways to reach the user that sealing and opening may need.
package struct Unlocker: Sendable {
    package var keys: KeyAccess
    package var pin: ApplicationPIN

    package init(keys: KeyAccess = KeyAccess(), pin: ApplicationPIN = .terminal(for: "the signing key")) {
        self.keys = keys
        self.pin = pin
    }
}

/// A signing key at rest: AES-256-GCM under HKDF of a PIN's scrypt or of a security key's hmac-secret.
///
/// Its kid, user and protection are authenticated, so a key that was relabelled does not open. Nothing in the
/// envelope is trusted until then.
package struct SealedKey: Sendable, Equatable {
    package let kid: String
    package let user: String
    package let protection: KeyProtection
    /// The member `key`, and those of `salt`, `nonce`, `scrypt` and `credential` that the protection needs.
    private var envelope: JSONValue = [:]

    /// Seals `key`, asking the user for whatever `protection` needs. Keep `key` to sign without asking again.
    package init(_ key: SigningKey, user: String, protection: KeyProtection, using unlocker: Unlocker = Unlocker())
        async throws
    {
        (kid, self.user, self.protection) = (key.kid, user, protection)
        let (salt, nonce) = (try Crypto.random(32), try Crypto.random(12))
        let secret: Secret
        switch protection {
        case .unprotected:
            envelope["key"] = .base64URL(try key.key.rawValue())
            return
        case .applicationPIN:
            secret = try await ScryptCost.standard.stretch(unlocker.pin.ask(isNew: true), salt: salt)
            envelope["scrypt"] = ScryptCost.standard.jsonValue
        case .fingerprint, .securityKey:
            let made = try await securityKey(unlocker).create(salt: salt)
            secret = made.secret
            envelope["credential"] = .base64URL(made.credentialID)
        }
        envelope["salt"] = .base64URL(salt)
        envelope["nonce"] = .base64URL(nonce)
        envelope["key"] = .base64URL(
            try AES.seal(key.key.rawValue(), key: secret.wrappingKey(salt: salt), nonce: nonce, authenticating: label))
    }

    /// Unseals the key, asking the user for whatever its protection needs. No failure changes anything that is stored.
    package func open(using unlocker: Unlocker = Unlocker()) async throws -> SigningKey {
        let key =
            switch protection {
            case .unprotected: SigningKey(scalar: try bytes("key"), kid: kid)
            case .applicationPIN: try await open(withPIN: unlocker.pin)
            case .fingerprint, .securityKey: try await open(with: securityKey(unlocker))
            }
        guard let key else { throw damaged }
        return key
    }

    private func open(withPIN pin: ApplicationPIN) async throws -> SigningKey {
        guard let cost = ScryptCost(envelope["scrypt"]) else { throw damaged }
        let salt = try bytes("salt")
        for attempt in 0..<pin.tries {
            let secret = try await cost.stretch(pin.ask(isNew: false, attempt: attempt), salt: salt)
            if let key = try decrypt(with: secret) { return key }
        }
        throw KeywayError(
            .wrongApplicationPIN, "the PIN of the signing key is wrong",
            remedy: "try again: wrong PINs never erase or lock the key")
    }

    private func open(with securityKey: SecurityKeySecret) async throws -> SigningKey? {
        var key = try await decrypt(with: securityKey.secret(of: bytes("credential"), salt: bytes("salt")))
        key?.wasOpenedByFingerprint = !securityKey.usedPIN
        return key
    }

    private func decrypt(with secret: Secret) throws -> SigningKey? {
        let key = try secret.wrappingKey(salt: bytes("salt"))
        let scalar = try AES.open(bytes("key"), key: key, nonce: bytes("nonce"), authenticating: label)
        return scalar.flatMap { SigningKey(scalar: $0, kid: kid) }
    }

    private func securityKey(_ unlocker: Unlocker) throws -> SecurityKeySecret {
        try SecurityKeySecret(unlocker.keys, allowsPIN: protection == .securityKey)
    }

    /// AES-GCM's associated data. It is canonical CBOR, so that every release computes the same bytes.
    private var label: Bytes { CBOR.array([.text(kid), .text(user), .text(protection.rawValue)]).encoded }

    private func bytes(_ name: String) throws -> Bytes {
        guard let bytes = envelope[name]?.string.flatMap({ Bytes(base64: $0) }), !bytes.isEmpty else { throw damaged }
        return bytes
    }

    private var damaged: KeywayError {
        KeywayError(
            .damagedSigningKey, "the stored key \(kid.quoted) was changed or damaged",
            remedy: "restore the data folder from a backup, or register this machine again")
    }
}

extension Secret {
    /// The AES-256-GCM key that seals something under this secret.
    func wrappingKey(salt: Bytes) throws -> Bytes {
        try Crypto.hkdf(key: exposed, salt: salt, info: Bytes("Keyway vault 1".utf8), count: 32)
    }
}

/// The envelope of an unprotected key is the private key itself, so `print` and `dump` show only the labels.
extension SealedKey: CustomReflectable {
    package var customMirror: Mirror {
        Mirror(self, children: ["kid": kid, "protection": protection], displayStyle: .struct)
    }
}

extension SealedKey {
    /// The form in which a vault stores it.
    package var jsonValue: JSONValue {
        .object(["kid": kid, "user": user, "protection": protection.rawValue, "seal": envelope])
    }

    package init?(_ stored: JSONValue) {
        guard let kid = stored["kid"]?.string, let user = stored["user"]?.string, let envelope = stored["seal"],
            let protection = stored["protection"]?.string.flatMap(KeyProtection.init)
        else { return nil }
        (self.kid, self.user, self.protection, self.envelope) = (kid, user, protection, envelope)
    }
}
