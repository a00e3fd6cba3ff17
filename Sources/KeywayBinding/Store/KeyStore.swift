import KeywayVault

/// Where bound keys are kept.
public struct UserKeyStorageConfig: Sendable {
    /// The folder of `bindings.db`; nil for Keyway's data folder.
    public var folder: String?
    /// The folder of legacy records; nil for `legacy-bindings` in ``folder``.
    public var legacyFolder: String?

    /// Names the folders of the keys and of the legacy records. By default both are in Keyway's data folder.
    public init(folder: String? = nil, legacyFolder: String? = nil) {
        self.folder = folder
        self.legacyFolder = legacyFolder
    }
}

/// The bound keys of this machine, in `bindings.db`.
struct KeyStore: Sendable {
    /// The records that can be read, and the ids of those that cannot.
    struct Contents: Sendable {
        var bindings: [Binding]
        let damaged: [String]
    }

    private let vault: Vault

    /// Unless `creating`, a missing file is not made, and reads as empty.
    init(_ storage: UserKeyStorageConfig, creating: Bool = true) async throws {
        vault = try await Vault.open(name: "bindings", folder: storage.folder, creating: creating)
    }

    func contents() async throws -> Contents { try await vault.read(Self.contents) }

    func checkWritable() async throws { try await vault.checkWritable() }

    /// Lets `change` edit the readable records in one transaction. Those that it removes or empties are deleted.
    @discardableResult
    func update<Value: Sendable>(_ change: @escaping @Sendable (inout [Binding]) throws -> Value) async throws -> Value
    {
        try await vault.write { transaction in
            var bindings = try Self.contents(in: transaction).bindings
            let before = Dictionary(bindings.map { ($0.id, $0.record) }) { $1 }
            let result = try change(&bindings)
            let after = bindings.compactMap(\.record)
            for id in Set(before.keys).subtracting(after.map(\.id)) { try transaction.delete(id) }
            for record in after where before[record.id] != record { try transaction.store(record) }
            return result
        }
    }

    /// Deletes records by id, whether or not they can be read.
    func deleteRecords(_ ids: [String]) async throws {
        try await vault.write { transaction in
            for id in ids { try transaction.delete(id) }
        }
    }

    private static func contents(in transaction: Vault.Transaction) throws -> Contents {
        let (bindings, damaged) = try transaction.decodeAll { try Binding($0) }
        return Contents(bindings: bindings, damaged: damaged)
    }
}

extension [Binding] {
    /// The record with this id. Reading a missing one gives an empty record, and setting it adds it.
    subscript(id id: String) -> Binding {
        get { first { $0.id == id } ?? Binding(id: id) }
        set {
            guard let index = firstIndex(where: { $0.id == id }) else { return append(newValue) }
            self[index] = newValue
        }
    }
}

extension KeywayError {
    /// The error for a record of `bindings.db` that cannot be read.
    package static func damagedBinding(_ id: String) -> KeywayError {
        KeywayError(
            .damagedFile, "bindings.db is damaged: the record \(id.quoted) cannot be read",
            remedy: Remedy(
                "restore bindings.db from a copy, or bind again",
                hint:
                    "restore bindings.db from a copy, or run `keyway binding delete -- \(id.shellQuoted)` and bind again"
            ))
    }
}
