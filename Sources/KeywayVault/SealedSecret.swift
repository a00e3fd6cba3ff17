import FoundationEssentials
import KeywayStorage

/// A random secret at rest, sealed once for each security key that may open it. docs/secrets.md has the format.
package struct SealedSecret: Sendable {
    /// One security key's copy of the secret.
    package struct Slot: Sendable, Equatable {
        package let name: String
        /// The day on which it was added, in UTC.
        package let added: String
        /// Whether the key verifies its user for it, which it does if it could when it was added.
        package let isVerified: Bool
        fileprivate let credential, nonce: Bytes
        fileprivate var sealed = Bytes()

        /// What the user calls it. It stays the same when other keys are removed.
        package var id: String { nonce.prefix(4).hex }

        /// AES-GCM's associated data, in canonical CBOR.
        fileprivate var label: Bytes { CBOR.array([.bytes(credential), .bool(isVerified)]).encoded }
    }

    private static let (format, version) = ("keyway-secret", 1)

    /// The prf input of every credential. It also tells one secret from another.
    package let salt: Bytes
    package var slots: [Slot] = []
    private let name: String

    /// A file with no key yet, which errors call `name`.
    package init(name: String) throws { (salt, self.name) = (try Crypto.random(32), name) }

    /// The secret for one purpose. No label's secret says anything of another's. The label is normalised, since an
    /// accented letter has two spellings that look alike.
    package static func derive(from secret: Secret, label: String) throws -> Bytes {
        let info = try Bytes("Keyway secret 1".utf8) + Crypto.sha256(label.nfcBytes)
        return try Crypto.hkdf(key: secret.exposed, info: info, count: 32)
    }

    /// Gets the secret from whichever of the file's keys is attached.
    package func open(using keys: KeyAccess) async throws -> (secret: Secret, key: AuthenticatorDescription) {
        try await open(with: SecurityKeySecret(keys, allowsPIN: true))
    }

    /// Seals `secret` for one more key, and proves that the key gives it back: three touches, and the PIN typed once.
    /// - Parameter ifUnguarded: Is given the reason, if whoever has this key and the file would need no PIN.
    package func slot(
        for secret: Secret, using keys: KeyAccess, named name: String?, ifUnguarded: (String) async throws -> Void
    ) async throws -> Slot {
        let attached = try SecurityKeySecret(keys, allowsPIN: true)
        let chosen = try await attached.chooseKey()
        let (info, key) = (try await chosen.info(), chosen.description)
        guard info.extensions.contains("hmac-secret") else { throw SecurityKeySecret.lacksHMACSecret(key) }
        if !info.isProtected { try await ifUnguarded("\(key) has no PIN") }
        // A key that takes its PIN on its own screen may state `uv` and have none, as a Trezor does.
        let verification: Requirement = !info.isProtected ? .discouraged : info.supportsPIN ? .required : .preferred
        let session = attached.limited(to: key)
        let made: AttestationObject
        do {
            made = try await session.makeCredential(verification, excluding: slots.map(\.credential)).attestation
        } catch let error as KeywayError where error.code.category == .excluded {
            throw error.reworded("\(key) already opens \(self.name)", remedy: Remedy("use a key that it lacks"))
        }
        let id = made.credential.id
        let isVerified = info.isProtected && made.authenticatorData.flags.contains(.userVerified)
        if info.isProtected, !isVerified {
            try await ifUnguarded("\(key) has no PIN")
        } else if isVerified, !info.speaksCTAP21, !info.extensions.contains("credProtect") {
            try await ifUnguarded("\(key) is too old to keep a secret behind its PIN")
        }
        var slot = Slot(
            name: (name.flatMap { $0.isEmpty ? nil : $0 } ?? key.name).fittedForKey,
            added: Date().formatted(.iso8601.year().month().day()),
            isVerified: isVerified, credential: id, nonce: try Crypto.random(12))
        let wrapping = try await session.evaluate([id], unverified: isVerified ? [] : [id], salt: salt).secret
        slot.sealed = try AES.seal(
            secret.exposed, key: wrapping.wrappingKey(salt: salt), nonce: slot.nonce, authenticating: slot.label)
        var trial = self
        trial.slots = [slot]
        do {
            _ = try await SealedSecret(trial.contents, name: self.name).open(with: session)
        } catch let error as KeywayError where error.code == .damagedFile {
            throw SecurityKeySecret.unfit(key, "does not give the same secret twice")
        }
        return slot
    }

    private func open(with session: SecurityKeySecret) async throws -> (Secret, AuthenticatorDescription) {
        let (wrapping, assertion): (Secret, AssertionResult)
        do {
            (wrapping, assertion) = try await session.evaluate(
                slots.map(\.credential), unverified: slots.filter { !$0.isVerified }.map(\.credential), salt: salt)
        } catch let error as KeywayError where [.noCredential, .pinNotSet].contains(error.code) {
            // A key that had a PIN and has none now was reset.
            throw KeywayError(
                .noCredential, "no attached key opens \(name); a key that was reset no longer does",
                remedy: "attach one of those that keyway secret list \(name.shellQuoted) shows")
        }
        for slot in slots where slot.credential == assertion.credentialID {
            let key = try wrapping.wrappingKey(salt: salt)
            if let secret = AES.open(slot.sealed, key: key, nonce: slot.nonce, authenticating: slot.label) {
                return (Secret(secret), assertion.authenticator)
            }
            if !slot.isVerified, assertion.authenticatorData.flags.contains(.userVerified) {
                throw KeywayError.verifiesUnasked(assertion.authenticator)
            }
        }
        throw KeywayError(
            .damagedFile, "the entry of \(assertion.authenticator) in \(name) was changed or damaged",
            remedy: "use another of its keys, or restore the file from a backup")
    }
}

extension SealedSecret {
    package init(_ contents: Bytes, name: String) throws {
        let document = JSONField(try JSONValue(parsing: contents, name: name))
        guard document["format"]?.value.string == Self.format, let version = document["version"]?.value.int else {
            throw KeywayError(
                .damagedFile, "\(name) is not a file of keyway secret", remedy: "name one that secret create made")
        }
        guard version == Self.version else {
            throw KeywayError(.newerFile, "\(name) is of a later format, \(version)", remedy: "update Keyway")
        }
        self.name = name
        do {
            salt = try document.required("salt").bytes().octets
            slots = try document.required("keys").elements().map { key in
                func bytes(_ name: String) throws -> Bytes { try key.required(name).bytes().octets }
                return try Slot(
                    name: key.text("name"), added: key.text("added"),
                    isVerified: key.required("verified").bool(), credential: bytes("credential"),
                    nonce: bytes("nonce"), sealed: bytes("sealed"))
            }
            guard (1...Limit.credentialListLength).contains(slots.count) else {
                throw KeywayError(.damagedFile, "it lists \(slots.count) keys")
            }
        } catch let error as KeywayError {
            throw KeywayError(.damagedFile, "\(name) is damaged: \(error.message)", remedy: "restore it from a backup")
        }
    }

    package var contents: Bytes {
        let keys = slots.map { slot in
            JSONValue.object([
                "name": slot.name, "added": slot.added, "verified": slot.isVerified,
                "credential": slot.credential.base64URL, "nonce": slot.nonce.base64URL, "sealed": slot.sealed.base64URL,
            ])
        }
        let document = JSONValue.object([
            "format": Self.format, "version": Self.version, "salt": salt.base64URL, "keys": keys,
        ])
        return document.json().octets + [UInt8(ascii: "\n")]
    }
}
