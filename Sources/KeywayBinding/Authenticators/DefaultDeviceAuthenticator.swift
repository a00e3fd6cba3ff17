import KeywayVault

/// The binding or signing that is under way. It is a task-local value, so that Keyway's authenticators find it even
/// when a custom one calls them.
struct KeyUse: Sendable {
    typealias Opener = @Sendable (Unlocker) async throws -> SigningKey

    @TaskLocal static var current: KeyUse?

    let config: DeviceBindingConfig
    let prompt: Prompt
    let kid: String
    let userId: String
    let username: String
    /// Opens the sealed key that is to sign. Nil when binding, and for a key that a custom authenticator holds.
    var open: Opener?
}

/// Keeps keys in Keyway's store. A custom authenticator may call one, to add a check of its own.
public class DefaultDeviceAuthenticator: DeviceAuthenticator {
    private let authType: DeviceBindingAuthenticationType
    private let settings: (any AuthenticatorConfig)?

    init(_ authType: DeviceBindingAuthenticationType, settings: (any AuthenticatorConfig)?) {
        self.authType = authType
        self.settings = settings
    }

    /// What releases the keys that it makes.
    public func type() -> DeviceBindingAuthenticationType { authType }

    /// Makes a key and seals it, asking the user for what that needs.
    public func register() async throws -> KeyPair {
        guard settings?.keySizeInBits ?? 256 == 256 else {
            throw KeywayError(.missingCapability, "keySizeInBits must be 256: the keys are on P-256")
        }
        let (operation, unlocker) = try begin()
        let key = try SigningKey(kid: operation.kid)
        let sealed = try await SealedKey(
            key, user: operation.userId, protection: authType.protection(), using: unlocker)
        settings?.logger?.info("sealed the key \(key.kid) as \(authType.rawValue)")
        return KeyPair(keyTag: settings?.keyTag ?? key.kid, key: key, sealed: sealed)
    }

    /// Opens the key that is being signed with, by whatever protection it was sealed under.
    public func authenticate(keyTag: String) async -> Result<KeyPair, any Error> {
        do {
            let (operation, unlocker) = try begin()
            guard let open = operation.open else {
                throw KeywayError(
                    .missingCapability, "the key \(operation.kid) is held by a program's own authenticator",
                    remedy: "sign with that authenticator, or bind again")
            }
            let key = try await open(unlocker)
            settings?.logger?.info("released the key \(key.kid)")
            return .success(KeyPair(keyTag: keyTag, key: key))
        } catch {
            return .failure(error)
        }
    }

    private func begin() throws -> (KeyUse, Unlocker) {
        guard let operation = KeyUse.current else {
            throw KeywayError(.invalidInput, "Keyway's authenticators work only within bind and sign")
        }
        let own = settings as? AppPinConfig
        let prompt = own?.prompt ?? operation.prompt
        if authType != .none, !prompt.line.isEmpty {
            operation.config.keys.interaction.notify(InteractionEvent(.binding, prompt.line))
        }
        let user = operation.username.isEmpty ? operation.userId : operation.username
        return (operation, operation.config.unlocker(for: user, prompt: prompt, own: own))
    }
}

/// Keys that nothing guards but the file's permissions.
public final class NoneAuthenticator: DefaultDeviceAuthenticator {
    /// Makes an authenticator. It has no settings.
    public init() { super.init(.none, settings: nil) }
}

/// Signing keys sealed under an application PIN.
public final class AppPinAuthenticator: DefaultDeviceAuthenticator {
    /// Makes an authenticator with the given settings.
    public init(config: AppPinConfig = AppPinConfig()) { super.init(.applicationPin, settings: config) }
}

/// Signing keys that a security key releases after a fingerprint, and never after its PIN.
public final class BiometricOnlyAuthenticator: DefaultDeviceAuthenticator {
    /// Makes an authenticator with the given settings.
    public init(config: BiometricAuthenticatorConfig = BiometricAuthenticatorConfig()) {
        super.init(.biometricOnly, settings: config)
    }
}

/// Signing keys that a security key releases after a fingerprint or its PIN.
public final class BiometricDeviceCredentialAuthenticator: DefaultDeviceAuthenticator {
    /// Makes an authenticator with the given settings.
    public init(config: BiometricAuthenticatorConfig = BiometricAuthenticatorConfig()) {
        super.init(.biometricAllowFallback, settings: config)
    }
}
