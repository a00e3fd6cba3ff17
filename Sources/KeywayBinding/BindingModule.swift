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
        CallbackRegistry.shared.register(type: DeviceBindingCallback.wireName, callback: DeviceBindingCallback.self)
        CallbackRegistry.shared.register(
            type: DeviceSigningVerifierCallback.wireName, callback: DeviceSigningVerifierCallback.self)
    }

    /// The logger of operations that name none, automatic migration among them.
    public static func setLogger(_ logger: Logger?) { settings.withLock { $0.logger = logger } }

    /// Every bound key, oldest first.
    public static func getAllKeys(storageConfig: UserKeyStorageConfig? = nil) async throws -> [UserKey] {
        try await KeyStore(storage(storageConfig)).all().map(\.key)
    }

    /// Overwrites a key on this machine, and removes the legacy files that it was migrated from.
    ///
    /// The server keeps its record until `Journey.delete(_:)` removes that.
    public static func deleteKey(_ key: UserKey, storageConfig: UserKeyStorageConfig? = nil) async throws {
        try await delete(from: storage(storageConfig)) { $0.kid == key.kid && $0.userId == key.userId }
    }

    /// Does ``deleteKey(_:storageConfig:)`` for every key on this machine.
    public static func deleteAllKeys(storageConfig: UserKeyStorageConfig? = nil) async throws {
        try await delete(from: storage(storageConfig)) { _ in true }
    }

    /// A configuration with what `preset` knows, and then the program's defaults.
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

    /// Legacy files that a migration left go first, or the next signing would bring the key back from them.
    private static func delete(
        from storage: UserKeyStorageConfig, where isDoomed: @escaping @Sendable (UserKey) -> Bool
    ) async throws {
        let (store, config) = (try await KeyStore(storage), configuration())
        config.userKeyStorage = storage
        try await Migrator(store: store, config: config).removeFiles(ofStoredKeys: isDoomed)
        try await store.delete(where: isDoomed)
    }
}
