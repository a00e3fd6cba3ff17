/// The pinUvAuthToken in use, and what it still allows (CTAP 2.1, 6.5.2.1).
struct Token {
    typealias Permissions = CTAP2.ClientPIN.Permissions

    /// A token expires unless it is first used within this time. So does the presence that a fingerprint gave it.
    static let firstUseLimit = Duration.seconds(30)
    static let lifetime = Duration.seconds(600)

    let value: Bytes
    let pinProtocol: CTAP2.PINProtocol
    let issuedAt: ContinuousClock.Instant
    /// The key's PIN when it was issued. A change by another process that shares the file ends the token too.
    let pinHash: Bytes?
    let generation: Int
    var permissions: Permissions
    var rpIDHash: Bytes?
    var carriesPresence: Bool
    var wasUsed = false
}

extension Token.Permissions {
    static let ceremonies: Self = [.makeCredential, .getAssertion]
    /// All that an ordinary token can have, which leaves out the persistent token's permission.
    static let all: Self = [.ceremonies, .credentialManagement, .bioEnrollment, .largeBlobWrite, .config]
}

extension CommandHandler {
    /// Whether a PIN token is limited to permissions. False before CTAP 2.1, where a token allows everything until the
    /// next power cycle.
    var tokensHavePermissions: Bool { profile.enables("pinUvAuthToken") }

    func pinProtocol(_ number: Int?) throws -> CTAP2.PINProtocol {
        let number = try required(number)
        guard profile.pinProtocols.contains(number), let known = CTAP2.PINProtocol(rawValue: number) else {
            throw CTAPStatus.invalidParameter
        }
        return known
    }

    /// The PIN protocol of a request's pinUvAuthParam, which must be given and supported. Nil if it has no pinUvAuthParam.
    func pinProtocol(of request: some AuthenticatedRequest) throws -> CTAP2.PINProtocol? {
        try request.pinUvAuthParam == nil ? nil : pinProtocol(request.pinUvAuthProtocol)
    }

    /// Whether the request's pinUvAuthParam was made with `token`.
    func isAuthenticated(_ request: some AuthenticatedRequest, by token: Bytes) throws -> Bool {
        guard let tag = request.pinUvAuthParam else { return false }
        return try pinProtocol(request.pinUvAuthProtocol).verifies(
            tag, message: request.authenticatedMessage, key: token)
    }

    /// Replaces any other token, and gives the reply that carries the new one.
    func issueToken(
        _ permissions: Token.Permissions, rpID: String?, carriesPresence: Bool, under secret: CTAP2.SharedSecret
    ) throws -> CTAP2.ClientPIN.Response {
        let token = Token(
            value: try Crypto.random(32), pinProtocol: secret.pinProtocol, issuedAt: controls.now,
            pinHash: settings.pinHash, generation: power.tokenGeneration, permissions: permissions,
            rpIDHash: try rpID.map { try Crypto.sha256(Bytes($0.utf8)) }, carriesPresence: carriesPresence)
        session.token = token
        return try .init { $0.pinUvAuthToken = try secret.encrypt(token.value) }
    }

    /// Checks that `request` is authenticated with a live token that has `permission`.
    func authorize(_ request: some AuthenticatedRequest, for permission: Token.Permissions) throws {
        guard let used = try pinProtocol(of: request) else { throw CTAPStatus.pinRequired }
        if let token = session.token, hasLapsed(token) { session.token = nil }
        guard let token = session.token, token.pinProtocol == used, token.permissions.contains(permission),
            try isAuthenticated(request, by: token.value)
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

    /// Clears the token's permissions but largeBlobWrite, as CTAP requires after a ceremony with user presence.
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
