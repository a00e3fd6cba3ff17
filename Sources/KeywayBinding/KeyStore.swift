import KeywayVault

/// Where bound keys are kept.
public struct UserKeyStorageConfig: Sendable {
    /// The folder of `bindings.db`; nil for Keyway's data folder.
    public var folder: String?
    /// The folder of legacy records; nil for `legacy-bindings` in ``folder``.
    public var legacyFolder: String?

    /// By default, Keyway's data folder.
    public init(folder: String? = nil, legacyFolder: String? = nil) {
        self.folder = folder
        self.legacyFolder = legacyFolder
    }
}

/// A bound key as it is stored.
struct StoredKey: Sendable {
    let key: UserKey
    /// Nil if a custom authenticator holds the key.
    let sealed: SealedKey?
    /// The `iss` with which it was bound.
    var applicationId: String?
    /// For a migrated key: a hash of its public half, and whether its legacy files were to be kept.
    var legacy: (fingerprint: String, isKept: Bool)?

    var keepsLegacyFiles: Bool { legacy?.isKept == true }

    /// One key for each user at each server. Two servers may well have a user of the same name.
    var id: String { "\(key.server ?? "*") \(key.userId)" }
}

/// The bound keys of this machine.
struct KeyStore: Sendable {
    private let vault: Vault

    init(_ storage: UserKeyStorageConfig) async throws {
        vault = try await WorkerThread.run { _ in try Vault(name: "bindings", folder: storage.folder) }
    }

    func all() async throws -> [StoredKey] {
        try await WorkerThread.run { _ in try vault.read(Self.keys) }
    }

    func checkWritable() async throws { try await WorkerThread.run { _ in try vault.checkWritable() } }

    /// Gives the keys that went.
    func replace(with new: StoredKey) async throws -> [StoredKey] {
        try await WorkerThread.run { waiter in
            try vault.write { transaction in
                let old = try Self.keys(in: transaction).filter { $0.id == new.id }
                for key in old { try transaction.delete(key.id) }
                try transaction.store(Self.record(new))
                try waiter.check()
                return old
            }
        }
    }

    /// Stores the key unless it has rivals. Gives them, or else the key.
    func add(_ new: StoredKey, unless isRival: @escaping @Sendable (UserKey) -> Bool) async throws -> [StoredKey] {
        try await WorkerThread.run { _ in
            try vault.write { transaction in
                let existing = try Self.keys(in: transaction).filter { isRival($0.key) }
                guard existing.isEmpty else { return existing }
                try transaction.store(Self.record(new))
                return [new]
            }
        }
    }

    func delete(where isDoomed: @escaping @Sendable (UserKey) -> Bool) async throws {
        try await WorkerThread.run { _ in
            try vault.write { transaction in
                for stored in try Self.keys(in: transaction) where isDoomed(stored.key) {
                    try transaction.delete(stored.id)
                }
            }
        }
    }

    private static func record(_ stored: StoredKey) -> Vault.Record {
        var metadata = stored.key.record
        metadata["applicationId"] = stored.applicationId.map { JSONValue($0) }
        metadata["legacy"] = stored.legacy.map {
            ["fingerprint": JSONValue($0.fingerprint), "kept": JSONValue($0.isKept)]
        }
        return Vault.Record(id: stored.id, keys: stored.sealed.map { ["signing": $0] } ?? [:], metadata: metadata)
    }

    private static func keys(in transaction: Vault.Transaction) throws -> [StoredKey] {
        try transaction.records().map { record in
            guard let key = try? UserKey(record.metadata) else { throw transaction.damaged(record.id) }
            // Only the seal is authenticated, so what is shown and signed must agree with it.
            let sealed = record.keys["signing"]
            if let sealed,
                [sealed.kid, sealed.user, sealed.protection.rawValue] != [key.kid, key.userId, key.authType.rawValue]
            {
                throw transaction.damaged(record.id)
            }
            let legacy = record.metadata["legacy"]
            return StoredKey(
                key: key, sealed: sealed, applicationId: record.metadata["applicationId"]?.string,
                legacy: legacy?["fingerprint"]?.string.map { ($0, legacy?["kept"] == true) })
        }
    }
}
