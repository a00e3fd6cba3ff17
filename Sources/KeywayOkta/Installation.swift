/// What an authenticator shares with its enrollments and their challenges.
struct Installation: Sendable {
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

    init(_ config: ApplicationConfig, client: OrgClient, log: @escaping @Sendable (String) -> Void) throws {
        self.client = client
        self.log = log
        vault = try Vault(name: "okta", folder: config.dataFolder)
        signals = DeviceSignals(config)
        id = config.applicationInstallationId
        platform = config.platform
        apsEnvironment = config.apsEnvironment
        orgKeys = OrgKeys(client: client)
        keys = config.keys
        pin = config.applicationPIN
    }

    func policy(for config: DeviceAuthenticatorConfig) async throws -> AuthenticatorPolicy {
        try await client.policy(of: client.org(at: config.orgURL.absoluteString), clientID: config.oidcClientId)
    }

    func unlocker(for org: Org) -> Unlocker {
        Unlocker(keys: keys, pin: pin ?? .terminal(for: "your Okta key at \(org.origin)"))
    }

    /// A key is made before the org says who the user is, so it is sealed to the org.
    func newKey(_ protection: KeyProtection, for org: Org) async throws -> (key: SigningKey, sealed: SealedKey) {
        let key = try SigningKey()
        return (key, try await SealedKey(key, user: org.origin, protection: protection, using: unlocker(for: org)))
    }
}
