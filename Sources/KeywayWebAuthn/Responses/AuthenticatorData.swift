import FoundationEssentials

/// The fields of the bytes that an authenticator signs.
package struct AuthenticatorData: Sendable {
    package struct Flags: OptionSet, Sendable {
        package let rawValue: UInt8

        package init(rawValue: UInt8) { self.rawValue = rawValue }

        package static let userPresent = Self(rawValue: 0x01)
        package static let userVerified = Self(rawValue: 0x04)
        package static let backupEligible = Self(rawValue: 0x08)
        package static let backedUp = Self(rawValue: 0x10)
        package static let attestedCredential = Self(rawValue: 0x40)
        package static let extensions = Self(rawValue: 0x80)

        package static func backup(eligible: Bool, backedUp: Bool) -> Self {
            Self(eligible ? [.backupEligible] : []).union(backedUp ? .backedUp : [])
        }
    }

    package struct AttestedCredential: Sendable {
        package let aaguid: Bytes
        package let id: Bytes
        package let key: CBOR
        /// The key as it was encoded, which need not be canonical.
        package let encodedKey: Bytes

        package var algorithm: COSEAlgorithm? { key[3]?.int.map(COSEAlgorithm.init) }
    }

    /// The bytes as they were signed.
    package let raw: Bytes
    package let rpIDHash: Bytes
    package let flags: Flags
    package let signCount: UInt32
    package private(set) var credential: AttestedCredential?
    package private(set) var extensions: CBOR?

    /// Parses authenticator data. Nil if anything is missing or left over.
    package init?(_ raw: Bytes) {
        var reader = ByteReader(raw)
        guard let hash = reader.bytes(32), let flags = reader.byte().map(Flags.init),
            let counter = reader.bigEndian(UInt32.self)
        else { return nil }
        (self.raw, self.rpIDHash, self.flags, self.signCount) = (raw, hash, flags, counter)
        if flags.contains(.attestedCredential) {
            guard let aaguid = reader.bytes(16), let length = reader.bigEndian(UInt16.self),
                let id = reader.bytes(Int(length)), case let keyStart = reader.rest, let key = reader.cbor()
            else { return nil }
            credential = AttestedCredential(
                aaguid: aaguid, id: id, key: key, encodedKey: Bytes(keyStart.dropLast(reader.rest.count)))
        }
        if flags.contains(.extensions) {
            guard let outputs = reader.cbor(), outputs.map != nil else { return nil }
            extensions = outputs
        }
        guard reader.rest.isEmpty else { return nil }
    }

    /// Writes authenticator data. The flags AT and ED are set if there is a `credential` and if there are `extensions`.
    package static func encode(
        rpIDHash: Bytes, flags: Flags, signCount: UInt32, credential: Bytes = [], extensions: CBOR = [:]
    ) -> Bytes {
        var (flags, tail) = (flags, credential)
        if !credential.isEmpty { flags.insert(.attestedCredential) }
        if extensions.map?.isEmpty == false {
            flags.insert(.extensions)
            tail += extensions.encoded
        }
        var data = rpIDHash
        data.append(flags.rawValue)
        data += Bytes(bigEndian: signCount)
        return data + tail
    }

    /// Writes attested credential data.
    package static func attested(aaguid: Bytes = TestAttestation.aaguid, id: Bytes, key: CBOR) -> Bytes {
        Bytes([aaguid, Bytes(bigEndian: UInt16(clamping: id.count)), id, key.encoded].joined())
    }

    /// Whether it was made for this rp id, or U2F AppID.
    package func isScoped(to rpID: String) throws -> Bool { try rpIDHash == Crypto.sha256(Bytes(rpID.utf8)) }
}

/// The CBOR that a registration carries: the authenticator data, and a statement that vouches for it.
package struct AttestationObject: Sendable {
    package var format: String
    package var statement: CBOR
    package let authenticatorData: AuthenticatorData
    package let credential: AuthenticatorData.AttestedCredential

    /// Makes an attestation object from its three members. Nil unless the authenticator data holds a credential.
    package init?(format: String?, statement: CBOR?, authenticatorData: Bytes?) {
        guard let format, let statement, let data = authenticatorData.flatMap(AuthenticatorData.init),
            let credential = data.credential
        else { return nil }
        (self.format, self.statement, self.authenticatorData, self.credential) = (format, statement, data, credential)
    }

    package init?(_ encoded: Data) {
        guard let object = CBOR(decoding: encoded.octets) else { return nil }
        self.init(
            format: object["fmt"]?.text, statement: object["attStmt"], authenticatorData: object["authData"]?.bytes)
    }

    package var encoded: Data {
        let object: CBOR = ["fmt": .text(format), "attStmt": statement, "authData": .bytes(authenticatorData.raw)]
        return object.encoded.data
    }
}

extension UUID {
    /// An AAGUID from its 16 bytes. Any other length gives the zero AAGUID.
    package init(aaguid bytes: Bytes) {
        self.init(
            uuid: (bytes.count == 16 ? bytes : Bytes(zeros: 16)).withUnsafeBytes { $0.loadUnaligned(as: uuid_t.self) })
    }
}
