internal import KeywayStorage

/// What a key stores for the features of CTAP 2.2.
struct CTAP22State {
    /// The persistentPinUvAuthToken, which outlives power cycles and only lists credentials.
    var persistentToken: Bytes
    /// Names the key until it is reset.
    let identifier: Bytes
    /// Changes whenever a discoverable credential is made, renamed or deleted.
    let storeState: Bytes
    var enforcesPINComplexity: Bool
    var needsLongTouchForReset: Bool

    mutating func revokePersistentToken() throws { persistentToken = try Crypto.random(32) }

    /// The migration to format 2. A file of format 1 has these tables already if its profile used them.
    static let migration = """
        CREATE TABLE IF NOT EXISTS ctap22 (only_row INTEGER PRIMARY KEY, persistent_token BLOB NOT NULL,
            identifier BLOB NOT NULL, store_state BLOB NOT NULL, pin_complexity INTEGER NOT NULL,
            long_touch INTEGER NOT NULL);
        INSERT OR IGNORE INTO ctap22 VALUES (1, randomblob(32), randomblob(16), randomblob(16), 0, 0);
        CREATE TABLE IF NOT EXISTS payment_credentials (id BLOB PRIMARY KEY) WITHOUT ROWID;
        CREATE TRIGGER IF NOT EXISTS account_added AFTER INSERT ON credentials WHEN new.discoverable
            BEGIN UPDATE ctap22 SET store_state = randomblob(16); END;
        CREATE TRIGGER IF NOT EXISTS account_removed AFTER DELETE ON credentials WHEN old.discoverable
            BEGIN UPDATE ctap22 SET store_state = randomblob(16); END;
        CREATE TRIGGER IF NOT EXISTS account_renamed AFTER UPDATE OF user_name ON credentials WHEN new.discoverable
            BEGIN UPDATE ctap22 SET store_state = randomblob(16); END;
        """
}

extension Connection {
    func ctap22State() throws -> CTAP22State {
        let row = try onlyRow("SELECT * FROM ctap22")
        return try CTAP22State(
            persistentToken: row.bytes("persistent_token"), identifier: row.bytes("identifier"),
            storeState: row.bytes("store_state"), enforcesPINComplexity: row.bool("pin_complexity"),
            needsLongTouchForReset: row.bool("long_touch"))
    }

    func changeCTAP22State(_ change: (inout CTAP22State) throws -> Void) throws {
        var state = try ctap22State()
        try change(&state)
        try execute(
            "UPDATE ctap22 SET persistent_token = ?, pin_complexity = ?, long_touch = ?", state.persistentToken,
            state.enforcesPINComplexity, state.needsLongTouchForReset)
    }

    func resetCTAP22State(for profile: VirtualKey.Profile) throws {
        try execute("DELETE FROM payment_credentials")
        try execute(
            "REPLACE INTO ctap22 VALUES (1, ?, ?, ?, ?, ?)", Crypto.random(32), Crypto.random(16), Crypto.random(16),
            profile.pinComplexityPolicy == true, profile.longTouchForReset == true)
    }

    /// Sets or clears the thirdPartyPayment flag, which goes by id.
    func markThirdPartyPayment(credentialID: Bytes, _ isSet: Bool = true) throws {
        try execute(
            isSet ? "REPLACE INTO payment_credentials VALUES (?)" : "DELETE FROM payment_credentials WHERE id = ?",
            credentialID)
    }

    /// Whether the credential was made for third-party payments. Nil on a key without the thirdPartyPayment extension.
    func isThirdPartyPayment(credentialID: Bytes, profile: VirtualKey.Profile) throws -> Bool? {
        guard profile.extensions.contains("thirdPartyPayment") else { return nil }
        return try row("SELECT id FROM payment_credentials WHERE id = ?", credentialID) != nil
    }
}

extension Store {
    func ctap22State() throws -> CTAP22State { try read { try $0.ctap22State() } }

    func isThirdPartyPayment(_ credential: Credential) throws -> Bool? {
        try read { try $0.isThirdPartyPayment(credentialID: credential.id, profile: profile) }
    }
}
