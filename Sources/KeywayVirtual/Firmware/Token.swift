/// The pinUvAuthToken in use, and what it still allows (CTAP 2.1, 6.5.2.1).
struct Token {
    struct Permissions: OptionSet {
        let rawValue: Int

        static let makeCredential = Self(rawValue: 0x01)
        static let getAssertion = Self(rawValue: 0x02)
        static let credentialManagement = Self(rawValue: 0x04)
        static let bioEnrollment = Self(rawValue: 0x08)
        static let largeBlobWrite = Self(rawValue: 0x10)
        static let config = Self(rawValue: 0x20)
        static let ceremonies: Self = [.makeCredential, .getAssertion]
        static let all = Self(rawValue: 0x3F)
    }

    /// A token that is not used this soon lapses, as does the presence that a finger gave it.
    static let firstUseLimit = Duration.seconds(30)
    static let lifetime = Duration.seconds(600)

    let value: Bytes
    let pinProtocol: PINProtocol
    let issuedAt: ContinuousClock.Instant
    /// The key's PIN when it was issued. A change by another process that shares the file ends the token too.
    let pinHash: Bytes?
    let generation: Int
    var permissions: Permissions
    var rpIDHash: Bytes?
    var carriesPresence: Bool
    var wasUsed = false
}

/// A request's pinUvAuthParam, with the protocol that made it.
struct Proof {
    let tag: Bytes
    let pinProtocol: PINProtocol
}

extension Firmware {
    /// Before CTAP 2.1 a token allowed everything until the power went.
    var tokensHavePermissions: Bool { profile.enables("pinUvAuthToken") }

    func pinProtocol(_ number: Int?) throws -> PINProtocol {
        guard let number else { throw CTAPStatus.missingParameter }
        guard profile.pinProtocols.contains(number), let known = PINProtocol(rawValue: number) else {
            throw CTAPStatus.invalidParameter
        }
        return known
    }

    func proof(in parameters: Parameters, tag: CBOR, protocol number: CBOR) throws -> Proof? {
        try parameters.optional(tag, \.bytes).map {
            Proof(tag: $0, pinProtocol: try pinProtocol(parameters.optional(number, \.int)))
        }
    }

    /// Replaces any other token, and gives the reply that carries the new one.
    func issueToken(
        _ permissions: Token.Permissions, rpID: String?, carriesPresence: Bool, under secret: SharedSecret
    ) throws -> CBOR {
        let token = Token(
            value: try Crypto.random(32), pinProtocol: secret.pinProtocol, issuedAt: controls.now,
            pinHash: settings.pinHash, generation: power.tokenGeneration, permissions: permissions,
            rpIDHash: try rpID.map { try Crypto.sha256(Bytes($0.utf8)) }, carriesPresence: carriesPresence)
        session.token = token
        return [2: .bytes(try secret.encrypt(token.value))]
    }

    /// Checks that `proof` authenticates `message` with a live token that has `permission`.
    func authorize(_ proof: Proof?, message: Bytes, for permission: Token.Permissions) throws {
        guard let proof else { throw CTAPStatus.pinRequired }
        if let token = session.token, hasLapsed(token) { session.token = nil }
        guard let token = session.token, token.pinProtocol == proof.pinProtocol, token.permissions.contains(permission),
            try proof.pinProtocol.verifies(proof.tag, message: message, key: token.value)
        else { throw CTAPStatus.pinAuthInvalid }
        session.token?.wasUsed = true
    }

    /// Checks that the token is not bound to another site. With nil, that it is bound to none.
    func checkTokenScope(rpIDHash: Bytes?) throws {
        guard let bound = session.token?.rpIDHash else { return }
        guard bound == rpIDHash else { throw CTAPStatus.pinAuthInvalid }
    }

    var tokenCarriesPresence: Bool {
        session.token.map { $0.carriesPresence && controls.now - $0.issuedAt <= Token.firstUseLimit } ?? false
    }

    /// A ceremony with a touch uses the token up, except for writing a large blob afterwards.
    func spendToken() {
        guard tokensHavePermissions else { return }
        session.token?.carriesPresence = false
        session.token?.permissions.formIntersection(.largeBlobWrite)
    }

    private func hasLapsed(_ token: Token) -> Bool {
        guard token.pinHash == settings.pinHash, token.generation == power.tokenGeneration else { return true }
        let limit = token.wasUsed ? Token.lifetime : Token.firstUseLimit
        return tokensHavePermissions && controls.now - token.issuedAt > limit
    }
}
