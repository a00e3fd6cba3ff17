import FoundationEssentials

/// One user's push authenticator on this machine.
///
/// Where a call's token is optional, leaving it out makes the enrollment fetch a maintenance token and keep it in
/// memory.
public final class AuthenticatorEnrollment: Sendable, CustomStringConvertible {
    /// The org that an enrollment belongs to.
    public struct Organization: Sendable, Hashable {
        /// Okta's id of the org.
        public let id: String
        /// The org's address.
        public let url: URL
    }

    /// The user that an enrollment belongs to.
    public struct User: Sendable, Hashable {
        /// Okta's id of the user.
        public let id: String
        /// The name that the user signs in with, if the org said.
        public let name: String?
    }

    /// The org that the enrollment belongs to.
    public let organization: Organization

    let installation: Installation
    private let latest: Locked<EnrollmentRecord>
    /// Maintenance tokens, by scope.
    private let tokens = Locked<[String: (token: AuthToken, renewal: Date)]>([:])

    init(_ record: EnrollmentRecord, in installation: Installation) throws {
        guard let url = URL(string: record.org.origin) else {
            throw KeywayError(.damagedFile, "the stored address of the enrollment \(record.id.quoted) is damaged")
        }
        organization = Organization(id: record.org.id.printable, url: url)
        self.installation = installation
        latest = Locked(record)
    }

    var record: EnrollmentRecord { latest.value }

    /// Okta's id of the enrollment.
    public var enrollmentId: String { record.id.printable }
    /// The user who enrolled.
    public var user: User { User(id: record.userID.printable, name: record.username?.printable) }
    /// The client id of the org's app.
    public var oidcClientId: String { record.clientID }
    /// What the org lists this machine as.
    public var platform: DevicePlatform { record.device.platform }
    /// Whether the org was last seen to hold a user-verification key for this enrollment.
    public var userVerificationEnabled: Bool { record.verificationKeys.confirmedKey != nil }
    /// What protects the user-verification key; nil if there is none.
    public var userVerificationSettings: BiometricEnrollmentSettings? {
        record.verificationKeys.confirmedKey.map { BiometricEnrollmentSettings(protection: $0.protection) }
    }
    /// Whether the enrollment takes CIBA challenges.
    public var isCIBAEnabled: Bool { record.takesCIBA }
    /// What the org last said of the enrollment.
    public var state: EnrollmentState { record.state }
    /// The user and the org.
    public var description: String { "\(user.name ?? user.id) at \(record.org.origin.printable)" }

    /// A token that can pull challenges, change the push token and switch CIBA, with no sign-in.
    public func retrieveMaintenanceToken(
        scopes: [String] = ["okta.myAccount.appAuthenticator.maintenance.manage"]
    ) async throws -> Oauth2Credential {
        try await reporting {
            let record = try await reload()
            let claims = JSONValue.object([
                "iss": "urn:okta:devices:app:authenticator", "sub": record.userID, "aud": record.org.origin,
                "methodEnrollmentId": record.methodID,
            ])
            let form = [
                ("grant_type", "urn:ietf:params:oauth:grant-type:jwt-bearer"), ("client_id", record.clientID),
                ("scope", scopes.joined(separator: " ")),
                ("assertion", try await record.possessionKey.open().jwt(type: "JWT", claims)),
            ]
            // Getting a token does not show that the enrollment is active.
            return try await notingState(onSuccess: nil) {
                try await installation.client.post("\(record.org.origin)/oauth2/v1/token", form: form)
                    .read("token", Oauth2Credential.init)
            }
        }
    }

    /// Removes the enrollment and its keys from this machine alone, which leaves a dead factor on the account.
    public func deleteFromDevice() throws {
        try reportingAtOnce { try installation.vault.write { try $0.delete(record.vaultID) } }
        tokens.withLock { $0 = [:] }
    }

    /// ``deleteFromDevice()``, without blocking a thread of the cooperative pool.
    package func removeRecord() async throws {
        try await installation.vault.write { [record] in try $0.delete(record.vaultID) }
        tokens.withLock { $0 = [:] }
    }

    /// Reads the stored record again, since another process may have changed it.
    func reload() async throws -> EnrollmentRecord {
        keep(try await installation.vault.read { [record] in try record.current(in: $0) })
    }

    /// Changes the stored record in one transaction, so that other processes' changes stay.
    func updateRecord(_ edit: @escaping @Sendable (inout EnrollmentRecord) -> Void) async throws {
        let changed = try await installation.vault.write { [record] vault in
            var current = try record.current(in: vault)
            edit(&current)
            try vault.store(current.stored)
            return current
        }
        keep(changed)
    }

    /// Runs `body` while no other process or task changes this enrollment at the org.
    func exclusively(_ body: () async throws -> Void) async throws {
        try await installation.vault.withExclusiveChange(of: record.vaultID, body)
    }

    @discardableResult
    private func keep(_ record: EnrollmentRecord) -> EnrollmentRecord {
        latest.withLock { $0 = record }
        return record
    }

    /// Runs a request, and stores what its outcome says about the enrollment. A refusal gets a remedy that fits it.
    func notingState<Value>(onSuccess: EnrollmentState? = .active, _ request: () async throws -> Value) async throws
        -> Value
    {
        func note(_ state: EnrollmentState?) async {
            // Failing to store the state must not hide the request's own outcome.
            if let state, state != record.state { try? await updateRecord { $0.state = state } }
        }
        do {
            let value = try await request()
            await note(onSuccess)
            return value
        } catch {
            let failure = KeywayError(error)
            guard var refusal = failure.refusal, !failure.leavesOutcomeUnknown else { throw error }
            await note(refusal.state)
            refusal.enrollmentID = enrollmentId
            throw refusal.keywayError
        }
    }

    /// Runs a request with `given`, or else with a maintenance token, which is replaced once if the org refuses it.
    func authorized<Value>(by given: AuthToken?, or scope: String, _ request: (AuthToken) async throws -> Value)
        async throws -> Value
    {
        try await notingState {
            if let given { return try await request(given) }
            let token = try await maintenanceToken(scope)
            do {
                return try await request(token)
            } catch let error as KeywayError where error.refusal?.blamesToken == true {
                tokens.withLock { $0[scope] = nil }
                return try await request(maintenanceToken(scope))
            }
        }
    }

    private func maintenanceToken(_ scope: String) async throws -> AuthToken {
        if let kept = tokens.value[scope], kept.renewal > Date() { return kept.token }
        let credential = try await retrieveMaintenanceToken(scopes: [scope])
        let renewal = Date() + 0.9 * Double(credential.expires_in ?? 300)
        tokens.withLock { $0[scope] = (credential.token, renewal) }
        return credential.token
    }
}

/// The name that Okta's SDK gives ``AuthenticatorEnrollment``.
public typealias AuthenticatorEnrollmentProtocol = AuthenticatorEnrollment
