import FoundationEssentials
import KeywayOkta
import KeywayVirtual
import TestSupport
import Testing

/// The code samples of the iOS SDK's README, under the same names and through the public API alone.
@Suite struct SampleTests {
    let org: FakeOrg
    let authenticator: DeviceAuthenticatorProtocol
    let accessToken = "manage"

    /// "Creation" and "Enrollment".
    init() async throws {
        org = try FakeOrg()
        let applicationConfig = ApplicationConfig(
            applicationName: "TestApp", applicationVersion: "1.0.0", applicationGroupId: "group.com.company.testapp")
        applicationConfig.apsEnvironment = .development
        applicationConfig.platform = .iOS
        applicationConfig.keys = KeyAccess(
            sources: [.virtual(VirtualKey(profile: .fingerprint, pin: "1234"))], interaction: ScriptedInteraction())
        applicationConfig.dataFolder = org.folder.path
        #expect(try DeviceAuthenticatorBuilder(applicationConfig: applicationConfig).create().allEnrollments().isEmpty)
        authenticator = try org.authenticator(applicationConfig)

        let apnsToken = Data([0xAB, 0x12])
        let enrollmentParameters = EnrollmentParameters(deviceToken: apnsToken, enableUserVerification: false)
        let authenticatorConfig = AuthenticatorConfig(
            orgURL: try #require(URL(string: "atko.okta.com")), oidcClientId: "client_id")
        let result = await withCheckedContinuation { done in
            authenticator.enroll(
                authenticationToken: AuthToken.bearer(accessToken), authenticatorConfig: authenticatorConfig,
                enrollmentParameters: enrollmentParameters
            ) { result in done.resume(returning: result) }
        }
        #expect(try "\(result.get())" == "00u at https://atko.okta.com")
    }

    var enrollment: AuthenticatorEnrollmentProtocol {
        get throws { try #require(authenticator.allEnrollments().first) }
    }

    func succeeds(_ call: (_ completion: @escaping @Sendable (DeviceAuthenticatorError?) -> Void) -> Void) async throws
    {
        if let error = await withCheckedContinuation({ done in call { done.resume(returning: $0) } }) { throw error }
    }

    func lastPatch() throws -> JSONValue? { try org.bodies("PATCH").last?["methods"]?["push"] }

    @Test func enrollmentAndRetrievingExistingEnrollments() throws {
        let push = try org.bodies("POST", "/app-authenticators").first?["methods"]?["push"]
        #expect([push?["pushToken"], push?["apsEnvironment"]] == ["ab12", "development"])
        let enrollments = authenticator.allEnrollments()
        #expect(enrollments.map(\.enrollmentId) == ["pfd"])
        #expect(enrollments.map(\.organization.url.absoluteString) == ["https://atko.okta.com"])
    }

    @Test func updatePushToken() async throws {
        let (enrollment, deviceToken) = (try enrollment, Data([0, 0xFF]))
        try await succeeds { done in
            enrollment.updateDeviceToken(deviceToken, authenticationToken: AuthToken.bearer(accessToken)) { done($0) }
        }
        #expect(try lastPatch() == ["pushToken": "00ff"])
    }

    @Test func addUserVerification() async throws {
        let enrollment = try enrollment
        try await succeeds { done in
            enrollment.setUserVerification(authenticationToken: AuthToken.bearer(accessToken), enable: true) {
                done($0)
            }
        }
        #expect(try lastPatch()?["keys"]?["userVerification"]?["okta:kpr"] == "SOFTWARE")
        #expect(enrollment.userVerificationEnabled)
    }

    @Test func enableCIBA() async throws {
        let enrollment = try enrollment
        try await succeeds { done in
            enrollment.enableCIBATransactions(authenticationToken: AuthToken.bearer(accessToken), enable: true) {
                done($0)
            }
        }
        #expect(try lastPatch() == ["capabilities": ["transactionTypes": ["LOGIN", "CIBA"]]])
        #expect(enrollment.isCIBAEnabled)
    }

    @Test func deleteEnrollment() async throws {
        let enrollment = try enrollment
        try await succeeds { done in
            enrollment.delete(enrollment: enrollment, authenticationToken: AuthToken.bearer(accessToken)) { done($0) }
        }
        #expect(try org.bodies("DELETE", "/pfd").count == 1)
        #expect(authenticator.allEnrollments().isEmpty)
    }

    @Test func deleteEnrollmentFromDevice() throws {
        try enrollment.deleteFromDevice()
        #expect(try org.bodies("DELETE").isEmpty)
        #expect(authenticator.allEnrollments().isEmpty)
    }

    /// "App is foregrounded" and "Resolve the challenge".
    @Test func resolveTheChallenge() async throws {
        let messages = Locked<[String]>([])
        @Sendable func handle(_ remediationStep: RemediationStep) {
            switch remediationStep {
            case let consentStep as RemediationStepUserConsent: consentStep.provide(.approved)
            case let messageStep as RemediationStepMessage: messages.withLock { $0.append(messageStep.message) }
            default: remediationStep.defaultProcess()
            }
        }
        let notification = try org.challenge(["userVerification": "PREFERRED"])
        let pushChallenge = try await authenticator.parsePushNotification(notification)
        try await succeeds { done in
            pushChallenge.resolve(onRemediationStep: { step in handle(step) }, onCompletion: { error in done(error) })
        }
        #expect(try org.consents() == ["APPROVED_CONSENT_PROMPT"])
        #expect(messages.value.count == 1)
    }

    /// "Retrieve challenges on demand" and "Access token management".
    @Test func retrievePushChallenges() async throws {
        let enrollment = try enrollment
        try org.challenge()
        let challenges: [PushChallengeProtocol] = try await withCheckedThrowingContinuation { done in
            enrollment.retrieveMaintenanceToken { result in
                switch result {
                case .success(let credential):
                    let authToken = AuthToken.bearer(credential.access_token)
                    enrollment.retrievePushChallenges(authenticationToken: authToken) { done.resume(with: $0) }
                case .failure(let error): done.resume(throwing: error)
                }
            }
        }
        #expect(challenges.map(\.appInstanceName) == ["Payroll"])
        #expect(org.requests.value.contains { $0.headers["Authorization"] == "Bearer maintenance" })
    }
}
