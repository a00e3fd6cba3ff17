import FoundationEssentials
internal import KeywayStorage

/// One credential that has been read from any ``CredentialFormat`` and checked against a profile.
struct ImportedCredential {
    private let saved: SavedCredential
    /// The credential's account. Nil if it is not discoverable.
    private let user: Credential.User?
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
        extras = try field["keyway"].map { try CredentialExtras($0, profile: profile) }
        let saved = try SavedCredential(field, longestID: profile.longestCredentialID, counts: profile.countsSignatures)
        self.saved = saved
        user = saved.userHandle.map {
            .init(
                id: $0, name: saved.userName?.truncated(toBytes: 64),
                displayName: saved.userDisplayName?.truncated(toBytes: 64))
        }
        let algorithm = saved.key.kind.algorithm
        if profile.keyKind(for: algorithm) == nil { throw Self.lacking("\(algorithm)", profile) }
        if user != nil, !profile.enables("rk") { throw Self.lacking("discoverable credentials", profile) }
        if saved.largeBlob != nil, !profile.enables("largeBlobs") { throw Self.lacking("large blobs", profile) }
        if let missing = extras?.neededExtensions.first(where: { !profile.extensions.contains($0) }) {
            throw Self.lacking("\(missing), which the exported key had", profile)
        }
    }

    /// Stores the credential, and returns those that this destroyed or changed. Throws `keyStoreFull` or
    /// `largeBlobStoreFull` if there is no room.
    func add(to tables: Connection, profile: VirtualKey.Profile) throws -> [Credential] {
        let former = try tables.credential(id: saved.id)
        let same = try former.flatMap { try $0.privateKey().publicKey.isSame(as: saved.key.publicKey) ? $0 : nil }
        let credential = try credential(updating: same, in: tables, profile: profile)
        let sameAccount = try user.flatMap { try tables.credential(rpIDHash: saved.rpIDHash, userID: $0.id) }
        let formerBlob = try saved.largeBlob == nil ? nil : same?.largeBlob(in: tables.largeBlobEntries())
        let isKept = same?.isKeptWhole(in: credential) == true && (formerBlob == nil || formerBlob == saved.largeBlob)

        try tables.add(credential, slots: profile.discoverableSlots)
        if profile.extensions.contains("thirdPartyPayment"), extras != nil || same == nil {
            try tables.markThirdPartyPayment(credentialID: saved.id, extras?.isThirdPartyPayment == true)
        }
        if let largeBlob = saved.largeBlob, let blobKey = credential.largeBlobKey {
            let others = try tables.largeBlobEntries().filter { LargeBlobEntry.open($0, key: blobKey) == nil }
            let serialized = try LargeBlobArray.serialized(others + [LargeBlobEntry.seal(largeBlob, key: blobKey)])
            guard serialized.count <= profile.maxLargeBlobArraySize else { throw CTAPStatus.largeBlobStoreFull }
            try tables.setLargeBlobs(serialized)
        }
        return [isKept ? nil : former, sameAccount?.id == saved.id ? nil : sameAccount].compactMap { $0 }
    }

    /// The credential to store. It keeps from `same`, which has its id and private key, whatever the JSON leaves out.
    private func credential(updating same: Credential?, in tables: Connection, profile: VirtualKey.Profile) throws
        -> Credential
    {
        // With the id, because a key with the same seed has drawn the same secret for a credential of its own.
        let secret = try tables.drawSecret() + saved.id
        var credential = try Credential(
            secret: secret, key: saved.key, rpIDHash: saved.rpIDHash, idLength: 16, profile: profile)
        (credential.id, credential.signCount, credential.hmacSecrets) = (saved.id, saved.signCount, [])
        if let same {
            credential = same
            // A count must never repeat. WebDriver's and Playwright's exports write "no counter" as zero.
            if let count = saved.signCount, count > same.signCount ?? 0 { credential.signCount = count }
        }
        describe(&credential)
        if let extras {
            credential.hmacSecrets = extras.hmacSecrets ?? credential.hmacSecrets
            (credential.protection, credential.credBlob) = (extras.protection, extras.credBlob)
            credential.largeBlobKey = extras.largeBlobKey ?? credential.largeBlobKey
        }
        if credential.largeBlobKey == nil, saved.largeBlob != nil || credential.isDiscoverable && extras == nil {
            credential.largeBlobKey = try Credential.largeBlobKey(from: secret)
        }
        return credential
    }

    /// Sets the site, the account and the backup flags, and keeps whichever of them the JSON left out.
    private func describe(_ credential: inout Credential) {
        if saved.rpID != nil || credential.rpIDHash != saved.rpIDHash {
            (credential.rpID, credential.rpIDHash) = (saved.rpID, saved.rpIDHash)
        }
        let known = credential.user?.id == user?.id ? credential.user : nil
        credential.isDiscoverable = user != nil
        credential.user = user.map {
            .init(id: $0.id, name: $0.name ?? known?.name, displayName: $0.displayName ?? known?.displayName)
        }
        credential.backupFlags = .backup(
            eligible: saved.isBackupEligible ?? credential.backupFlags.contains(.backupEligible),
            backedUp: saved.isBackedUp ?? credential.backupFlags.contains(.backedUp))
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
