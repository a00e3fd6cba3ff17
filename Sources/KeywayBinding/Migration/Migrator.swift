import FoundationEssentials
import KeywayVault

/// Moves legacy records into the store. Each is stored durably before its files go, so it can be stopped anywhere.
struct Migrator: Sendable {
    /// How far a record has got: its key is still only in the legacy folder, or it is in the store.
    enum Progress {
        case waiting(SigningKey)
        case stored(StoredKey)
    }

    private static let prompt = Prompt(
        title: "Protect your bound key", subtitle: "", description: "It is being moved from an earlier version.")

    let store: KeyStore
    let config: DeviceBindingConfig
    var cleansUp = true
    /// The server that the keys are wanted for, if it is known.
    var server: Origin?

    private var folder: LegacyFolder {
        get throws { try LegacyFolder(config.userKeyStorage) }
    }

    /// Migrates every record that can be, asking the user for what each protection needs.
    func migrateAll(_ names: [String]) async throws -> MigrationReport {
        config.logger?.info("migration starts: found \(names.count) legacy records")
        var report = MigrationReport()
        var isAnyReadable = false
        var undeleted: KeywayError?
        for name in names {
            do {
                // A record that has gone was migrated by another process.
                guard var record = try folder.record(name) else { continue }
                isAnyReadable = true
                if let server { record.key.assign(to: server) }
                switch try await progress(of: record) {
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
            } catch let error as KeywayError {
                throw error.noting(report.migrated.map { "the key of \($0.label.quoted) has been migrated" })
            }
        }
        config.logger?.info("migration ends: \(report.migrated.count) migrated, \(report.left.count) left")
        if !isAnyReadable, let problem = report.problem { throw MigrationError.invalidLegacyData(problem) }
        if let undeleted { throw MigrationError.failedToDeleteLegacyData(undeleted) }
        return report
    }

    /// Migrates the records of type NONE, which need no prompt, and returns the others. It never fails, because
    /// a bad legacy record must not keep another user from signing in.
    func migrateUnprotected() async -> [LegacyRecord] {
        guard let names = try? folder.names(), !names.isEmpty else { return [] }
        config.logger?.info("migration starts: found \(names.count) legacy records")
        var waiting: [LegacyRecord] = []
        var storedCount = 0
        for name in names {
            do {
                guard let record = try folder.record(name) else { continue }
                switch try await progress(of: record, isAutomatic: true) {
                case .stored(let stored): if !stored.keepsLegacyFiles { cleanUp(record) }
                case .waiting where record.key.authType != .none:
                    waiting.append(record)
                    continue
                case .waiting: _ = try await migrate(record, using: Unlocker())
                }
                storedCount += 1
            } catch {
                config.logger?.warn("left the legacy record \(name) where it is: \(error)")
            }
        }
        config.logger?.info("migration ends: \(storedCount) migrated, \(names.count - storedCount) left")
        return waiting
    }

    /// Migrates one record, and gives its key so that the user is not asked a second time.
    func migrate(_ record: LegacyRecord, using unlocker: Unlocker) async throws -> SigningKey {
        switch try await progress(of: record, isAutomatic: true) {
        case .waiting(let key):
            try await save(key, as: record, using: unlocker, isAutomatic: true)
            cleanUp(record)
            return key
        case .stored(let stored):
            // Another process has just migrated it.
            guard let sealed = stored.sealed else { throw Self.missingKey(record) }
            return try await sealed.open(using: unlocker)
        }
    }

    /// Removes the legacy files that these stored keys were migrated from.
    func removeFiles(of keys: [UserKey]) async throws {
        for record in (try? folder.names())?.compactMap({ try? folder.record($0) }) ?? [] {
            guard case .stored(let stored) = try? await progress(of: record), keys.contains(stored.key) else {
                continue
            }
            try folder.remove(record)
        }
    }

    /// Says how far the record's migration has got. Throws if the record cannot be migrated as it is. `isAutomatic` is
    /// true within binding and signing.
    func progress(of record: LegacyRecord, isAutomatic: Bool = false) async throws -> Progress {
        _ = try record.key.authType.protection()
        // The file is read first: if another process has removed it, the store already has its key.
        let key = try folder.privateKey(of: record)
        let existing = try await stored {
            rivals(of: record, in: try await store.contents().bindings, isAutomatic: isAutomatic)
        }
        guard existing.isEmpty else { return .stored(try copy(of: record, key, among: existing)) }
        guard let key else { throw Self.missingKey(record) }
        return .waiting(key)
    }

    private func save(_ key: SigningKey, as record: LegacyRecord, using unlocker: Unlocker, isAutomatic: Bool = false)
        async throws
    {
        let protection = try record.key.authType.protection()
        let sealed = try await SealedKey(key, user: record.key.userId, protection: protection, using: unlocker)
        let new = StoredKey(key: record.key, sealed: sealed, legacy: (try Self.fingerprint(key), !cleansUp))
        let kept = try await stored {
            try await store.update { bindings in
                let existing = rivals(of: record, in: bindings, isAutomatic: isAutomatic)
                guard existing.isEmpty else { return existing }
                bindings[id: Binding.id(for: new.key)].ring.add(new.ringKey, expiry: Date())
                bindings[id: Binding.id(for: new.key)].ring.note(.confirmed, for: key.kid)
                return [new]
            }
        }
        _ = try copy(of: record, key, among: kept)
        config.logger?.info("migrated the key \(key.kid) of \(record.key.userId)")
    }

    /// The stored keys that keep a record from being migrated: the same key, and the user's other keys at this server.
    /// Keys that the server refused do not count. In automatic migration, only records with a confirmed key count.
    private func rivals(of record: LegacyRecord, in bindings: [Binding], isAutomatic: Bool) -> [StoredKey] {
        bindings.flatMap { binding in
            let isInUse = isAutomatic ? binding.hasProvenKey : !binding.isDoubtful
            return binding.keys.filter { stored in
                let key = stored.key
                return key.userId == record.key.userId
                    && (key.kid == record.key.kid || (isInUse && server.map(key.mayBelong) != false))
            }
        }
    }

    /// The stored copy of the record's key. Throws if `existing` holds only other keys, since the record's files may
    /// then be the only copy of its own.
    private func copy(of record: LegacyRecord, _ key: SigningKey?, among existing: [StoredKey]) throws -> StoredKey {
        guard let stored = existing.first(where: { $0.key.kid == record.key.kid }), let legacy = stored.legacy,
            try key.map(Self.fingerprint) ?? legacy.fingerprint == legacy.fingerprint
        else {
            throw KeywayError(
                .alreadyRegistered, "\(record.key.label) already has another bound key on this machine",
                remedy: Remedy(
                    "if that one is for another server, name this one's server; otherwise delete one of them",
                    hint:
                        "if that one is for another server, name this one's with --server; otherwise delete one of them"
                ))
        }
        return stored
    }

    @discardableResult
    private func cleanUp(_ record: LegacyRecord) -> KeywayError? {
        do {
            if cleansUp { try folder.remove(record) }
            config.logger?.info("\(cleansUp ? "removed" : "kept") the legacy files of \(record.name)")
            return nil
        } catch {
            config.logger?.warn("\(error)")
            return KeywayError(error)
        }
    }

    /// Turns a failure of the store into a `MigrationError`, which ends the migration: it would fail for every record.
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
