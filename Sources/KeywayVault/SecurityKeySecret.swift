import FoundationEssentials

/// Gets a secret from a security key's hmac-secret.
struct SecurityKeySecret: Sendable {
    /// The rp id of the credentials. No host name holds a colon, so no web origin can ask for these credentials.
    static let relyingPartyID = "keyway:vault"

    private var keys: KeyAccess
    private let allowsPIN: Bool
    private let user: PINKeeper

    /// Whether the user has given a PIN so far.
    var usedPIN: Bool { user.gavePIN.value }

    /// Uses only attached security keys. The virtual fallback and phones are left out, since neither is a key in the
    /// user's hand.
    init(_ keys: KeyAccess, allowsPIN: Bool) throws {
        user = PINKeeper(base: keys.interaction)
        self.keys = keys
        self.keys.interaction = user
        self.keys.fallback = nil
        self.keys.sources = keys.sources.filter(\.isAttached)
        self.allowsPIN = allowsPIN
        if self.keys.sources.isEmpty {
            throw KeywayError(
                .noKey, "only a security key on this machine can protect a secret", remedy: "use a security key")
        }
    }

    /// Makes a credential that is of no use without user verification, and gets its secret for `salt`: two touches,
    /// and the PIN typed once.
    func create(salt: Bytes) async throws -> (credentialID: Bytes, secret: Secret) {
        let made = try await makeCredential(.required, enforcing: true)
        let id = made.attestation.credential.id
        // Security keys from before CTAP 2.1 give the same secret without the PIN, unless credProtect forbids it.
        let protection = made.attestation.authenticatorData.extensions?["credProtect"]?.int
        guard protection == CredentialProtection.userVerificationRequired.rawValue else {
            throw Self.unfit(made.authenticator, "would give its secret without a PIN (it lacks credProtect)")
        }
        return (id, try await limited(to: made.authenticator).secret(of: id, salt: salt))
    }

    func secret(of credentialID: Bytes, salt: Bytes) async throws -> Secret {
        do {
            return try await evaluate([credentialID], salt: salt).secret
        } catch let error as KeywayError where error.code == .noCredential {
            throw KeywayError(
                .noCredential, "the signing key was sealed to another security key, or this one was reset since",
                remedy: "attach the security key that sealed it")
        }
    }

    /// The only attached key, or the one that the user touches.
    func chooseKey() async throws -> SecurityKey { try await keys.chooseKey() }

    /// The same with only this key, so that the user need not choose among security keys a second time.
    func limited(to key: AuthenticatorDescription) -> Self {
        var session = self
        session.keys.sources = keys.sources.map { $0.keeping { $0.description.device == key.device } }
        return session
    }

    /// The secret of whichever of `ids` a key holds. The user is verified, unless that one is among `unverified`.
    func evaluate(_ ids: [Bytes], unverified: [Bytes] = [], salt: Bytes) async throws -> (
        secret: Secret, assertion: AssertionResult
    ) {
        var options = RequestOptions(
            challenge: try Crypto.random(32).data, allowCredentials: ids.map { CredentialDescriptor(id: $0.data) },
            userVerification: .required)
        options.extensions.prf = PRFValues(first: salt.data)
        var request = request(options, hash: options.challenge)
        request.unverifiedIDs = unverified
        let result = try await keys.getAssertion(request)
        guard let secret = result.extensions.prf?.first, secret.count == 32 else {
            throw Self.unfit(result.authenticator, "gave no hmac-secret")
        }
        return (Secret(secret), result)
    }

    /// Makes a credential with hmac-secret, which takes no room on the key. With `verification` it gets credProtect, if
    /// the key has that or `enforcing` demands it.
    func makeCredential(_ verification: Requirement, enforcing: Bool = false, excluding ids: [Bytes] = []) async throws
        -> CreationResult
    {
        var options = CreationOptions(
            relyingParty: RelyingParty(id: Self.relyingPartyID, name: "Keyway"),
            user: Account(id: try Crypto.random(16).data, name: "Keyway"), challenge: try Crypto.random(32).data,
            algorithms: [.es256, .edDSA], residentKey: .discouraged,
            userVerification: verification)
        options.excludeCredentials = ids.map { CredentialDescriptor(id: $0.data) }
        options.extensions.hmacCreateSecret = true
        options.extensions.credentialProtection = verification == .discouraged ? nil : .userVerificationRequired
        options.extensions.enforcesCredentialProtection = enforcing
        let made: CreationResult
        do {
            made = try await keys.makeCredential(request(options, hash: options.challenge))
        } catch let error as KeywayError where error.code == .pinNotSet {
            throw KeywayError(
                .pinNotSet, error.message,
                remedy: Remedy("set a PIN on the security key", hint: "set one with `keyway pin set`"))
        }
        guard made.attestation.authenticatorData.extensions?["hmac-secret"]?.bool == true else {
            throw Self.lacksHMACSecret(made.authenticator)
        }
        return made
    }

    private func request<Options>(_ options: Options, hash: Data) -> CeremonyRequest<Options> {
        CeremonyRequest(options, rpID: Self.relyingPartyID, clientDataHash: hash.octets, allowsPIN: allowsPIN)
    }

    static func lacksHMACSecret(_ key: AuthenticatorDescription) -> KeywayError {
        unfit(key, "cannot derive secrets (it lacks hmac-secret)")
    }

    static func unfit(_ key: AuthenticatorDescription, _ reason: String) -> KeywayError {
        KeywayError(.missingCapability, "\(key) \(reason)", remedy: "use a newer security key")
    }
}

/// Gives the PIN that a key has just accepted to that same key again, in place of asking again.
///
/// It passes on no account: a credential that seals something is not one of the user's.
private struct PINKeeper: ForwardingInteraction {
    let base: any UserInteraction
    let wantedAccount: String? = nil
    let gavePIN = Locked(false)
    private let last = Locked<(key: AuthenticatorDescription, pin: Secret)?>(nil)

    func notify(_ event: InteractionEvent) {
        if event.kind == .wrongPIN { last.withLock { $0 = nil } }
        base.notify(event)
    }

    func pin(for request: PINRequest) async throws -> String? {
        if let kept = last.value, kept.key == request.authenticator, !request.isRetry {
            return String(decoding: kept.pin.exposed, as: UTF8.self)
        }
        let pin = try await base.pin(for: request)
        last.withLock { $0 = pin.map { (request.authenticator, Secret($0.utf8)) } }
        gavePIN.withLock { $0 = pin != nil }
        return pin
    }
}
