import FoundationEssentials

/// Moves keys from the legacy store, a folder of `NAME.json` and `NAME.pem`, into Keyway's.
///
/// Binding and signing do this by themselves for keys without protection, and for the key that is about to sign.
public enum BindingMigration {
    /// The folders that this process has emptied.
    private static let finished = Locked<Set<String>>([])

    /// Migrates every record that can be, asking the user for what each protection needs.
    ///
    /// A record that cannot be migrated stays where it is, and is in the report. Throws a ``MigrationError``.
    ///
    /// - Parameters:
    ///   - accessGroup: ignored, as Linux has no keychain; `storageConfig` can name another legacy folder.
    ///   - logger: takes notes on each record.
    ///   - cleanupLegacyData: whether a record's files are removed once it is stored.
    ///   - storageConfig: where the keys come from and go to.
    ///   - server: the URL of the only server that the keys are to sign for. Legacy records do not say.
    ///   - isolation: leave it out.
    ///   - configure: sets how the PIN is collected and how security keys are reached.
    @discardableResult
    public static func migrate(
        accessGroup: String? = nil, logger: Logger? = nil, cleanupLegacyData: Bool = true,
        storageConfig: UserKeyStorageConfig? = nil, server: String? = nil,
        isolation: isolated (any Actor)? = #isolation, config configure: (DeviceBindingConfig) -> Void = { _ in }
    ) async throws -> MigrationReport {
        let config = BindingModule.configuration()
        config.logger = logger ?? config.logger
        config.userKeyStorage = storageConfig ?? config.userKeyStorage
        configure(config)
        let origin = try server.map(Origin.init(url:))
        let (folder, names) = try legacyRecords(config.userKeyStorage)
        guard !names.isEmpty else {
            if finished.value.contains(folder.path) { return MigrationReport() }
            throw MigrationError.noLegacyDataFound
        }
        let store: KeyStore
        do {
            store = try await KeyStore(config.userKeyStorage)
        } catch {
            throw MigrationError.failedToSaveKeys(KeywayError(error))
        }
        let report = try await Migrator(store: store, config: config, cleansUp: cleanupLegacyData, server: origin)
            .migrateAll(names)
        if report.left.isEmpty { finished.withLock { $0.insert(folder.path) } }
        return report
    }

    /// Whether ``migrate(accessGroup:logger:cleanupLegacyData:storageConfig:server:isolation:config:)`` has a key to
    /// store, or files to remove.
    public static func isMigrationNeeded(accessGroup: String? = nil, storageConfig: UserKeyStorageConfig? = nil) async
        -> Bool
    {
        await isMigrationNeeded(storageConfig, origin: nil)
    }

    private static func isMigrationNeeded(_ storageConfig: UserKeyStorageConfig?, origin: Origin?) async -> Bool {
        let config = BindingModule.configuration()
        config.userKeyStorage = storageConfig ?? config.userKeyStorage
        guard let (folder, names) = try? legacyRecords(config.userKeyStorage), !names.isEmpty,
            let store = try? await KeyStore(config.userKeyStorage)
        else { return false }
        for record in names.compactMap({ try? folder.record($0) }) {
            switch try? await Migrator(store: store, config: config, server: origin).progress(of: record) {
            case .waiting: return true
            case .stored(let stored) where !stored.keepsLegacyFiles: return true
            default: continue
            }
        }
        return false
    }

    /// Migrates if there is a need, and says whether any key was migrated. Failures go to the logger.
    @discardableResult
    public static func migrateIfNeeded(
        accessGroup: String? = nil, logger: Logger? = nil, cleanupLegacyData: Bool = true,
        storageConfig: UserKeyStorageConfig? = nil, server: String? = nil,
        isolation: isolated (any Actor)? = #isolation, config configure: (DeviceBindingConfig) -> Void = { _ in }
    ) async -> Bool {
        let origin = server.flatMap { try? Origin(url: $0) }
        guard await isMigrationNeeded(storageConfig, origin: origin) else { return false }
        do {
            let report = try await migrate(
                logger: logger, cleanupLegacyData: cleanupLegacyData, storageConfig: storageConfig, server: server,
                config: configure)
            return !report.migrated.isEmpty
        } catch MigrationError.failedToDeleteLegacyData {
            return true
        } catch {
            (logger ?? BindingModule.configuration().logger)?.warn("migration failed: \(error)")
            return false
        }
    }

    /// For tests: forgets that this process has migrated, so that an empty folder is `noLegacyDataFound` again.
    public static func resetMigrationState() async { finished.withLock { $0 = [] } }

    private static func legacyRecords(_ storage: UserKeyStorageConfig) throws -> (LegacyFolder, names: [String]) {
        do {
            let folder = try LegacyFolder(storage)
            return (folder, try folder.names())
        } catch {
            throw MigrationError.failedToReadLegacyKeys(KeywayError(error))
        }
    }
}

/// What became of each legacy record.
public struct MigrationReport: Sendable {
    /// A record that stays where it is.
    public struct Leftover: Sendable {
        /// The name of the record's file, without `.json`.
        public let name: String
        /// Why, and what would help.
        public let reason: KeywayError
    }

    /// The keys that are now in the store.
    public internal(set) var migrated: [UserKey] = []
    /// The records that could not be migrated.
    public internal(set) var left: [Leftover] = []

    package init() {}

    /// One error for all that are left.
    package var problem: KeywayError? {
        guard let first = left.first?.reason else { return nil }
        let causes = left.map { "\($0.name): \($0.reason.message)" }.joined(separator: "; ")
        let remedy = left.compactMap(\.reason.fullRemedy).first
        return KeywayError(first.code, "not migrated: \(causes)", remedy: remedy)
    }
}

/// Why a migration failed as a whole.
public enum MigrationError: KeywayErrorWrapper, LocalizedError, Sendable {
    /// The legacy folder is missing or has no records.
    case noLegacyDataFound
    /// No record can be read.
    case invalidLegacyData(KeywayError)
    /// The legacy folder cannot be read.
    case failedToReadLegacyKeys(KeywayError)
    /// The store cannot be written.
    case failedToSaveKeys(KeywayError)
    /// The keys are stored, and some legacy files could not be removed.
    case failedToDeleteLegacyData(KeywayError)
    /// Never thrown, here or on iOS: migrating again does no harm.
    case alreadyMigrated

    /// The cause and the remedy.
    public var keywayError: KeywayError {
        switch self {
        case .noLegacyDataFound, .alreadyMigrated: KeywayError(.noCredential, "there are no legacy records to migrate")
        case .invalidLegacyData(let cause), .failedToReadLegacyKeys(let cause), .failedToSaveKeys(let cause),
            .failedToDeleteLegacyData(let cause):
            cause
        }
    }

    /// The cause of the failure, for `localizedDescription`.
    public var errorDescription: String? { keywayError.message }
}
