/// What an authenticator shares with its enrollments and their challenges.
struct Installation: Sendable {
    static let vaultName = "okta"

    let client: OrgClient
    let vault: Vault
    let log: @Sendable (String) -> Void
    let signals: DeviceSignals
    let id: String?
    let platform: DevicePlatform?
    let apsEnvironment: APSEnvironment
    let orgKeys: OrgKeys
    private let keys: KeyAccess
    private let pin: ApplicationPIN?

    init(_ config: ApplicationConfig, client: OrgClient, vault: Vault, log: @escaping @Sendable (String) -> Void) {
        self.client = client
        self.log = log
        self.vault = vault
        signals = DeviceSignals(config)
        id = config.applicationInstallationId
        platform = config.platform
        apsEnvironment = config.apsEnvironment
        orgKeys = OrgKeys(client: client)
        keys = config.keys
        pin = config.applicationPIN
    }

    func policy(for config: DeviceAuthenticatorConfig, token: AuthToken?) async throws -> AuthenticatorPolicy {
        try await client.policy(
            of: client.org(at: config.orgURL.absoluteString), clientID: config.oidcClientId, token: token)
    }

    func unlocker(for org: Org) -> Unlocker {
        Unlocker(keys: keys, pin: pin ?? .terminal(for: "your Okta key at \(org.origin)"))
    }

    /// Makes and seals a key. Its label names the org, because the user is not known until the org has answered.
    func newKey(_ protection: KeyProtection, for org: Org) async throws -> (key: SigningKey, sealed: SealedKey) {
        let key = try SigningKey()
        return (key, try await SealedKey(key, user: org.origin, protection: protection, using: unlocker(for: org)))
    }
}
