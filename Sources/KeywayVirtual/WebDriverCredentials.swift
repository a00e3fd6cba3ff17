import FoundationEssentials
internal import KeywayStorage

/// Credentials in the JSON of WebDriver's virtual authenticator (WebAuthn Level 3, section 11), which browsers share.
extension VirtualKey {
    /// Every credential, as an array like that of WebDriver's Get Credentials. It holds the private keys.
    ///
    /// That form has no place for a credential's prf secrets, credProtect level or credBlob.
    public func exportCredentials() throws -> Data {
        let (credentials, blobs) = try store.read { try ($0.allCredentials(), $0.largeBlobEntries()) }
        return JSONValue(try credentials.map { try $0.webDriverJSON(largeBlobs: blobs) }).json()
    }

    /// Adds one credential, as WebDriver's Add Credential takes it, or an array of them: all, or if one is bad, none.
    ///
    /// Each replaces any credential with its id, or discoverable one for its account. It returns how many there were.
    @discardableResult
    public func importCredentials(json: Data) throws -> Int {
        let document = JSONField(try JSONValue(parsing: json.octets, name: "the list of credentials"))
        // WebDriver's own reply has the array in `value`, and the DevTools protocol's in `credentials`.
        let list = document["value"] ?? document["credentials"] ?? document
        let imports = try (list.value.array == nil ? [list] : list.elements()).map { try Import($0, profile: profile) }
        do {
            try store.write { tables in
                for item in imports { try item.add(to: tables, profile: profile) }
            }
        } catch let status as CTAPStatus {
            throw KeywayError(
                .keyFull, "the key has no room for these \(status == .keyStoreFull ? "credentials" : "large blobs")",
                remedy: "nothing was imported; use a key whose profile has more room")
        }
        return imports.count
    }
}

/// One credential that has been read and checked against a profile.
private struct Import {
    private let id: Bytes
    private let key: PrivateKey
    private let rpID: String?
    private let rpIDHash: Bytes
    private let isDiscoverable: Bool
    private let user: Credential.User?
    private let signCount: UInt32?
    private let backupFlags: AuthenticatorData.Flags
    private let largeBlob: Bytes?

    init(_ field: JSONField, profile: VirtualKey.Profile) throws {
        id = try field.required("credentialId").bytes(count: 1...profile.longestCredentialID)
        key = try Self.key(field.required("privateKey"), profile: profile)
        isDiscoverable = try field["isResidentCredential"]?.bool() ?? false
        if isDiscoverable, !profile.enables("rk") { throw Self.lacking("discoverable credentials", profile) }
        if let hash = field["rpIdHash"], field["rpId"] == nil, !isDiscoverable {
            (rpID, rpIDHash) = (nil, try hash.bytes(count: 32...32))
        } else {
            let name = try field.required("rpId").string()
            (rpID, rpIDHash) = (name, try Crypto.sha256(Bytes(name.utf8)))
        }
        func name(_ member: String) throws -> String? {
            try field[member].flatMap { try $0.string().isEmpty ? nil : $0.string().truncated(toBytes: 64) }
        }
        user =
            try isDiscoverable
            ? .init(
                id: field.required("userHandle").bytes(count: 1...64), name: name("userName"),
                displayName: name("userDisplayName")) : nil
        let count = try field["signCount"]?.int(in: 0...Int(clamping: UInt32.max)) ?? 0
        signCount = profile.countsSignatures && field.value["signCount"] != .null ? UInt32(clamping: count) : nil
        backupFlags = try .backup(
            eligible: field["backupEligibility"]?.bool() ?? profile.backupEligible,
            backedUp: field["backupState"]?.bool() ?? profile.backedUp)
        largeBlob = try field["largeBlob"]?.bytes().octets
        if largeBlob != nil, !profile.enables("largeBlobs") { throw Self.lacking("large blobs", profile) }
    }

    func add(to tables: Connection, profile: VirtualKey.Profile) throws {
        let secret = try tables.drawSecret()
        var credential = try Credential(secret: secret, key: key, rpIDHash: rpIDHash, idLength: 16, profile: profile)
        (credential.id, credential.rpID, credential.user) = (id, rpID, user)
        (credential.isDiscoverable, credential.signCount, credential.backupFlags) = (
            isDiscoverable, signCount, backupFlags
        )
        let formerKey = try tables.credential(id: id)?.largeBlobKey
        let blobKey = try formerKey ?? Credential.largeBlobKey(from: secret)
        if isDiscoverable || largeBlob != nil { credential.largeBlobKey = blobKey }
        try tables.add(credential, slots: profile.discoverableSlots)
        guard let largeBlob else { return }
        let others = try tables.largeBlobEntries().filter { LargeBlobEntry.open($0, key: blobKey) == nil }
        let array = CBOR.array(others + [try LargeBlobEntry.seal(largeBlob, key: blobKey)]).encoded
        let serialized = try array + Crypto.sha256(array).prefix(16)
        guard serialized.count <= profile.maxLargeBlobArraySize else { throw CTAPStatus.largeBlobStoreFull }
        try tables.setLargeBlobs(serialized)
    }

    private static func key(_ field: JSONField, profile: VirtualKey.Profile) throws -> PrivateKey {
        guard let key = PrivateKey(pkcs8: try field.bytes().octets) else {
            throw KeywayError(.invalidInput, "\(field.path) is not a PKCS #8 private key of a kind that WebAuthn uses")
        }
        guard profile.algorithms.contains(key.kind.algorithm) else { throw lacking("\(key.kind.algorithm)", profile) }
        return key
    }

    private static func lacking(_ feature: String, _ profile: VirtualKey.Profile) -> KeywayError {
        KeywayError(
            .missingCapability, "a key with the profile \(profile.name) lacks \(feature)",
            remedy: "nothing was imported; use a key with another profile")
    }
}

extension Credential {
    fileprivate func webDriverJSON(largeBlobs: [CBOR]) throws -> JSONValue {
        let blob = largeBlobKey.flatMap { key in largeBlobs.lazy.compactMap { LargeBlobEntry.open($0, key: key) }.first
        }
        return .object([
            "credentialId": .base64URL(id),
            "isResidentCredential": JSONValue(isDiscoverable),
            "rpId": rpID.map { JSONValue($0) },
            "rpIdHash": rpID == nil ? .base64URL(rpIDHash) : nil,
            "privateKey": .base64URL(try privateKey().pkcs8()),
            "userHandle": user.map { .base64URL($0.id) },
            "signCount": JSONValue(signCount ?? 0),
            "largeBlob": blob.flatMap(Deflate.expand).map { .base64URL($0) },
            "backupEligibility": JSONValue(backupFlags.contains(.backupEligible)),
            "backupState": JSONValue(backupFlags.contains(.backedUp)),
            "userName": user?.name.map { JSONValue($0) },
            "userDisplayName": user?.displayName.map { JSONValue($0) },
        ])
    }
}

extension Connection {
    fileprivate func largeBlobEntries() throws -> [CBOR] { CBOR(decoding: try largeBlobs().dropLast(16))?.array ?? [] }
}

extension JSONField {
    fileprivate func bytes(count allowed: ClosedRange<Int>) throws -> Bytes {
        let bytes = try bytes().octets
        guard allowed.contains(bytes.count) else {
            throw KeywayError(
                .invalidInput,
                "\(path) has \(bytes.count) bytes, and this key takes from \(allowed.lowerBound) to \(allowed.upperBound)"
            )
        }
        return bytes
    }
}
