import FoundationEssentials
internal import KeywayStorage

/// One credential that has been read from any ``CredentialFormat`` and checked against a profile.
struct ImportedCredential {
    private let id: Bytes
    private let key: PrivateKey
    private let rpID: String?
    private let rpIDHash: Bytes
    /// The credential's account. Nil if it is not discoverable.
    private let user: Credential.User?
    /// The signature counter. Nil if it has no counter.
    private let signCount: UInt32?
    private let isBackupEligible: Bool?
    private let isBackedUp: Bool?
    private let largeBlob: Bytes?
    /// Nil for a credential that another tool saved.
    private let extras: CredentialExtras?

    /// The members of WebDriver's form that an export in Playwright's has inside `keyway`.
    static let membersThatPlaywrightLacks = [
        "largeBlob", "backupEligibility", "backupState", "userName", "userDisplayName",
    ]

    /// Reads one credential, an array of them, or an object that holds the array.
    static func all(in json: Data, profile: VirtualKey.Profile, waiter: Waiter) throws -> [Self] {
        let document = JSONField(
            try JSONValue(parsing: json.octets, name: "the list of credentials", limit: Limit.bulkBytes))
        if document["cookies"] != nil, document["credentials"] == nil {
            throw KeywayError(
                .invalidInput, "this storage state of Playwright's holds no credentials",
                remedy: "save it again with the option `credentials` set to true")
        }
        // WebDriver's reply has the array in `value`; the DevTools protocol and Playwright have it in `credentials`.
        let list = document["value"] ?? document["credentials"] ?? document["credential"] ?? document
        return try (list.value.array == nil ? [list] : list.elements()).map { field in
            try waiter.check()
            return try Self(field, profile: profile)
        }
    }

    private init(_ field: JSONField, profile: VirtualKey.Profile) throws {
        let own = field["keyway"]
        func member(_ name: String) -> JSONField? { field[name] ?? own?[name] }
        extras = try own.map { try CredentialExtras($0, profile: profile) }
        let playwrightID = field["credentialId"] == nil ? field["id"] : nil
        id = try (playwrightID ?? field.required("credentialId")).bytes(count: 1...profile.longestCredentialID)
        key = try Self.key(field.required("privateKey"), profile: profile)
        // Playwright does not say: each of its credentials that has an account is discoverable.
        let hasAccount = try playwrightID != nil && field["userHandle"]?.string().isEmpty == false
        let isDiscoverable = try field["isResidentCredential"]?.bool() ?? hasAccount
        if isDiscoverable, !profile.enables("rk") { throw Self.lacking("discoverable credentials", profile) }
        if let hash = field["rpIdHash"], field["rpId"] == nil, !isDiscoverable {
            (rpID, rpIDHash) = (nil, try hash.bytes(count: 32...32))
        } else {
            let name = try field.required("rpId").string()
            (rpID, rpIDHash) = (name, try Crypto.sha256(Bytes(name.utf8)))
        }
        func name(_ name: String) throws -> String? {
            try member(name).flatMap { try $0.string().isEmpty ? nil : $0.string().truncated(toBytes: 64) }
        }
        user =
            try isDiscoverable
            ? .init(
                id: field.required("userHandle").bytes(count: 1...64), name: name("userName"),
                displayName: name("userDisplayName")) : nil
        // WebDriver writes "no counter" as null, and the DevTools protocol as -1.
        let count = try field["signCount"]?.int(in: -1...Int(clamping: UInt32.max)) ?? 0
        // A counter that has begun goes on under any profile, since a server takes one that falls back for a clone.
        let hasCounter = count > 0 || extras?.hasCounter ?? profile.countsSignatures
        signCount = hasCounter && field.value["signCount"] != .null ? UInt32(exactly: count) : nil
        isBackupEligible = try member("backupEligibility")?.bool()
        isBackedUp = try member("backupState")?.bool()
        largeBlob = try member("largeBlob")?.bytes().octets
        if largeBlob != nil, !profile.enables("largeBlobs") { throw Self.lacking("large blobs", profile) }
        if let missing = extras?.neededExtensions.first(where: { !profile.extensions.contains($0) }) {
            throw Self.lacking("\(missing), which the exported key had", profile)
        }
    }

