import KeywayVault

/// Moves legacy records into the store. Each is stored durably before its files go, so it can be stopped anywhere.
struct Migrator: Sendable {
    /// What is left to do for a record.
    enum Standing {
        case waiting(SigningKey)
        case stored(StoredKey)
    }

    private static let prompt = Prompt(
        title: "Protect your bound key", subtitle: "", description: "It is being moved from an earlier version.")

    let store: KeyStore
    let config: DeviceBindingConfig
    var cleansUp = true
    /// The host that the keys are for, if it is known.
    var server: String?

    private var folder: LegacyFolder {
        get throws { try LegacyFolder(config.userKeyStorage) }
    }

    /// Migrates every record that can be, asking the user for what each protection needs.
    func migrateAll(_ names: [String]) async throws -> MigrationReport {
        config.logger?.info("found \(names.count) legacy records")
        var report = MigrationReport()
        var isAnyReadable = false
        var undeleted: KeywayError?
        for name in names {
            do {
                var record = try folder.record(name)
                isAnyReadable = true
                record.key.server = server ?? record.key.server
                switch try await standing(of: record) {
                case .stored(let stored): record.key = stored.key
                case .waiting(let key):
                    let unlocker = config.unlocker(for: record.key.label, prompt: Self.prompt)
                    try await save(key, as: record, using: unlocker)
                }
                report.migrated.append(record.key)
                undeleted = cleanUp(record) ?? undeleted
            } catch let error as KeywayError where error.code != .cancelled {
                config.logger?.warn("left \(name) where it is: \(error)")
                report.left.append(MigrationReport.Leftover(name: name, reason: error))
            }
        }
        if !isAnyReadable, let problem = report.problem { throw MigrationError.invalidLegacyData(problem) }
        if let undeleted { throw MigrationError.failedToDeleteLegacyData(undeleted) }
        return report
    }

    /// What can be done without asking anybody. Gives the records that wait for their protection. It never fails:
    /// a bad legacy record must not keep another user from signing in.
    func migrateUnprotected() async -> [LegacyRecord] {
        var waiting: [LegacyRecord] = []
        for name in (try? folder.names()) ?? [] {
            do {
                let record = try folder.record(name)
                switch try await standing(of: record) {
                case .stored(let stored): if !stored.keepsLegacyFiles { cleanUp(record) }
                case .waiting where record.key.authType != .none: waiting.append(record)
                case .waiting: _ = try await migrate(record, using: Unlocker())
                }
            } catch {
                config.logger?.warn("left the legacy record \(name) where it is: \(error)")
            }
        }
        return waiting
    }

    /// Migrates one record, and gives its key so that the user is not asked a second time.
    func migrate(_ record: LegacyRecord, using unlocker: Unlocker) async throws -> SigningKey {
        guard let key = try folder.privateKey(of: record) else { throw Self.missingKey(record) }
        try await save(key, as: record, using: unlocker)
        cleanUp(record)
        return key
    }

    /// Removes only records whose very key is in the store.
    func removeFiles(ofStoredKeys isChosen: (UserKey) -> Bool) async throws {
        for record in (try? folder.names())?.compactMap({ try? folder.record($0) }) ?? [] {
            guard case .stored(let stored) = try? await standing(of: record), isChosen(stored.key) else { continue }
            try folder.remove(record)
        }
    }

    /// Throws if the record can never be migrated as it is.
    func standing(of record: LegacyRecord) async throws -> Standing {
        _ = try record.key.authType.protection()
        let key = try folder.privateKey(of: record)
        let existing = try await stored { try await store.all() }.filter { competes($0.key, with: record) }
        guard existing.isEmpty else { return .stored(try copy(of: record, key, among: existing)) }
        guard let key else { throw Self.missingKey(record) }
        return .waiting(key)
    }

    private func save(_ key: SigningKey, as record: LegacyRecord, using unlocker: Unlocker) async throws {
        let protection = try record.key.authType.protection()
        let sealed = try await SealedKey(key, user: record.key.userId, protection: protection, using: unlocker)
        let new = StoredKey(key: record.key, sealed: sealed, legacy: (try Self.fingerprint(key), !cleansUp))
        let kept = try await stored { try await store.add(new) { competes($0, with: record) } }
        _ = try copy(of: record, key, among: kept)
        config.logger?.info("migrated the key \(key.kid) of \(record.key.userId)")
    }

    /// The user's key at one server says nothing of a record that is wanted at another.
    private func competes(_ key: UserKey, with record: LegacyRecord) -> Bool {
        key.userId == record.key.userId && (key.kid == record.key.kid || server.map(key.serves) != false)
    }

    /// A record counts as stored only if this very key is; its files may hold the only copy of any other.
    private func copy(of record: LegacyRecord, _ key: SigningKey?, among existing: [StoredKey]) throws
        -> StoredKey
    {
        guard let stored = existing.first(where: { $0.key.kid == record.key.kid }), let legacy = stored.legacy,
            try key.map(Self.fingerprint) ?? legacy.fingerprint == legacy.fingerprint
        else {
            throw KeywayError(
                .alreadyRegistered, "\(record.key.label) already has another bound key on this machine",
                remedy: "if that one is for another server, name this one's with --server; otherwise delete one of them"
            )
        }
        return stored
    }

    @discardableResult
    private func cleanUp(_ record: LegacyRecord) -> KeywayError? {
        guard cleansUp else { return nil }
        do {
            try folder.remove(record)
            return nil
        } catch {
            config.logger?.warn("\(error)")
            return KeywayError(error)
        }
    }

    /// A store that fails would fail for every record.
    private func stored(_ access: () async throws -> [StoredKey]) async throws -> [StoredKey] {
        do {
            return try await access()
        } catch {
            throw MigrationError.failedToSaveKeys(KeywayError(error))
        }
    }

    private static func fingerprint(_ key: SigningKey) throws -> String {
        let jwk = try key.jwk()
        return try Crypto.sha256(JSONValue([jwk["x"] ?? .null, jwk["y"] ?? .null]).encoded).hex
    }

    private static func missingKey(_ record: LegacyRecord) -> KeywayError {
        KeywayError(
            .noCredential, "\(record.name).pem, its private key, is missing", remedy: "restore it, or bind again")
    }
}
