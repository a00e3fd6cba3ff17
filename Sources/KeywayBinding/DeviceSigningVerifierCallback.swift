import FoundationEssentials
import KeywayVault

/// Asks for a challenge to be signed with a bound key: the Device Signing Verifier node.
public final class DeviceSigningVerifierCallback: BoundKeyCallback, SigningKeyCallback, @unchecked Sendable {
    /// What to suggest if the server refuses the signature and the user has another key.
    private let remedy = Locked<Remedy?>(nil)

    package var remedyIfRefused: Remedy { remedy.value ?? .checkApplicationID }

    /// The user whose signing key is wanted; nil if the server will learn the user from the signature.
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
        return await answer(config) { context in
            try await inTime(config) { try await self.sign(in: context, config: config) }
        }
    }

    /// Signs with a key that `authenticator` holds.
    @discardableResult
    public func sign(authenticator: any DeviceAuthenticator, isolation: isolated (any Actor)? = #isolation) async
        -> Result<JSONValue, any Error>
    {
        await sign { $0.deviceAuthenticator = authenticator }
    }

    package func answerWithKey() async throws {
        await sign()
        if let failure { throw failure }
    }

    private func sign(in context: StepContext, config: DeviceBindingConfig) async throws -> Answer {
        let claims = try CustomClaims.checked(config.claims)
        guard config.deviceAuthenticator?.validateCustomClaims(config.claims) != false else {
            throw DeviceBindingStatus.invalidCustomClaims
        }
        let hasLegacyRecords = (try? LegacyFolder(config.userKeyStorage).names().isEmpty) == false
        let store = try await KeyStore(config.userKeyStorage, creating: hasLegacyRecords)
        let migrator = Migrator(store: store, config: config, server: context.server)
        let waiting = await migrator.migrateUnprotected()
        let user = try await chooseUser(in: store.contents(), waiting: waiting, at: context.server, config: config)
        let chosen = try chooseKey(of: user, context: context, config: config)
        let key = chosen.key
        Trace.log("signing with the bound key \(key.kid) (\(key.authType.rawValue)), one of \(user.candidates.count)")

        var observer: SigningObserver?
        if context.seesOutcome, user.isUnsettled || key.origin == nil {
            let isOwn = user.own?.key(key.kid) != nil
            observer = SigningObserver(
                used: KeyInUse(store: store, key: key, server: context.server, config: config),
                isSecondChoice: isOwn == (user.own?.isDoubtful == true))
        }
        remedy.withLock { $0 = observer == nil ? nil : user.remedyAfterFailure(of: key) }

        var open: KeyUse.Opener?
        if let sealed = chosen.stored.sealed { open = { try await sealed.open(using: $0) } }
        if let record = chosen.waiting { open = { try await migrator.migrate(record, using: $0) } }
        let authenticator = try config.authenticator(for: key.authType)
        authenticator.setPrompt(serverPrompt)
        let operation = KeyUse(
            config: config, prompt: serverPrompt, kid: key.kid, userId: key.userId, username: key.username, open: open)
        let released = await KeyUse.$current.withValue(operation) {
            await authenticator.authenticate(keyTag: key.keyTag)
        }
        // Unlocking failed, so have the next sign-in try the user's other signing key.
        if case .failure(let error) = released, !Task.isCancelled,
            ![.abort, .timeout].contains(error as? DeviceBindingStatus ?? DeviceBindingStatus(KeywayError(error)))
        {
            await observer?.noteFailure()
        }
        let issuer = config.issuer(boundAs: chosen.stored.applicationId)
        let jws = try await authenticator.sign(
            params: parameters(for: key, pair: released.get(), applicationId: issuer, claims: claims, config: config))
        if !context.seesOutcome, key.origin == nil, key.server != context.server.host {
            // Keyway will not see the outcome, so tie this migrated key to the first host that it signs for.
            try await store.update { $0.assignHost(context.server.host, to: key) }
        }
        config.logger?.info("signed with the key \(key.kid) of \(key.userId)")
        return (jws, observer)
    }

    /// The keys of the user whom the step names, or else of the one whom the configuration or its selector picks.
    private func chooseUser(
        in contents: KeyStore.Contents, waiting: [LegacyRecord], at server: Origin, config: DeviceBindingConfig
    ) async throws -> UserKeys {
        var users = UserKeys.all(at: server, in: contents.bindings, waiting: waiting, named: config.account)
        if let userId {
            users = users.filter { $0.likeliest?.key.userId == userId }
        } else if let account = config.account {
            users = users.filter { !$0.candidates.map(\.key).named(account).isEmpty }
        }
        let damaged = contents.damaged.filter { id in userId.map { id.hasSuffix(" \($0)") } ?? true }
        guard !users.isEmpty else {
            if let id = damaged.first { throw KeywayError.damagedBinding(id) }
            let whose = (userId ?? config.account).map { " of \($0.quoted)" } ?? ""
            throw KeywayError(
                .noCredential, "this machine has no bound key\(whose) for \(server.host)",
                remedy: "bind one with a journey that has a Device Binding node")
        }
        for id in damaged { config.tell(KeywayError.damagedBinding(id).message) }
        let keys = users.compactMap { $0.likeliest?.key }
        let key = keys.count == 1 ? keys.first : try await config.select(from: keys, prompt: serverPrompt)
        guard let chosen = users.first(where: { $0.likeliest?.key == key }) else {
            throw KeywayError(.declined, "no key was chosen")
        }
        return chosen
    }

    /// Picks the signing key: one named by its kid, else one that this journey has just bound, else the next to try. If
    /// the caller submits the step itself, Keyway sees no failures, so the last choice is the newest key.
    private func chooseKey(of user: UserKeys, context: StepContext, config: DeviceBindingConfig) throws
        -> UserKeys.Candidate
    {
        let justBound = (context.earlierObservers.last { $0 is BindingObserver || $0 is SigningObserver })
        for kid in [config.account, (justBound as? BindingObserver)?.new.key.kid] {
            if let named = user.candidates.first(where: { $0.key.kid == kid }) { return named }
        }
        let next = context.seesOutcome ? user.keyToTry(allowingWeaker: config.allowsWeakerKey) : user.newest
        guard let next else { throw KeywayError(.noCredential, "this machine has no key for the user") }
        if context.seesOutcome, next.key.kid != user.likeliest?.key.kid {
            let date = next.key.createdAt.formatted(.iso8601)
            config.tell(
                "An earlier sign-in did not succeed, so this one uses your other key, a spare bound at \(date).")
        }
        return next
    }
}

extension Remedy {
    /// The server gives no reason for refusing a JWS, and this is the usual one.
    static let checkApplicationID = Remedy(
        "if the server refused the bound key, check that the application id is among the node's Application IDs",
        hint: "if the server refused the bound key, check that --application-id is among the node's Application IDs")
}
