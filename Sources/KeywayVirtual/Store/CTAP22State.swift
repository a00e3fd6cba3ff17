internal import KeywayStorage

/// What a key stores for the features of CTAP 2.2.
///
/// Its tables are added only to the file of a key whose profile has such a feature. Every other file keeps the first
/// format, so it opens without being written to, and still opens in Keyway 0.1.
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

    fileprivate static let schema =
        [
            """
            CREATE TABLE ctap22 (only_row INTEGER PRIMARY KEY, persistent_token BLOB NOT NULL, identifier BLOB NOT NULL,
                store_state BLOB NOT NULL, pin_complexity INTEGER NOT NULL, long_touch INTEGER NOT NULL)
            """,
            "CREATE TABLE payment_credentials (id BLOB PRIMARY KEY) WITHOUT ROWID",
        ]
        + [("added", "INSERT", "new"), ("removed", "DELETE", "old"), ("renamed", "UPDATE OF user_name", "new")].map {
            """
            CREATE TRIGGER account_\($0) AFTER \($1) ON credentials WHEN \($2).discoverable
                BEGIN UPDATE ctap22 SET store_state = randomblob(16); END
            """
        }
}

extension Connection {
    /// The stored state of the CTAP 2.2 features. Nil for a key whose profile needs none.
    func ctap22State(for profile: VirtualKey.Profile) throws -> CTAP22State? {
        guard profile.storesCTAP22State else { return nil }
        let row = try onlyRow("SELECT * FROM ctap22")
        return try CTAP22State(
            persistentToken: row.bytes("persistent_token"), identifier: row.bytes("identifier"),
            storeState: row.bytes("store_state"), enforcesPINComplexity: row.bool("pin_complexity"),
            needsLongTouchForReset: row.bool("long_touch"))
    }

    /// Does nothing on a key whose profile needs no such state.
    func changeCTAP22State(for profile: VirtualKey.Profile, _ change: (inout CTAP22State) throws -> Void) throws {
        guard var state = try ctap22State(for: profile) else { return }
        try change(&state)
        try execute(
            "UPDATE ctap22 SET persistent_token = ?, pin_complexity = ?, long_touch = ?", state.persistentToken,
            state.enforcesPINComplexity, state.needsLongTouchForReset)
    }

    func hasCTAP22Tables() throws -> Bool { try row("SELECT name FROM sqlite_master WHERE name = 'ctap22'") != nil }

    func addCTAP22TablesIfMissing(for profile: VirtualKey.Profile) throws {
        guard profile.storesCTAP22State, try !hasCTAP22Tables() else { return }
        for statement in CTAP22State.schema { try execute(statement) }
        try resetCTAP22State(for: profile)
    }

    func resetCTAP22State(for profile: VirtualKey.Profile) throws {
        guard profile.storesCTAP22State else { return }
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
    /// The stored state of the CTAP 2.2 features. Nil for a key whose profile needs none.
    func ctap22State() throws -> CTAP22State? {
        profile.storesCTAP22State ? try read { try $0.ctap22State(for: profile) } : nil
    }

    func isThirdPartyPayment(_ credential: Credential) throws -> Bool? {
        try read { try $0.isThirdPartyPayment(credentialID: credential.id, profile: profile) }
    }
}
