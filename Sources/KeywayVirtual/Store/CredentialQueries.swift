internal import KeywayStorage

extension Connection {
    func credential(id: Bytes) throws -> Credential? {
        try row("SELECT * FROM credentials WHERE id = ?", id).map(credential)
    }

    /// Those of `ids` that this key made for the site, in the order given.
    func credentials(ids: [Bytes], rpIDHash: Bytes) throws -> [Credential] {
        try ids.compactMap { try credential(id: $0) }.filter { $0.rpIDHash == rpIDHash }
    }

    /// The site's accounts, newest first.
    func discoverableCredentials(rpIDHash: Bytes) throws -> [Credential] {
        try rows("SELECT * FROM credentials WHERE discoverable AND rp_id_hash = ? ORDER BY serial DESC", rpIDHash)
            .map(credential)
    }

    /// The site's accounts that have `name` as their name, their display name or their id in base64url.
    func discoverableCredentials(rpIDHash: Bytes, called name: String) throws -> [Credential] {
        let condition = "rp_id_hash = ? AND (? IN (user_name, user_display_name) OR user_id = ?)"
        return try rows(
            "SELECT * FROM credentials WHERE discoverable AND " + condition, rpIDHash, name, Bytes(base64: name)
        )
        .map(credential)
    }

    /// The discoverable credential of one account.
    func credential(rpIDHash: Bytes, userID: Bytes) throws -> Credential? {
        try row("SELECT * FROM credentials WHERE discoverable AND rp_id_hash = ? AND user_id = ?", rpIDHash, userID)
            .map(credential)
    }

    func allCredentials() throws -> [Credential] {
        try rows("SELECT * FROM credentials ORDER BY serial").map(credential)
    }

    /// The sites that have discoverable credentials.
    func relyingParties() throws -> [(id: String, hash: Bytes)] {
        try rows(
            "SELECT rp_id, rp_id_hash FROM credentials WHERE discoverable GROUP BY rp_id_hash ORDER BY min(serial)"
        )
        .map { try ($0.text("rp_id"), $0.bytes("rp_id_hash")) }
    }

    /// Takes the place of one with the same id, or of a discoverable one for the same account.
    ///
    /// Throws `keyStoreFull` if it needs a slot beyond `slots`.
    func add(_ credential: Credential, slots: Int) throws {
        try removeCredential(id: credential.id)
        let user = credential.user
        if credential.isDiscoverable {
            try execute(
                "DELETE FROM credentials WHERE discoverable AND rp_id_hash = ? AND user_id = ?", credential.rpIDHash,
                user?.id)
            guard try settings().discoverableCount < slots else { throw CTAPStatus.keyStoreFull }
        }
        try execute(
            "INSERT INTO credentials VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", credential.id,
            credential.rpIDHash, credential.rpID, credential.isDiscoverable, user?.id, user?.name, user?.displayName,
            credential.kind.algorithm.rawValue, credential.keyBytes, credential.signCount.map { Int($0) },
            credential.protection.rawValue, credential.hmacSecrets, credential.credBlob, credential.largeBlobKey,
            Int(credential.backupFlags.rawValue))
    }

    func removeCredential(id: Bytes) throws { try execute("DELETE FROM credentials WHERE id = ?", id) }

    func rename(credentialID: Bytes, name: String?, displayName: String?) throws {
        try execute(
            "UPDATE credentials SET user_name = ?, user_display_name = ? WHERE id = ?", name, displayName, credentialID)
    }

    /// Advances a signature counter; nil if the credential is gone. At its maximum it fails, since it must never repeat.
    fileprivate func advanceCounter(credentialID: Bytes) throws -> UInt32? {
        guard let row = try row("SELECT serial, sign_count FROM credentials WHERE id = ?", credentialID) else {
            return nil
        }
        guard let count = try row.optionalInt("sign_count").map(UInt32.init(clamping:)) else { return 0 }
        guard count < .max else { throw CTAPStatus.other }
        try execute("UPDATE credentials SET sign_count = ? WHERE serial = ?", Int(count) + 1, row.int("serial"))
        return count + 1
    }

    private func credential(_ row: Row) throws -> Credential {
        guard let kind = COSEAlgorithm(rawValue: try row.int("algorithm")).signingKind,
            let protection = Credential.Protection(rawValue: try row.int("protection"))
        else { throw damaged("a credential cannot be read") }
        let user = try row.optionalBytes("user_id").map { id in
            try Credential.User(
                id: id, name: row.optionalText("user_name"), displayName: row.optionalText("user_display_name"))
        }
        return try Credential(
            id: row.bytes("id"), rpIDHash: row.bytes("rp_id_hash"), rpID: row.optionalText("rp_id"),
            isDiscoverable: row.bool("discoverable"), user: user, kind: kind, keyBytes: row.bytes("private_key"),
            signCount: row.optionalInt("sign_count").map { UInt32(clamping: $0) }, protection: protection,
            hmacSecrets: row.bytes("hmac_secrets"), credBlob: row.optionalBytes("cred_blob"),
            largeBlobKey: row.optionalBytes("large_blob_key"),
            backupFlags: .init(rawValue: UInt8(clamping: row.int("backup_flags"))))
    }
}

extension Store {
    /// Makes and stores a credential, once `complete` has filled in what the request adds.
    func makeCredential(
        _ kind: KeyKind, rpIDHash: Bytes, idLength: Int, isThirdPartyPayment: Bool = false,
        complete: (inout Credential, _ secret: Bytes) throws -> Void = { _, _ in }
    ) throws -> (credential: Credential, key: PrivateKey) {
        // Making an RSA key can take a second, so it is done before the file is locked.
        let rsaKey = kind.isRSA ? try PrivateKey.generate(kind) : nil
        return try write { tables in
            var secret = try tables.drawSecret()
            // Skips ids that are taken: a seeded key may have imported credentials of a key with the same seed.
            while try tables.credential(id: Credential.deriveID(from: secret, length: idLength)) != nil {
                secret = try tables.drawSecret()
            }
            let key = try rsaKey ?? Credential.deriveKey(kind, from: secret)
            var credential = try Credential(
                secret: secret, key: key, rpIDHash: rpIDHash, idLength: idLength, profile: profile)
            try complete(&credential, secret)
            try tables.add(credential, slots: profile.discoverableSlots)
            if isThirdPartyPayment { try tables.markThirdPartyPayment(credentialID: credential.id) }
            return (credential, key)
        }
    }

    /// Advances each credential's signature counter in one transaction, and gives the new values.
    ///
    /// The value is zero for a credential that does not count, and nil for one that has been deleted.
    func advanceCounters(of credentials: ArraySlice<Credential>) throws -> [UInt32?] {
        guard credentials.contains(where: { $0.signCount != nil }) else { return credentials.map { _ in 0 } }
        return try write { tables in
            try credentials.map { try tables.advanceCounter(credentialID: $0.id) }
        }
    }
}
