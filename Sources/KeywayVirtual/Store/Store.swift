internal import KeywayStorage

/// What a key keeps without power. No row is cached, because other processes may share the file.
struct Store: Sendable {
    let database: Database
    let profile: VirtualKey.Profile
    /// False if the file already held a key.
    let isNew: Bool
    /// Loading a key costs twice as much as signing with it, and a test tends to use the same one again.
    private let lastKey = Locked<(bytes: Bytes, key: PrivateKey)?>(nil)

    private static let format = Database.Format(
        name: "virtual key", applicationID: 0x4B57_564B,  // "KWVK"
        migrations: [
            """
            CREATE TABLE identity (profile BLOB NOT NULL, seed BLOB, draws INTEGER NOT NULL DEFAULT 0,
                discoverable_count INTEGER NOT NULL DEFAULT 0);
            CREATE TABLE settings (only_row INTEGER PRIMARY KEY, pin_hash BLOB, pin_length INTEGER, pin_tries INTEGER,
                finger_tries INTEGER, min_pin_length INTEGER, min_pin_rp_ids BLOB, force_pin_change INTEGER,
                always_uv INTEGER, enterprise INTEGER);
            CREATE TABLE fingerprints (id BLOB NOT NULL UNIQUE, name TEXT);
            CREATE TABLE large_blobs (only_row INTEGER PRIMARY KEY, serialized BLOB NOT NULL);
            CREATE TABLE credentials (serial INTEGER PRIMARY KEY, id BLOB NOT NULL UNIQUE, rp_id_hash BLOB NOT NULL,
                rp_id TEXT, discoverable INTEGER NOT NULL, user_id BLOB, user_name TEXT, user_display_name TEXT,
                algorithm INTEGER NOT NULL, private_key BLOB NOT NULL, sign_count INTEGER, protection INTEGER NOT NULL,
                hmac_secrets BLOB NOT NULL, cred_blob BLOB, large_blob_key BLOB, backup_flags INTEGER NOT NULL);
            CREATE UNIQUE INDEX accounts ON credentials (rp_id_hash, user_id) WHERE discoverable;
            CREATE TRIGGER slot_taken AFTER INSERT ON credentials WHEN new.discoverable
                BEGIN UPDATE identity SET discoverable_count = discoverable_count + 1; END;
            CREATE TRIGGER slot_freed AFTER DELETE ON credentials WHEN old.discoverable
                BEGIN UPDATE identity SET discoverable_count = discoverable_count - 1; END;
            """
        ])

    /// Opens the key at `path`, or with nil makes one in memory. The other arguments describe a key that is new.
    init(path: String?, profile: VirtualKey.Profile, pin: String?, seed: String?) throws {
        var settings = Settings(factory: profile)
        if let pin { try settings.setStartingPIN(pin, profile: profile) }
        var isNew = false
        database = try Database(path: path, format: Self.format) { tables in
            isNew = true
            try tables.execute(
                "INSERT INTO identity (profile, seed) VALUES (?, ?)", profile.jsonValue.encoded,
                try seed.map { try Crypto.sha256(Bytes($0.utf8)) })
            try tables.save(settings)
            if profile.hasFingerprintReader, profile.enables("uv") { try tables.addFingerprint(id: [0, 1]) }
        }
        self.isNew = isNew
        self.profile = isNew ? profile : try database.read { try $0.profile() }
    }

    func read<Value>(_ body: (Connection) throws -> Value) throws -> Value { try database.read(body) }

    @discardableResult
    func write<Value>(_ body: (Connection) throws -> Value) throws -> Value { try database.write(body) }

    func signingKey(of credential: Credential) throws -> PrivateKey {
        try lastKey.withLock { last in
            if let last, last.bytes == credential.keyBytes, last.key.kind == credential.kind { return last.key }
            let key = try credential.privateKey()
            last = (credential.keyBytes, key)
            return key
        }
    }

    /// Changes the settings as they are now, which another process may have changed since the command began.
    func changeSettings(_ change: (inout Settings) throws -> Void) throws {
        try write { tables in
            var settings = try tables.settings()
            try change(&settings)
            try tables.save(settings)
        }
    }

    /// Erases everything but the profile and the seed, whose draws go on, so that no erased credential comes back.
    func reset() throws {
        try write { tables in
            for table in ["credentials", "fingerprints", "large_blobs"] { try tables.execute("DELETE FROM \(table)") }
            try tables.save(Settings(factory: profile))
        }
    }
}

extension Connection {
    /// The one row of `identity` or `settings`.
    func onlyRow(_ sql: String) throws -> Row {
        guard let row = try row(sql) else { throw damaged("the key's settings are missing") }
        return row
    }

    fileprivate func profile() throws -> VirtualKey.Profile {
        let json = try onlyRow("SELECT profile FROM identity").bytes("profile")
        guard let profile = try? VirtualKey.Profile(JSONValue(parsing: json)) else {
            throw damaged("its profile cannot be read")
        }
        return profile
    }

    /// Secret bytes for a new credential: random, or on a seeded key the next in a sequence that the seed fixes.
    func drawSecret() throws -> Bytes {
        let identity = try onlyRow("SELECT seed, draws FROM identity")
        guard let seed = try identity.optionalBytes("seed") else { return try Crypto.random(32) }
        try execute("UPDATE identity SET draws = draws + 1")
        return try Crypto.hmacSHA256(key: seed, Bytes(bigEndian: Int64(try identity.int("draws"))))
    }

    /// The serialized large-blob array with its checksum; at first, that of an empty array.
    func largeBlobs() throws -> Bytes {
        try row("SELECT serialized FROM large_blobs")?.bytes("serialized") ?? [0x80] + Crypto.sha256([0x80]).prefix(16)
    }

    func setLargeBlobs(_ serialized: Bytes) throws { try execute("REPLACE INTO large_blobs VALUES (1, ?)", serialized) }

    func fingerprints() throws -> [(id: Bytes, name: String?)] {
        try rows("SELECT id, name FROM fingerprints ORDER BY rowid").map {
            try ($0.bytes("id"), $0.optionalText("name"))
        }
    }

    func addFingerprint(id: Bytes) throws { try execute("REPLACE INTO fingerprints (id) VALUES (?)", id) }

    /// False if there is no such fingerprint.
    func renameFingerprint(id: Bytes, to name: String) throws -> Bool {
        try execute("UPDATE fingerprints SET name = ? WHERE id = ?", name, id) > 0
    }

    /// False if there is no such fingerprint.
    func removeFingerprint(id: Bytes) throws -> Bool { try execute("DELETE FROM fingerprints WHERE id = ?", id) > 0 }
}
