internal import KeywayStorage

/// A key's persistent state. Nothing is cached, because other processes may share its file.
struct Store: Sendable {
    private let database: Database
    let profile: VirtualKey.Profile
    /// Whether opening the store made the key. False if the file already held a key.
    let isNew: Bool
    /// Ends a wait for the file while another process has it locked.
    private var waiter = Waiter()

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
            """,
            CTAP22State.migration,
        ])

    /// Opens the key at `path`, or with nil makes one in memory. The other arguments describe a key that is new.
    init(path: String?, profile: VirtualKey.Profile, pin: String?, seed: String?, waiter: Waiter = Waiter()) throws {
        var isNew = false
        let database = try Self.open(path, profile: profile, pin: pin, seed: seed, waiter: waiter) { isNew = true }
        try self.init(database, newProfile: isNew ? profile : nil, waiter: waiter)
    }

    /// Opens the key at `path`. A missing one reads as a new standard key, and is made at its first change: after
    /// `prepare`, and before `didMake`.
    init(
        madeOnFirstChange path: String, waiter: Waiter, prepare: @escaping @Sendable () throws -> Void = {},
        didMake: @escaping @Sendable () -> Void = {}
    ) throws {
        let database = try Database.madeOnFirstWrite(path, waiter: waiter) { path, waiter in
            if path != nil { try prepare() }
            var isNew = false
            let database = try Self.open(path, profile: .standard, pin: nil, seed: nil, waiter: waiter) { isNew = true }
            if isNew, path != nil { didMake() }
            return database
        }
        try self.init(database, newProfile: nil, waiter: waiter)
    }

    private static func open(
        _ path: String?, profile: VirtualKey.Profile, pin: String?, seed: String?, waiter: Waiter, ifNew: () -> Void
    ) throws -> Database {
        var settings = Settings(factory: profile)
        if let pin { try settings.setStartingPIN(pin, profile: profile) }
        return try Database(path: path, format: format, waiter: waiter) { tables in
            ifNew()
            try tables.execute(
                "INSERT INTO identity (profile, seed) VALUES (?, ?)", profile.jsonValue.encoded,
                seed.map(hash(ofSeed:)))
            try tables.save(settings)
            try tables.resetCTAP22State(for: profile)
            if profile.hasFingerprintReader, profile.enables("uv") { try tables.addFingerprint(id: [0, 1]) }
        }
    }

    private static func hash(ofSeed seed: String) throws -> Bytes { try Crypto.sha256(Bytes(seed.utf8)) }

    /// How this key differs from one that is described so, in words that follow "a key". Nil if it does not.
    func difference(profile wanted: VirtualKey.Profile?, pin: String?, seed: String?) throws -> String? {
        if let wanted, !wanted.describes(profile) {
            let other = wanted.name == profile.name ? "whose members differ" : "not \(wanted.name.quoted)"
            return "with the profile \(profile.name.quoted), \(other)"
        }
        let (pinHash, seedHash) = try read {
            try ($0.settings().pinHash, $0.onlyRow("SELECT seed FROM identity").optionalBytes("seed"))
        }
        if let seed, try Self.hash(ofSeed: seed) != seedHash {
            return "with \(seedHash == nil ? "no" : "another") seed"
        }
        if let pin, try Settings.hash(ofPIN: pin.nfcBytes) != pinHash {
            return "with \(pinHash == nil ? "no" : "another") PIN"
        }
        return nil
    }

    /// Opens a file that already holds a key. A missing, empty or foreign file is an error, and is left as it is.
    init(existing path: String, waiter: Waiter = Waiter()) throws {
        let database = try Database(existing: path, format: Self.format, waiter: waiter)
        try self.init(database, newProfile: nil, waiter: waiter)
    }

    private init(_ database: Database, newProfile: VirtualKey.Profile?, waiter: Waiter) throws {
        let profile = try newProfile ?? database.read(waiter: waiter) { try $0.profile() }
        (self.database, self.profile, isNew) = (database, profile, newProfile != nil)
    }

    /// The same store, whose waits for a locked file end when `waiter` is stopped.
    func waiting(with waiter: Waiter) -> Store {
        var copy = self
        copy.waiter = waiter
        return copy
    }

    func read<Value>(_ body: (Connection) throws -> Value) throws -> Value { try database.read(waiter: waiter, body) }

    @discardableResult
    func write<Value>(_ body: (Connection) throws -> Value) throws -> Value {
        try database.write(waiter: waiter, body)
    }

    func settings() throws -> Settings { try read { try $0.settings() } }

    /// Changes the settings as they are now, which another process may have changed since the command began.
    func changeSettings(_ change: (inout Settings) throws -> Void) throws {
        try write { tables in
            var settings = try tables.settings()
            try change(&settings)
            try tables.save(settings)
        }
    }

    /// Erases everything but the profile and the seed. A seeded key continues its sequence, so no erased id is made again.
    func reset() throws {
        try write { tables in
            for table in ["credentials", "fingerprints", "large_blobs"] { try tables.execute("DELETE FROM \(table)") }
            try tables.save(Settings(factory: profile))
            try tables.resetCTAP22State(for: profile)
        }
    }
}
