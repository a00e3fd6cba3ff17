import FoundationEssentials

/// Gets a secret from a security key's hmac-secret, which it gives only once it has verified its user.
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
            throw KeywayError(.noKey, "a phone cannot protect a signing key", remedy: "use a security key")
        }
    }

    /// Makes a credential and gets its secret for `salt`: two touches, and the PIN typed once.
    func create(salt: Bytes) async throws -> (credentialID: Bytes, secret: Secret) {
        let made = try await makeCredential()
        var session = self
        session.keys.sources = keys.sources.map { $0.limited(toDevice: made.authenticator.device) }
        let id = made.attestation.credential.id
        return (id, try await session.secret(of: id, salt: salt))
    }

    func secret(of credentialID: Bytes, salt: Bytes) async throws -> Secret {
        var options = RequestOptions(
            challenge: try Crypto.random(32).data, allowCredentials: [CredentialDescriptor(id: credentialID.data)],
            userVerification: .required)
        options.extensions.prf = PRFValues(first: salt.data)
        let result: AssertionResult
        do {
            result = try await keys.getAssertion(request(options, hash: options.challenge))
        } catch let error as KeywayError where error.code == .noCredential {
            throw KeywayError(
                .noCredential, "the signing key was sealed to another security key, or this one was reset since",
                remedy: "attach the security key that sealed it")
        }
        try Self.requireVerified(result.authenticatorData, by: result.authenticator)
        guard let secret = result.extensions.prf?.first, secret.count == 32 else {
            throw Self.unfit(result.authenticator, "gave no hmac-secret")
        }
        return Secret(secret)
    }

    private func makeCredential() async throws -> CreationResult {
        var options = CreationOptions(
            relyingParty: RelyingParty(id: Self.relyingPartyID, name: "Keyway"),
            user: Account(id: try Crypto.random(16).data, name: "Keyway"), challenge: try Crypto.random(32).data,
            algorithms: [.es256, .edDSA], residentKey: .discouraged, userVerification: .required)
        options.extensions.prf = true
        options.extensions.credentialProtection = .userVerificationRequired
        options.extensions.enforcesCredentialProtection = true
        let made: CreationResult
        do {
            made = try await keys.makeCredential(request(options, hash: options.challenge))
        } catch let error as KeywayError where error.code == .pinNotSet {
            throw KeywayError(
                .pinNotSet, error.message,
                remedy: Remedy(
                    "set a PIN on the security key", hint: "set one with `keyway pin set`"))
        }
        let data = made.attestation.authenticatorData
        try Self.requireVerified(data, by: made.authenticator)
        // Security keys from before CTAP 2.1 give the same secret without the PIN, unless credProtect forbids it.
        guard data.extensions?["credProtect"]?.int == CredentialProtection.userVerificationRequired.rawValue else {
            throw Self.unfit(made.authenticator, "would give its secret without a PIN (it lacks credProtect)")
        }
        guard data.extensions?["hmac-secret"]?.bool == true else {
            throw Self.unfit(made.authenticator, "cannot derive secrets (it lacks hmac-secret)")
        }
        return made
    }

    private func request<Options>(_ options: Options, hash: Data) -> CeremonyRequest<Options> {
        CeremonyRequest(options, rpID: Self.relyingPartyID, clientDataHash: hash.octets, allowsPIN: allowsPIN)
    }

    private static func requireVerified(_ data: AuthenticatorData, by key: AuthenticatorDescription) throws {
        guard data.flags.contains(.userVerified) else {
            throw KeywayError(.verificationFailed, "\(key) did not say that it verified you")
        }
    }

    private static func unfit(_ key: AuthenticatorDescription, _ reason: String) -> KeywayError {
        KeywayError(.missingCapability, "\(key) \(reason)", remedy: "use a newer security key")
    }
}

extension AuthenticatorSource {
    /// The same source with only this device, so that the user need not choose among security keys a second time.
    fileprivate func limited(toDevice device: String) -> Self {
        Self(scan: { try await scan().filter { $0.description.device == device } }, changes: changes)
    }
}

/// Gives the PIN that a key has just accepted to that same key once more, in place of asking again.
///
/// It passes on no account: the credential that seals a signing key is not one of the user's.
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
        if let kept = last.withLock({ $0.take() }), kept.key == request.authenticator, !request.isRetry {
            return String(decoding: kept.pin.exposed, as: UTF8.self)
        }
        let pin = try await base.pin(for: request)
        last.withLock { $0 = pin.map { (request.authenticator, Secret($0.utf8)) } }
        gavePIN.withLock { $0 = pin != nil }
        return pin
    }
}
