import FoundationEssentials

/// Sets device binding up, and manages the keys on this machine.
public enum BindingModule {
    private struct Settings {
        var defaults: @Sendable (DeviceBindingConfig) -> Void = { _ in }
        var logger: Logger?
    }

    private static let settings = Locked(Settings())

    /// Has every journey give ``DeviceBindingCallback`` and ``DeviceSigningVerifierCallback`` for those steps.
    ///
    /// `defaults` is applied to every later operation, before that operation's own closure:
    ///
    /// ```swift
    /// BindingModule.registerCallbacks { $0.applicationId = "com.example.app" }
    /// ```
    public static func registerCallbacks(defaults: (@Sendable (DeviceBindingConfig) -> Void)? = nil) {
        if let defaults { settings.withLock { $0.defaults = defaults } }
        CallbackRegistry.shared.register(type: "DeviceBindingCallback", callback: DeviceBindingCallback.self)
        CallbackRegistry.shared.register(
            type: "DeviceSigningVerifierCallback", callback: DeviceSigningVerifierCallback.self)
    }

    /// The logger of operations that name none, automatic migration among them.
    public static func setLogger(_ logger: Logger?) { settings.withLock { $0.logger = logger } }

    /// One key for each user and origin, oldest first. Spares are left out, and so is a damaged record, which is logged.
    public static func getAllKeys(storageConfig: UserKeyStorageConfig? = nil) async throws -> [UserKey] {
        let (keys, damaged) = try await inventory(storageConfig: storageConfig)
        for id in damaged { settings.value.logger?.warn(KeywayError.damagedBinding(id).description) }
        return keys
    }

    /// Overwrites a key and its spares on this machine, and removes the legacy files that they were migrated from.
    ///
    /// The server keeps its record until `Journey.delete(_:)` removes that.
    public static func deleteKey(_ key: UserKey, storageConfig: UserKeyStorageConfig? = nil) async throws {
        try await deleteKeys(from: storage(storageConfig)) { binding, representatives in
            let holdsKey = { (record: Binding) in record.key(key.kid)?.key.userId == key.userId }
            return holdsKey(binding) || representatives.allSatisfy(holdsKey) ? binding.ring.keys.map(\.kid) : []
        }
    }

    /// Does ``deleteKey(_:storageConfig:)`` for every key on this machine, and deletes damaged records too.
    public static func deleteAllKeys(storageConfig: UserKeyStorageConfig? = nil) async throws {
        try await deleteKeys(from: storage(storageConfig)) { binding, _ in binding.ring.keys.map(\.kid) }
        try await deleteDamagedRecords(inventory(storageConfig: storageConfig).damaged, storageConfig: storageConfig)
    }

    /// The keys of ``getAllKeys(storageConfig:)``, and the ids of the records that cannot be read.
    package static func inventory(storageConfig: UserKeyStorageConfig? = nil) async throws -> (
        keys: [UserKey], damaged: [String]
    ) {
        let contents = try await KeyStore(storage(storageConfig), creating: false).contents()
        return (contents.bindings.shownKeys, contents.damaged)
    }

    package static func deleteDamagedRecords(_ ids: [String], storageConfig: UserKeyStorageConfig? = nil) async throws {
        if !ids.isEmpty { try await KeyStore(storage(storageConfig)).deleteRecords(ids) }
    }

    /// Marks the signing keys that `server` listed as confirmed, and deletes those that they replaced. `asOf` is a time
    /// just before the list was requested. Failures are ignored, since a later sign-in learns the same.
    package static func confirm(_ devices: [RegisteredDevice], at server: Origin, asOf: Date) async {
        let (kids, storage) = (devices.filter { $0.kind == .binding }.flatMap(\.kids), storage(nil))
        guard !kids.isEmpty else { return }
        try? await withDeadline(.now + .seconds(5)) {
            try await KeyStore(storage, creating: false).update { bindings in
                let listed = bindings.filter { !$0.isSettled }.flatMap(\.keys).map(\.key).filter {
                    kids.contains($0.kid)
                }
                for user in Set(listed.map(\.userId)) { bindings.confirm(kids, of: user, at: server, asOf: asOf) }
            }
        }
    }

    /// Deletes the key of a device that the server has deleted. If that was the current key, the spares go too,
    /// except those that are among the server's `remaining` devices.
    package static func deleteKey(of device: RegisteredDevice, at server: Origin, remaining: [RegisteredDevice])
        async throws
    {
        let (gone, listed) = (device.kids, remaining.flatMap(\.kids))
        try await deleteKeys(from: storage(nil)) { binding, representatives in
            guard let current = binding.current?.key, current.serves(server.host) else { return [] }
            let wasCurrent = representatives.allSatisfy { gone.contains($0.ring.current?.kid ?? "") }
            return binding.ring.keys.map(\.kid).filter { wasCurrent ? !listed.contains($0) : gone.contains($0) }
        }
    }

    /// A new configuration, changed first by `preset` and then by the program's defaults.
    static func configuration(preset: (DeviceBindingConfig) -> Void = { _ in }) -> DeviceBindingConfig {
        let (config, current) = (DeviceBindingConfig(), settings.value)
        config.logger = current.logger
        preset(config)
        current.defaults(config)
        return config
    }

    private static func storage(_ given: UserKeyStorageConfig?) -> UserKeyStorageConfig {
        given ?? configuration().userKeyStorage
    }

    /// Deletes the signing keys whose kids `doomed` returns. It is given each record, and the records that lists show
    /// in its place. Legacy files go first, or the next signing would migrate the key again.
    private static func deleteKeys(
        from storage: UserKeyStorageConfig, _ doomed: @escaping @Sendable (Binding, [Binding]) -> [String]
    ) async throws {
        let (store, config) = (try await KeyStore(storage, creating: false), configuration())
        config.userKeyStorage = storage
        let stored = try await store.contents().bindings
        let keys = stored.flatMap { doomed($0, stored.representatives(of: $0)).compactMap($0.key) }
        guard !keys.isEmpty else { return }
        try await Migrator(store: store, config: config).removeFiles(of: keys.map(\.key))
        try await store.update { bindings in
            let before = bindings
            for binding in before {
                for kid in doomed(binding, before.representatives(of: binding)) {
                    bindings[id: binding.id].ring.remove(kid)
                }
            }
        }
    }
}
