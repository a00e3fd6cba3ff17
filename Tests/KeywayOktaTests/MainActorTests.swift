import FoundationEssentials
import KeywayOkta
import TestSupport
import Testing

/// The flow of the iOS SDK's README, as an app writes it: in a main-actor class whose handlers touch its state.
@MainActor private final class AppDelegate {
    let authenticator: DeviceAuthenticatorProtocol
    var events: [String] = []

    init(authenticator: DeviceAuthenticatorProtocol) { self.authenticator = authenticator }

    func enroll(at orgURL: URL) {
        authenticator.enroll(
            authenticationToken: AuthToken.bearer("manage"),
            authenticatorConfig: AuthenticatorConfig(orgURL: orgURL, oidcClientId: "client_id"),
            enrollmentParameters: EnrollmentParameters(deviceToken: Data([1]), enableUserVerification: false),
            completion: { result in
                switch result {
                case .success(let enrollment): self.note("enrolled \(enrollment.enrollmentId)")
                case .failure(let error): self.note("\(error)")
                }
            })
    }

    func changeSettings(of enrollment: AuthenticatorEnrollmentProtocol) {
        let token = AuthToken.bearer("manage")
        enrollment.updateDeviceToken(
            Data([2]), authenticationToken: token, completion: { self.note("changed", $0) })
        enrollment.enableCIBATransactions(
            authenticationToken: token, enable: true, completion: { self.note("changed", $0) })
        enrollment.setUserVerification(
            authenticationToken: token, enable: true, userVerificationSettings: .pin,
            completion: { self.note("changed", $0) })
    }

    func retrievePushChallenges(of enrollment: AuthenticatorEnrollmentProtocol) {
        enrollment.retrieveMaintenanceToken(completion: { result in
            guard case .success(let credential) = result else { return self.note("\(result)") }
            enrollment.retrievePushChallenges(
                authenticationToken: AuthToken.bearer(credential.access_token),
                completion: { result in
                    guard case .success(let challenges) = result else { return self.note("\(result)") }
                    for challenge in challenges {
                        challenge.resolve(
                            onRemediationStep: { self.handle($0) }, onCompletion: { self.note("resolved", $0) })
                    }
                })
        })
    }

    func handle(_ remediationStep: RemediationStep) {
        switch remediationStep {
        case let consentStep as RemediationStepUserConsent:
            note("consent")
            consentStep.provide(.approved)
        default: remediationStep.defaultProcess()
        }
    }

    func delete(_ enrollment: AuthenticatorEnrollmentProtocol) {
        authenticator.delete(
            enrollment: enrollment, authenticationToken: AuthToken.bearer("manage"),
            completion: { self.note("deleted", $0) })
    }

    func note(_ event: String, _ error: DeviceAuthenticatorError? = nil) {
        MainActor.assertIsolated()
        events.append(error.map { "\($0)" } ?? event)
    }

    /// Waits for this many events, and takes them.
    func next(_ count: Int) async throws -> [String] {
        try await eventually { events.count >= count }
        defer { events = [] }
        return events
    }
}

@MainActor @Suite struct MainActorTests {
    @Test func theAsyncFormsNeedNoMainThread() throws {
        let org = try FakeOrg()
        let authenticator = try org.authenticator(pin: .fixed("1234"))
        let config = AuthenticatorConfig(orgURL: try #require(URL(string: "atko.okta.com")), oidcClientId: "client_id")
        try blockingTheMainThread {
            _ = try await authenticator.enroll(authenticationToken: .bearer("manage"), authenticatorConfig: config)
            try await authenticator.parsePushNotification(org.challenge()).resolve { $0.defaultProcess() }
        }
        #expect(try org.consents() == ["DENIED_CONSENT_PROMPT"])
    }

    @Test func theReadmeFlowRunsInAMainActorClass() async throws {
        let org = try FakeOrg()
        let pin = ApplicationPIN { @MainActor _ in "1234" }
        let app = AppDelegate(authenticator: try org.authenticator(pin: pin))

        app.enroll(at: try #require(URL(string: "atko.okta.com")))
        #expect(try await app.next(1) == ["enrolled pfd"])
        let enrollment = try #require(app.authenticator.allEnrollments().first)

        app.changeSettings(of: enrollment)
        #expect(try await app.next(3) == ["changed", "changed", "changed"])

        try org.challenge(["userVerification": "REQUIRED"])
        app.retrievePushChallenges(of: enrollment)
        #expect(try await app.next(2) == ["consent", "resolved"])

        let pushed = try await app.authenticator.parsePushNotification(org.challenge())
        try await pushed.resolve { app.handle($0) }
        #expect(try await app.next(1) == ["consent"])
        #expect(try org.consents() == ["APPROVED_USER_VERIFICATION", "APPROVED_CONSENT_PROMPT"])

        app.delete(enrollment)
        #expect(try await app.next(1) == ["deleted"])
        #expect(app.authenticator.allEnrollments().isEmpty)
    }
}
