import FoundationEssentials

/// Asks for a new key to be bound to this machine: the Device Binding node.
public final class DeviceBindingCallback: BoundKeyCallback, SigningKeyCallback, @unchecked Sendable {
    package var remedyIfRefused: Remedy { .checkApplicationID }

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
    /// The user's former key stays as a spare until the server is seen to hold the new one, which `next()` finds out.
    /// A failure is a ``DeviceBindingStatus``.
    @discardableResult
    public func bind(
        isolation: isolated (any Actor)? = #isolation, config configure: (DeviceBindingConfig) -> Void = { _ in }
    ) async -> Result<JSONValue, any Error> {
        let config = configuration {
            $0.deviceBindingAuthenticationType = deviceBindingAuthenticationType
            $0.attestation = attestation
        }
        configure(config)
        return await answer(config) { try await bind(in: $0, config: config) }
    }

    package func answerWithKey() async throws {
        await bind()
        if let failure { throw failure }
    }

    private func bind(in context: StepContext, config: DeviceBindingConfig) async throws -> Answer {
        guard !userId.isEmpty else { throw KeywayError(.invalidInput, "the \(type) names no user") }
        nonisolated(unsafe) let authenticator = try config.authenticator(for: config.deviceBindingAuthenticationType)
        try requireSupport(of: authenticator, for: config.attestation)
        let server = context.server
        let deviceId = try Machine.identifier(for: server.host)
        let store = try await KeyStore(config.userKeyStorage)
        try await store.checkWritable()
        _ = await Migrator(store: store, config: config, server: server).migrateUnprotected()
        let bindings = try await store.contents().bindings
        try bindings[id: Binding.id(of: userId, at: server)].requireRoom()
        let existing = bindings.compactMap(\.current).filter { $0.key.userId == userId && $0.key.server == server.host }
        let former = existing.filter { $0.key.mayBelong(to: server) }
        let boundAs = (former.last ?? existing.last)?.applicationId
        authenticator.setPrompt(serverPrompt)

        let operation = KeyUse(
            config: config, prompt: serverPrompt, kid: UUID().uuidString, userId: userId, username: userName)
        let made = Locked<KeyPair?>(nil)
        do {
            let (new, jws) = try await inTime(config) { [self] in
                let pair = try await KeyUse.$current.withValue(operation) { try await authenticator.register() }
                made.withLock { $0 = pair }
                var key = UserKey(
                    keyTag: pair.keyTag, userId: userId, username: userName, kid: operation.kid,
                    authType: pair.sealedType ?? authenticator.type(), createdAt: Date())
                key.assign(to: server)
                let signed = parameters(
                    for: key, pair: pair, applicationId: config.issuer(boundAs: boundAs), config: config)
                let stored = StoredKey(key: key, sealed: pair.sealed, applicationId: signed.applicationId)
                return (stored, try await authenticator.sign(params: signed))
            }
            // If a custom authenticator reused a tag, it overwrote that signing key, so drop the key from the spares.
            let discarded = former.filter { $0.sealed == nil && $0.key.keyTag == new.key.keyTag }
            let inUse = KeyInUse(store: store, key: new.key, server: server, config: config)
            try await add(new, as: inUse, dropping: discarded, context: context)
            setDeviceId(deviceId)
            setDeviceName(config.deviceName)
            config.logger?.info("made the key \(new.key.kid) for \(userId) at \(server)")
            return (jws, BindingObserver(inUse, keepsFormerKey: former.count > discarded.count))
        } catch {
            if let tag = made.value?.keyTag, let contents = try? await store.contents(),
                !contents.bindings.flatMap(\.keys).contains(where: { $0.key.keyTag == tag })
            {
                try? await authenticator.deleteKeys(keyTag: tag)
            }
            throw error
        }
    }

    /// Puts the new key on disk, before its public half can leave the machine. If the caller submits the step itself,
    /// Keyway never learns the outcome, so the new key becomes the current one at once.
    private func add(_ new: StoredKey, as use: KeyInUse, dropping discarded: [StoredKey], context: StepContext)
        async throws
    {
        if Task.isCancelled { throw KeywayError.cancelled }
        // The server takes the JWS until it expires, and for up to a minute more to allow for clocks.
        let expiry = Date(timeIntervalSinceNow: TimeInterval(min(use.config.timeout, 86_400)) + 60)
        let id = use.id
        try await use.apply { bindings in
            for old in discarded { bindings[id: Binding.id(for: old.key)].ring.remove(old.key.kid) }
            try bindings[id: id].requireRoom()
            bindings[id: id].ring.add(new.ringKey, expiry: expiry)
            bindings[id: id].triesSecondChoice = false
            if !context.seesOutcome { bindings[id: id].ring.note(.unanswered, for: new.key.kid) }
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
