import FoundationEssentials
import KeywayHTTP
import TestSupport
import Testing

@testable import KeywayOkta

@Suite struct ChallengeTests {
    let org: FakeOrg

    init() throws { org = try FakeOrg() }

    func waiting(
        _ changes: JSONValue = [:], verification: BiometricEnrollmentSettings? = nil,
        pin: ApplicationPIN = .fixed("1234")
    )
        async throws -> PushChallenge
    {
        _ = try await org.enroll(verification: verification)
        return try await org.authenticator(pin: pin).parsePushNotification(org.challenge(changes))
    }

    @Test(arguments: [
        ("https://atko.okta.com/a?b", true), ("HTTPS://ATKO.okta.com:443/a", true),
        ("https://id.atko.example:8443/", true),
        ("http://atko.okta.com/a", false), ("https://atko.okta.com.evil.example/", false),
        ("https://atko.okta.com@evil.example/", false), ("https://atko.okta.com:444/", false),
        ("https://atko.okta.com\\@evil.example/", false), ("https://at\u{212A}o.okta.com/", false),
        ("https://id.atko.example/", false), ("/verify", false), ("https://atko.okta.com/a\r\nb", false),
    ])
    func holdsURLsToTheOrg(url: String, isOwned: Bool) {
        #expect(Org(id: "00o", origin: FakeOrg.origin, aliases: ["https://id.atko.example:8443"]).owns(url) == isOwned)
    }

    @Test func aPushIsVerifiedAsAPulledChallengeIs() async throws {
        _ = try await org.enroll()
        let authenticator = try org.authenticator()
        let payloads = [
            Data("{}".utf8), try org.challenge(["authenticatorEnrollmentId": "other"]),
            try org.challenge(["aud": "other"]),
            try org.challenge(header: ["alg": "RS512"]), try org.challenge(["exp": 1e300]),
        ]
        var codes: [Int?] = []
        for payload in payloads {
            codes.append(try await oktaFailure { try await authenticator.parsePushNotification(payload) }?.errorCode)
        }
        #expect(codes == [-8, -7, -3, -3, -3])

        let plain = try JSONValue(parsing: org.challenge())
        let prefixed = JSONValue.object(["okta.payloadVersion": "IDXv1", "okta.challenge": plain["challenge"]])
        #expect(try await authenticator.parsePushNotification(prefixed.json()).appInstanceName == "Payroll")
    }

    @Test func aLateChallengeNeedsAnExplicitSkew() async throws {
        let enrollment = try await org.enroll()
        try org.challenge(["exp": JSONValue(Int(Date().timeIntervalSince1970) - 5)])
        #expect(try await enrollment.retrievePushChallenges().isEmpty)
        #expect(try await enrollment.retrievePushChallenges(allowedClockSkewInSeconds: 300).count == 1)
    }

    @Test(arguments: [("50% off", "50% off"), ("caf%C3%A9", "café"), ("%FF", "%FF"), ("a%1B[2Jb", "a[2Jb")])
    func showsTheBindingMessage(sent: String, shown: String) async throws {
        #expect(try await waiting(["challengeContext": ["bindingMessage": "\(sent)"]]).cibaBindingMessage == shown)
    }

    @Test func anUnhandledStepDenies() async throws {
        try await waiting().resolve { $0.defaultProcess() }
        #expect(try org.consents() == ["DENIED_CONSENT_PROMPT"])
    }

    @Test func anUnansweredStepSendsNothing() async throws {
        let (challenge, wasAsked) = (try await waiting(), Locked(false))
        let task = Task { try await challenge.resolve { _ in wasAsked.withLock { $0 = true } } }
        try await eventually { wasAsked.value }
        task.cancel()
        #expect(try await oktaFailure { try await task.value }?.keywayError.code == .cancelled)
        #expect(try org.answers().isEmpty)
    }

    @Test(
        arguments: [
            (.pin, "0000", .wrongApplicationPIN, "UV_TEMPORARILY_UNAVAILABLE"),
            (.pin, nil, .declined, "CANCELLED_USER_VERIFICATION"),
            (nil, nil, .noVerificationKey, "UV_PERMANENTLY_UNAVAILABLE"),
        ] as [(BiometricEnrollmentSettings?, String?, KeywayError.Code, String)])
    func fallsBackOnlyWhenAsked(
        key: BiometricEnrollmentSettings?, pin: String?, code: KeywayError.Code, consent: String
    ) async throws {
        let challenge = try await waiting(
            ["userVerification": "REQUIRED"], verification: key, pin: .init(tries: 1) { _ in pin })
        challenge.userResponse = .userApproved
        #expect(try await oktaFailure { try await challenge.resolve { _ in } }?.keywayError.code == code)
        #expect(try org.answers().isEmpty)

        var messages: [RemediationStepMessage?] = []
        try await challenge.resolve(fallsBackToPossession: true) { messages.append($0 as? RemediationStepMessage) }
        #expect(messages.map { $0?.error.keywayError.code } == [code])
        #expect(try org.consents() == [consent])
        #expect(try org.answers().first?["keyType"] == "proofOfPossession")
    }

