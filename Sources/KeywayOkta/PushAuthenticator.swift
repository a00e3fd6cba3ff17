import FoundationEssentials
import KeywayHTTP

/// Makes a ``PushAuthenticator``.
public final class DeviceAuthenticatorBuilder {
    private let config: ApplicationConfig
    private var log: @Sendable (String) -> Void = { _ in }
    /// Takes the place of HTTP in tests.
    var transport: OrgClient.Transport?

    /// Nothing is opened until ``create()``.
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

    /// Opens the data folder, and makes it if it is missing.
    public func create() throws -> PushAuthenticator {
        try reportingAtOnce { PushAuthenticator(installation: try Installation(config, client: client(), log: log)) }
    }

    /// Checks an org without touching the data folder.
    package func checkup(of org: DeviceAuthenticatorConfig) async throws -> Checkup {
        try await Checkup(org, client: client())
    }

    private func client() throws -> OrgClient {
        if let transport { return OrgClient(transport: transport) }
        let http = try HTTPClient(caFile: config.caFile)
        return OrgClient { try await http.send($0) }
    }
}

/// This machine as the custom push authenticator of any number of users, in any number of Okta orgs.
///
/// Every call throws ``DeviceAuthenticatorError``, and has a form with a completion handler as on iOS.
public struct PushAuthenticator: Sendable {
    let installation: Installation

    /// The org's settings for its authenticator. They are public, so the token is not sent.
    public func downloadPolicy(authenticationToken: AuthToken? = nil, authenticatorConfig: DeviceAuthenticatorConfig)
        async throws -> AuthenticatorPolicy
    {
        try await reporting { try await installation.policy(for: authenticatorConfig) }
    }

    /// Enrolls the token's user. The token needs the `manage` scope. Users of one org share one device there.
    public func enroll(
        authenticationToken: AuthToken, authenticatorConfig: DeviceAuthenticatorConfig,
        enrollmentParameters: EnrollmentParameters = EnrollmentParameters()
    ) async throws -> AuthenticatorEnrollment {
        try await reporting {
            let enrolling = try await Enrolling(installation, authenticatorConfig, enrollmentParameters)
            return try AuthenticatorEnrollment(await enrolling.send(token: authenticationToken), in: installation)
        }
    }

    /// Every enrollment on this machine, oldest first.
    public func loadEnrollments() throws -> [AuthenticatorEnrollment] {
        try reportingAtOnce {
            try installation.vault.read(EnrollmentRecord.all).map { try AuthenticatorEnrollment($0, in: installation) }
        }
    }

    /// ``loadEnrollments()``, but as on iOS a failure is logged and gives none.
    public func allEnrollments() -> [AuthenticatorEnrollment] {
        do {
            return try loadEnrollments()
        } catch {
            installation.log("\(error)")
            return []
        }
    }

    /// The same as ``AuthenticatorEnrollment/delete(authenticationToken:)``.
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
            let candidates = try loadEnrollments().filter { token.names($0.record) }
            guard let enrollment = candidates.first(where: { token.isIssued(by: $0.record.org) }) ?? candidates.first
            else { throw DeviceAuthenticatorError.accountNotFoundForChallenge }
            return try await PushChallenge(
                verifying: token, for: enrollment, skew: ClockSkew(allowedClockSkewInSeconds))
        }
    }
}

/// The name in Okta's SDK.
public typealias DeviceAuthenticatorProtocol = PushAuthenticator