    /// Stores the credential, and returns those that this destroyed or changed. Throws `keyStoreFull` or
    /// `largeBlobStoreFull` if there is no room.
    func add(to tables: Connection, profile: VirtualKey.Profile) throws -> [Credential] {
        let former = try tables.credential(id: id)
        let same = try former.flatMap { try $0.privateKey().publicKey.isSame(as: key.publicKey) ? $0 : nil }
        let credential = try credential(updating: same, in: tables, profile: profile)
        let sameAccount = try user.flatMap { try tables.credential(rpIDHash: rpIDHash, userID: $0.id) }
        let formerBlob = try largeBlob == nil ? nil : same?.largeBlob(in: tables.largeBlobEntries())
        let isKept = same?.isKeptWhole(in: credential) == true && (formerBlob == nil || formerBlob == largeBlob)

        try tables.add(credential, slots: profile.discoverableSlots)
        if profile.extensions.contains("thirdPartyPayment"), extras != nil || same == nil {
            try tables.markThirdPartyPayment(credentialID: id, extras?.isThirdPartyPayment == true)
        }
        if let largeBlob, let blobKey = credential.largeBlobKey {
            let others = try tables.largeBlobEntries().filter { LargeBlobEntry.open($0, key: blobKey) == nil }
            let array = CBOR.array(others + [try LargeBlobEntry.seal(largeBlob, key: blobKey)]).encoded
            let serialized = try array + Crypto.sha256(array).prefix(16)
            guard serialized.count <= profile.maxLargeBlobArraySize else { throw CTAPStatus.largeBlobStoreFull }
            try tables.setLargeBlobs(serialized)
        }
        return [isKept ? nil : former, sameAccount?.id == id ? nil : sameAccount].compactMap { $0 }
    }

    /// The credential to store. It keeps from `same`, which has its id and private key, whatever the JSON leaves out.
    private func credential(updating same: Credential?, in tables: Connection, profile: VirtualKey.Profile) throws
        -> Credential
    {
        // With the id, because a key with the same seed has drawn the same secret for a credential of its own.
        let secret = try tables.drawSecret() + id
        var credential = try Credential(secret: secret, key: key, rpIDHash: rpIDHash, idLength: 16, profile: profile)
        (credential.id, credential.signCount, credential.hmacSecrets) = (id, signCount, [])
        if let same {
            credential = same
            // A count must never repeat. WebDriver's and Playwright's exports write "no counter" as zero.
            if let signCount, signCount > same.signCount ?? 0 { credential.signCount = signCount }
        }
        describe(&credential)
        if let extras {
            credential.hmacSecrets = extras.hmacSecrets ?? credential.hmacSecrets
            (credential.protection, credential.credBlob) = (extras.protection, extras.credBlob)
            credential.largeBlobKey = extras.largeBlobKey ?? credential.largeBlobKey
        }
        if credential.largeBlobKey == nil, largeBlob != nil || credential.isDiscoverable && extras == nil {
            credential.largeBlobKey = try Credential.largeBlobKey(from: secret)
        }
        return credential
    }

    /// Sets the site, the account and the backup flags, and keeps whichever of them the JSON left out.
    private func describe(_ credential: inout Credential) {
        if rpID != nil || credential.rpIDHash != rpIDHash { (credential.rpID, credential.rpIDHash) = (rpID, rpIDHash) }
        let known = credential.user?.id == user?.id ? credential.user : nil
        credential.isDiscoverable = user != nil
        credential.user = user.map {
            .init(id: $0.id, name: $0.name ?? known?.name, displayName: $0.displayName ?? known?.displayName)
        }
        credential.backupFlags = .backup(
            eligible: isBackupEligible ?? credential.backupFlags.contains(.backupEligible),
            backedUp: isBackedUp ?? credential.backupFlags.contains(.backedUp))
    }

    private static func key(_ field: JSONField, profile: VirtualKey.Profile) throws -> PrivateKey {
        guard let key = PrivateKey(pkcs8: try field.bytes().octets) else {
            throw KeywayError(.invalidInput, "\(field.path) is not a PKCS #8 private key of a kind that WebAuthn uses")
        }
        guard profile.keyKind(for: key.kind.algorithm) != nil else { throw lacking("\(key.kind.algorithm)", profile) }
        return key
    }

    private static func lacking(_ feature: String, _ profile: VirtualKey.Profile) -> KeywayError {
        KeywayError(
            .missingCapability, "a key with the profile \(profile.name) lacks \(feature)",
            remedy: "nothing was imported; use a key with another profile")
    }
}

extension Credential {
    /// Whether `updated` has all that this has. Its counter may be higher, and it may have what this lacks.
    fileprivate func isKeptWhole(in updated: Credential) -> Bool {
        func isKept<Value: Equatable>(_ member: (Credential) -> Value?) -> Bool {
            member(self) == nil || member(self) == member(updated)
        }
        return rpIDHash == updated.rpIDHash && isKept(\.user?.id) && isKept(\.user?.name) && isKept(\.user?.displayName)
            && protection == updated.protection && isKept(\.credBlob) && backupFlags == updated.backupFlags
            && (hmacSecrets.isEmpty || hmacSecrets == updated.hmacSecrets) && isKept(\.largeBlobKey)
    }
}

extension JSONField {
    func bytes(count allowed: ClosedRange<Int>) throws -> Bytes {
        let bytes = try exactBytes().octets
        guard allowed.contains(bytes.count) else {
            throw KeywayError(
                .invalidInput,
                "\(path) has \(bytes.count) bytes, and this key takes from \(allowed.lowerBound) to "
                    + "\(allowed.upperBound)"
            )
        }
        return bytes
    }
}
