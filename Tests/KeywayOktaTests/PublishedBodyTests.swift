import FoundationEssentials
import KeywayHTTP
import TestSupport
import Testing

@testable import KeywayOkta

/// Okta's examples and its SDK's fixtures.
@Suite(.enabled(if: TestData.isPresent)) struct PublishedBodyTests {
    let org: FakeOrg

    init() throws { org = try FakeOrg() }

    func body(_ name: String) throws -> JSONValue { try TestData.json("okta/\(name).json") }

    @Test(arguments: [
        ("sdk-fixtures/discovery", "aut6nfu6soyk3GD2U0g4"), ("spec-examples/discovery", "aut22f6xzargnJZYE3l7"),
    ])
    func discovery(name: String, id: String) throws {
        let policy = try AuthenticatorPolicy(
            JSONField(body(name)), org: Org(id: "00o", origin: FakeOrg.origin, aliases: []))
        #expect(policy.authenticatorID == id)
        #expect(policy.userVerificationSetting == .preferred && policy.isActive && policy.takesCIBA)
    }

    @Test func organizations() async throws {
        func read(_ name: String) throws -> Org {
            let text = try body(name).description.replacing("{your", with: "").replacing("omain}", with: "omain")
            return try Org(JSONField(JSONValue(parsing: Data(text.utf8))), origin: FakeOrg.origin)
        }
        #expect(try read("sdk-fixtures/organization").aliases == ["https://qa-dt-auth1.hioktane.com"])
        #expect(
            try read("spec-examples/organization-custom-domain").aliases == [
                "https://subdomain.okta.com", "https://customdomain",
            ])
        #expect(await failure { try read("spec-examples/organization-classic") }?.code == .oktaUnsuitableOrg)
    }

    @Test func enrollmentAndToken() async throws {
        org.plan("/app-authenticators", try body("sdk-fixtures/enrollment"))
        org.plan("/token", try body("sdk-fixtures/token"))
        let enrollment = try await org.enroll()
        #expect([enrollment.user.name, enrollment.record.methodID] == ["test@okta.com", "opftmklWEf1vDZvr10g4"])
        // The fixture's own link is on another host.
        let expected = "\(FakeOrg.origin)/idp/myaccount/app-authenticators/aen1jisLwwTG7qRrH0g4/push/notifications"
        #expect(enrollment.record.pendingURL == expected)
        let credential = try await enrollment.retrieveMaintenanceToken()
        #expect(credential.access_token == "access.token" && credential.expires_in == 3600)
    }

    @Test func signingKeys() throws { #expect(try OrgKeys.keys(in: JSONField(body("spec-examples/jwks"))).count == 3) }

    @Test(arguments: [
        ("sdk-fixtures/error-E0000011", "token is invalid"), ("sdk-fixtures/error-E0000153", "device was deleted"),
        ("sdk-fixtures/error-E0000154", "reset or removed"),
        ("sdk-fixtures/error-verify-reject", "rejected the answer"),
        ("spec-examples/error-400-missing-parameter", "lacks a parameter"), ("spec-examples/error-429", "rate limit"),
        ("spec-examples/error-401-feature-off", "switched on"), ("spec-examples/error-406", "version of its API"),
    ])
    func errors(name: String, words: String) throws {
        let model = ServerAPIErrorModel(HTTPResponse(status: 400, body: try body(name).json()))
        #expect(model.keywayError.message.firstRange(of: words) != nil)
    }

    @Test(
        arguments: [
            ("sdk-fixtures/challenge-2020-decoded", "Kyiv, Kyiv City, Ukraine", nil),
            ("sdk-fixtures/challenge-login-decoded", "Unknown location", nil),
            ("sdk-fixtures/challenge-ciba-decoded", "Unknown location", "Did you make a $300 purchase?"),
            ("sdk-fixtures/challenge-ciba-percent-decoded", "Unknown location", "Did you make a $300 purchase.?"),
            (
                "spec-examples/challenge-decoded", "San Francisco, California, United States",
                "Required if transactionType = CIBA"
            ),
        ] as [(String, String, String?)])
    func challenges(name: String, location: String, message: String?) async throws {
        var claims = try #require(body(name)["claims"])
        let enrollment = try await org.enroll(clientID: #require(claims["aud"]?.string))
        let local = [
            "iss", "iat", "exp", "orgId", "userId", "methodEnrollmentId", "authenticatorEnrollmentId",
            "verificationUri",
        ]
        for name in local { claims[name] = nil }
        try org.challenge(claims)
        let challenge = try #require(await enrollment.retrievePushChallenges().first)
        #expect([challenge.clientLocation, challenge.cibaBindingMessage] == [location, message])
        #expect((challenge.transactionType == .ciba) == (name.firstRange(of: "ciba") != nil))

        try await challenge.resolve { ($0 as? RemediationStepUserConsent)?.provide(.approved) }
        let published = try #require(body("spec-examples/response-decoded")["claims"]?.dictionary)
        #expect(try Set(published.keys).isSubset(of: #require(org.answers().first?.dictionary).keys))
    }

    @Test func requests() async throws {
        let enrollment = try await org.enroll(verification: .pin)
        let sent = try #require(org.bodies("POST", "/app-authenticators").first?["methods"]?["push"])
        let published = try #require(body("spec-examples/enroll-request")["methods"]?["push"])
        func names(_ value: JSONValue?) -> Set<String> { Set(value?.members?.map(\.name) ?? []) }
        #expect(names(sent) == names(published))
        #expect(names(sent["keys"]?["userVerification"]) == names(published["keys"]?["userVerification"]))

        try await enrollment.updateDeviceToken(Data(count: 32))
        try await enrollment.enableCIBATransactions(enable: true)
        try await enrollment.setUserVerification(authenticationToken: .bearer("manage"), enable: false)
        let patches = ["push-token", "transaction-types", "remove-uv-key"]
        #expect(try org.bodies("PATCH") == patches.map { try body("spec-examples/patch-\($0)") })
    }
}
