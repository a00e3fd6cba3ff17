import FoundationEssentials
import KeywayHTTP
import KeywayOAuth

/// Makes a ``PushAuthenticator``.
public final class DeviceAuthenticatorBuilder {
    private let config: ApplicationConfig
    private var log: @Sendable (String) -> Void = { _ in }
    /// Takes the place of HTTP in tests.
    var transport: OAuthTransport.Exchange?

    /// Starts from `applicationConfig`. Nothing is opened until ``create()``.
    public init(applicationConfig: ApplicationConfig) { config = applicationConfig }

    /// `logger` is told of trouble that fails no call, such as an ignored challenge or a poll that will be repeated.
    /// It never gets a secret, nor any text from a challenge that was not verified.
    @discardableResult
    public func addLogger(_ logger: @escaping @Sendable (String) -> Void) -> Self {
        log = { [log] message in
            log(message)
            logger(message)
        }
        return self
    }

    /// Returns the authenticator, after opening the data folder or making it if it is missing.
    public func create() throws -> PushAuthenticator {
        try reportingAtOnce { try authenticator(Vault(name: Installation.vaultName, folder: config.dataFolder)) }
    }

    /// ``create()``, without blocking a thread of the cooperative pool. Unless `creating`, it makes no file.
    package func open(creating: Bool) async throws -> PushAuthenticator {
        try await authenticator(Vault.open(name: Installation.vaultName, folder: config.dataFolder, creating: creating))
    }

    /// Checks an org without touching the data folder.
    package func readiness(of org: DeviceAuthenticatorConfig, token: AuthToken?) async throws -> OrgReadiness {
        try await OrgReadiness(org, token: token, client: client())
    }

    private func authenticator(_ vault: Vault) throws -> PushAuthenticator {
        PushAuthenticator(installation: Installation(config, client: try client(), vault: vault, log: log))
    }

    private func client() throws -> OrgClient {
        let exchange = try transport ?? HTTPClient(caFile: config.caFile, timeout: config.requestTimeout).send
        return OrgClient(transport: .toOrg(exchange))
    }
}

/// This machine as the custom push authenticator of any number of users, in any number of Okta orgs.
///
/// Every call throws ``DeviceAuthenticatorError``, and has a form with a completion handler as on iOS.
public struct PushAuthenticator: Sendable {
    let installation: Installation

    /// Fetches the org's settings for its authenticator. The token is sent only if the org refuses without it.
    public func downloadPolicy(authenticationToken: AuthToken? = nil, authenticatorConfig: DeviceAuthenticatorConfig)
        async throws -> AuthenticatorPolicy
    {
        try await reporting { try await installation.policy(for: authenticatorConfig, token: authenticationToken) }
    }

    /// Enrolls the token's user. The token needs the `manage` scope. Users of one org share one device there.
    public func enroll(
        authenticationToken: AuthToken, authenticatorConfig: DeviceAuthenticatorConfig,
        enrollmentParameters: EnrollmentParameters = EnrollmentParameters()
    ) async throws -> AuthenticatorEnrollment {
        try await reporting {
            let enrolling = try await Enrolling(
                installation, authenticatorConfig, enrollmentParameters, token: authenticationToken)
            return try AuthenticatorEnrollment(await enrolling.send(token: authenticationToken), in: installation)
        }
    }

    /// Every enrollment that can be read, and for each of the others its id and what is wrong.
    package func storedEnrollments() async throws -> (usable: [AuthenticatorEnrollment], damaged: [DamagedEnrollment]) {
        let (records, damaged) = try await installation.vault.read { try EnrollmentRecord.all(in: $0) }
        return (try records.map { try AuthenticatorEnrollment($0, in: installation) }, damaged)
    }

    /// Removes a record that cannot be read from this machine.
    package func remove(_ damaged: DamagedEnrollment) async throws {
        try await installation.vault.write { try $0.delete(damaged.vaultID) }
    }

    private func usable(_ stored: EnrollmentRecord.Listing) throws -> [AuthenticatorEnrollment] {
        if stored.records.isEmpty, let only = stored.damaged.first { throw only.error }
        for each in stored.damaged { installation.log("\(each.error)") }
        return try stored.records.map { try AuthenticatorEnrollment($0, in: installation) }
    }

    /// Every enrollment on this machine, oldest first. As on iOS, a failure is only logged, and what cannot be read is
    /// left out.
    public func allEnrollments() -> [AuthenticatorEnrollment] {
        do {
            return try usable(installation.vault.read(EnrollmentRecord.all))
        } catch {
            installation.log("\(error)")
            return []
        }
    }

    /// Unenrolls at the org and then on this machine, as ``AuthenticatorEnrollment/delete(authenticationToken:)`` does.
    public func delete(enrollment: AuthenticatorEnrollment, authenticationToken: AuthToken) async throws {
        try await enrollment.delete(authenticationToken: authenticationToken)
    }

    /// Verifies the challenge in the JSON payload of a push, which the program received by its own means.
    ///
    /// `allowedClockSkewInSeconds` is as for pulled challenges.
    public func parsePushNotification(_ payload: Data, allowedClockSkewInSeconds: Int? = nil) async throws
        -> PushChallenge
    {
        try await reporting {
            guard let token = (try? JSONValue(parsing: payload)).flatMap(ChallengeToken.init) else {
                throw DeviceAuthenticatorError.pushNotRecognized
            }
            let stored = try await installation.vault.read { try EnrollmentRecord.all(in: $0) }
            let candidates = try usable(stored).filter { token.names($0.record) }
            guard let enrollment = candidates.first(where: { token.isIssued(by: $0.record.org) }) ?? candidates.first
            else { throw DeviceAuthenticatorError.accountNotFoundForChallenge }
            return try await PushChallenge(
                verifying: token, for: enrollment, skew: ClockSkew(allowedClockSkewInSeconds))
        }
    }
}

/// The name that Okta's SDK gives ``PushAuthenticator``.
public typealias DeviceAuthenticatorProtocol = PushAuthenticator
