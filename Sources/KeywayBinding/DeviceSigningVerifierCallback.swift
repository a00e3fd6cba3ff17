import KeywayVault

/// Asks for a challenge to be signed with a bound key: the Device Signing Verifier node.
public final class DeviceSigningVerifierCallback: BoundKeyCallback, @unchecked Sendable {
    package static let wireName = "DeviceSigningVerifierCallback"

    /// A key that could sign, and how to get at it.
    private struct Candidate {
        let key: UserKey
        var applicationId: String?
        let open: KeyOperation.Opener?
    }

    /// Whose key is wanted; nil if the key is to say who the user is.
    public var userId: String? { outputText("userId").isEmpty ? nil : outputText("userId") }

    /// Signs with the user's key, and answers the callback. Submit the step whether or not it succeeds.
    ///
    /// A failure is a ``DeviceBindingStatus``.
    @discardableResult
    public func sign(
        isolation: isolated (any Actor)? = #isolation, config configure: (DeviceBindingConfig) -> Void = { _ in }
    ) async -> Result<JSONValue, any Error> {
        let config = configuration()
        configure(config)
        return await settle(config) { server in
            try await inTime(config) { try await self.sign(for: server, config: config) }
        }
    }

    /// Signs with a key that `authenticator` holds.
    @discardableResult
    public func sign(authenticator: any DeviceAuthenticator, isolation: isolated (any Actor)? = #isolation) async
        -> Result<JSONValue, any Error>
    {
        await sign { $0.deviceAuthenticator = authenticator }
    }

    private func sign(for server: String, config: DeviceBindingConfig) async throws -> String {
        let claims = try CustomClaims.checked(config.claims)
        guard config.deviceAuthenticator?.validateCustomClaims(config.claims) != false else {
            throw DeviceBindingStatus.invalidCustomClaims
        }
        let chosen = try await choose(from: candidates(at: server, config: config), at: server, config: config)
        let key = chosen.key
        let authenticator = try config.authenticator(for: key.authType)
        authenticator.setPrompt(serverPrompt)
        let operation = KeyOperation(
            config: config, prompt: serverPrompt, kid: key.kid, userId: key.userId, username: key.username,
            open: chosen.open)
        let pair = try await KeyOperation.$current.withValue(operation) {
            try await authenticator.authenticate(keyTag: key.keyTag).get()
        }
        let issuer = config.issuer(boundAs: chosen.applicationId)
        let jws = try await authenticator.sign(
            params: parameters(for: key, pair: pair, applicationId: issuer, claims: claims, config: config))
        config.logger?.info("signed with the key \(key.kid) of \(key.userId)")
        return jws
    }

    /// Keys bound at another server are left out: this one could pass that one's challenge off as its own.
    private func candidates(at server: String, config: DeviceBindingConfig) async throws -> [Candidate] {
        let store = try await KeyStore(config.userKeyStorage)
        let migrator = Migrator(store: store, config: config, server: server)
        let waiting = await migrator.migrateUnprotected().map { record in
            Candidate(key: record.key) { try await migrator.migrate(record, using: $0) }
        }
        let stored = try await store.all().map { entry in
            var open: KeyOperation.Opener?
            if let sealed = entry.sealed { open = { try await sealed.open(using: $0) } }
            return Candidate(key: entry.key, applicationId: entry.applicationId, open: open)
        }
        // A migrated key names no server. It serves wherever its user has not bound anew.
        let own = stored.filter { $0.key.server == server }
        let rebound = Set(own.map(\.key.userId))
        return own + (stored + waiting).filter { $0.key.server == nil && !rebound.contains($0.key.userId) }
    }

    private func choose(from candidates: [Candidate], at server: String, config: DeviceBindingConfig) async throws
        -> Candidate
    {
        var keys = candidates.map(\.key)
        if let userId {
            keys = Array(keys.filter { $0.userId == userId }.prefix(1))
        } else if let account = config.account {
            keys = keys.named(account)
        }
        guard !keys.isEmpty else {
            let whose = (userId ?? config.account).map { " of \($0.quoted)" } ?? ""
            throw KeywayError(
                .noCredential, "this machine has no bound key\(whose) for \(server)",
                remedy: "bind one with a journey that has a Device Binding node")
        }
        let key = keys.count == 1 ? keys.first : try await config.select(from: keys, prompt: serverPrompt)
        guard let chosen = candidates.first(where: { $0.key == key }) else {
            throw KeywayError(.declined, "no key was chosen")
        }
        return chosen
    }
}