    @Test func anAnswerIsRepeatedOnlyIfItCannotHaveArrived() async throws {
        let challenge = try await waiting()
        challenge.userResponse = .userApproved
        org.plan("/verify", status: 429, [:])
        org.drop("/verify")
        for code in [KeywayError.Code.oktaUnavailable, .connectionLost, .challengeAlreadyAnswered] {
            #expect(try await oktaFailure { try await challenge.resolve { _ in } }?.keywayError.code == code)
        }
        #expect(try org.answers().count == 2)
    }

    @Test func pollingGivesEachChallengeOnceAndStopsWhenTheEnrollmentIsGone() async throws {
        let enrollment = try await org.enroll()
        var challenges = enrollment.challenges(every: .milliseconds(1)).makeAsyncIterator()
        org.drop("/notifications")
        org.plan("/keys", status: 503, [:])
        try org.challenge(["transactionId": "one"])
        #expect(try await challenges.next()?.transactionId == "one")
        #expect(org.log.value.count == 2)

        try org.challenge(["transactionId": "one", "nonce": "signed again"])
        try org.challenge(["transactionId": "two"])
        #expect(try await challenges.next()?.transactionId == "two")
        #expect(org.requests.value.count { $0.url.path().hasSuffix("/token") } == 1)

        org.plan("/notifications", status: 410, ["errorCode": "E0000154"])
        #expect(try await oktaFailure { try await challenges.next() }?.serverErrorCode == .enrollmentDeleted)
        #expect(enrollment.state == .reset)
    }

    @Test func pausesDoubleUpToAMinuteAndHonourTheOrg() {
        var schedule = PollSchedule(interval: .seconds(5))
        for (failed, least) in [(false, 5.0), (true, 10), (true, 20), (true, 40), (true, 60), (true, 60), (false, 5)] {
            #expect((least...least * 1.2).contains(schedule.pause(failed: failed, atLeast: nil) / .seconds(1)))
        }
        #expect(schedule.pause(failed: true, atLeast: .seconds(200)) >= .seconds(200))
    }

    @Test func enrollingNeedsAPlatform() async throws {
        let authenticator = try org.authenticator(ApplicationConfig(applicationName: "Test", applicationVersion: "1"))
        let config = DeviceAuthenticatorConfig(orgURL: try #require(URL(string: FakeOrg.origin)), oidcClientId: "c")
        let error = try await oktaFailure {
            try await authenticator.enroll(authenticationToken: .bearer("t"), authenticatorConfig: config)
        }
        #expect(error?.keywayError.code == .invalidInput)
        #expect(org.requests.value.isEmpty)
    }

    @Test func privateKeysAndPushTokensDoNotPrint() async throws {
        let challenge = try await waiting()
        let key = try #require(challenge.enrollment.record.possessionKey.jsonValue["seal"]?["key"]?.string)
        let parameters = EnrollmentParameters(deviceToken: .tokenString("push-secret"))
        var shown = "\(challenge.enrollment.record) \(parameters)"
        dump((challenge, parameters), to: &shown)
        #expect(shown.firstRange(of: key) == nil && shown.firstRange(of: "push-secret") == nil)
    }

    @Test func noRemedyNamesTheCommandLine() {
        for code in (1...300).map({ "E0000" + "00\($0)".suffix(3) }) + ["unauthorized_client"] {
            let body: JSONValue = ["errorCode": JSONValue(code)]
            let remedy = ServerAPIErrorModel(HTTPResponse(status: 400, body: body.json())).keywayError.remedy ?? ""
            #expect(remedy.firstRange(of: "--") == nil && remedy.firstRange(of: "keyway ") == nil, "\(code)")
        }
    }

    @Test func tokensDoNotPrint() async throws {
        var dumped = ""
        let credential = try await org.enroll().retrieveMaintenanceToken()
        dump(credential, to: &dumped)
        #expect("\(dumped) \(credential) \(AuthToken.bearer("maintenance"))".firstRange(of: "maintenance") == nil)
    }
}
