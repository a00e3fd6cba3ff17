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
        try await store(storageConfig).all().map(\.key)
    }

    /// Overwrites a key on this machine. The server keeps its record until `Journey.delete(_:)` removes that.
    public static func deleteKey(_ key: UserKey, storageConfig: UserKeyStorageConfig? = nil) async throws {
        try await store(storageConfig).delete { $0.kid == key.kid && $0.userId == key.userId }
    }

    /// Overwrites every key on this machine.
    public static func deleteAllKeys(storageConfig: UserKeyStorageConfig? = nil) async throws {
        try await store(storageConfig).delete { _ in true }
    }

    /// A configuration with what `preset` knows, and then the program's defaults.
    static func configuration(preset: (DeviceBindingConfig) -> Void = { _ in }) -> DeviceBindingConfig {
        let (config, current) = (DeviceBindingConfig(), settings.value)
        config.logger = current.logger
        preset(config)
        current.defaults(config)
        return config
    }

    private static func store(_ storage: UserKeyStorageConfig?) async throws -> KeyStore {
        try await KeyStore(storage ?? configuration().userKeyStorage)
    }
}
