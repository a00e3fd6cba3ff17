import FoundationEssentials

/// Asks for a new key to be bound to this machine: the Device Binding node.
public final class DeviceBindingCallback: BoundKeyCallback, @unchecked Sendable {
    package static let wireName = "DeviceBindingCallback"

    private let held = Locked<(key: StoredKey, store: KeyStore)?>(nil)

    /// The user's distinguished name.
    public var userId: String { outputText("userId") }
    /// The user's name, for people.
    public var userName: String { outputText("username") }
    /// How the server wants the key protected.
    public var deviceBindingAuthenticationType: DeviceBindingAuthenticationType {
        DeviceBindingAuthenticationType(rawValue: outputText("authenticationType"))
    }
    /// What proof the server demands.
    public var attestation: Attestation { outputFlag("attestation") ? .android : .none }

    /// Replaces the id that ``bind(isolation:config:)`` gave this machine.
    public func setDeviceId(_ id: String) { setInput(JSONValue(id), suffix: "deviceId") }
    /// Replaces the name that ``bind(isolation:config:)`` gave this machine.
    public func setDeviceName(_ name: String) { setInput(JSONValue(name), suffix: "deviceName") }

    /// Makes, protects and stores a key, and answers the callback. Submit the step whether or not it succeeds.
    ///
    /// The user's former key is replaced only once the JWS is made. A failure is a ``DeviceBindingStatus``.
    @discardableResult
    public func bind(
        isolation: isolated (any Actor)? = #isolation, config configure: (DeviceBindingConfig) -> Void = { _ in }
    ) async -> Result<JSONValue, any Error> {
        let config = configuration {
            $0.deviceBindingAuthenticationType = deviceBindingAuthenticationType
            $0.attestation = attestation
        }
        configure(config)
        return await settle(config) { try await bind(to: $0, config: config) }
    }

    /// Completes a binding that `holdsReplacement` kept back.
    package func replaceFormerKey() async throws {
        if let (key, store) = held.withLock({ $0.take() }) { _ = try await store.replace(with: key) }
    }

    private func bind(to server: String, config: DeviceBindingConfig) async throws -> String {
        guard !userId.isEmpty else { throw KeywayError(.invalidInput, "the \(type) names no user") }
        nonisolated(unsafe) let authenticator = try config.authenticator(for: config.deviceBindingAuthenticationType)
        try requireSupport(of: authenticator, for: config.attestation)
        let deviceId = try Machine.identifier(for: server)
        let store = try await KeyStore(config.userKeyStorage)
        try await store.checkWritable()
        let waiting = await Migrator(store: store, config: config, server: server).migrateUnprotected()
        let existing = try await store.all()
        let former = existing.first { $0.key.userId == userId && $0.key.server == server }
        // A migrated key is not overwritten, but the new one would hide it.
        let isRebinding = (existing.map(\.key) + waiting.map(\.key)).contains {
            $0.userId == userId && $0.serves(server)
        }
        authenticator.setPrompt(serverPrompt)

        let operation = KeyOperation(
            config: config, prompt: serverPrompt, kid: UUID().uuidString, userId: userId, username: userName)
        let made = Locked<KeyPair?>(nil)
        do {
            let (new, jws) = try await inTime(config) { [self] in
                let pair = try await KeyOperation.$current.withValue(operation) { try await authenticator.register() }
                made.withLock { $0 = pair }
                let key = UserKey(
                    keyTag: pair.keyTag, userId: userId, username: userName, kid: operation.kid,
                    authType: pair.sealedType ?? authenticator.type(), createdAt: Date(), server: server)
                let signed = parameters(
                    for: key, pair: pair, applicationId: config.issuer(boundAs: former?.applicationId), config: config)
                let stored = StoredKey(key: key, sealed: pair.sealed, applicationId: signed.applicationId)
                return (stored, try await authenticator.sign(params: signed))
            }
            if config.holdsReplacement, isRebinding {
                held.withLock { $0 = (new, store) }
            } else {
                for old in try await store.replace(with: new) where old.key.keyTag != new.key.keyTag {
                    try? await authenticator.deleteKeys(keyTag: old.key.keyTag)
                }
            }
            setDeviceId(deviceId)
            setDeviceName(config.deviceName)
            config.logger?.info("bound the key \(new.key.kid) for \(userId) at \(server)")
            return jws
        } catch {
            if let tag = made.value?.keyTag, (try? await store.all().contains { $0.key.keyTag == tag }) == false {
                try? await authenticator.deleteKeys(keyTag: tag)
            }
            throw error
        }
    }

    private func requireSupport(of authenticator: any DeviceAuthenticator, for attestation: Attestation) throws {
        guard !authenticator.isSupported(attestation: attestation) else { return }
        guard attestation == .none else {
            throw KeywayError(
                .missingCapability, "the server demands Android key attestation, which a Linux machine cannot give",
                remedy: "have attestation turned off in the journey's Device Binding node")
        }
        throw KeywayError(.missingCapability, "the authenticator for \(authenticator.type().rawValue) cannot be used")
    }
}
