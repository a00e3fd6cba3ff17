import FoundationEssentials
import KeywayAuthorization
import KeywayVirtual
import TestSupport
import Testing

@Suite struct SeveralRequestsTests {
    private let key = VirtualKey()
    private let phone = VirtualKey()
    private var both: AuthorizationController { controller(.virtual(key), .unattached(phone)) }

    @Test(arguments: [false, true]) func whicheverIsTouchedWinsAndTheOtherStops(phoneWins: Bool) async throws {
        (key.presence, phone.presence) = (.wait, .wait)
        let task = Task { try await both.performRequests([passkeyRegistration(), keyRegistration()]) }
        try await eventually { key.isWaitingForTouch && phone.isWaitingForTouch }
        (phoneWins ? phone : key).touch()
        switch try await task.value {
        case .passkeyRegistration(let passkey):
            #expect(phoneWins && passkey.attachment == .crossPlatform)
            #expect(passkey.response.authenticator?.device == phone.description.device)
        case .securityKeyRegistration(let credential):
            #expect(!phoneWins && credential.response.authenticator?.device == key.description.device)
        default: Issue.record("not a registration")
        }
        #expect(!key.isWaitingForTouch && !phone.isWaitingForTouch)
    }

    @Test func aKeyWithoutTheCredentialLeavesThePhoneToAnswer() async throws {
        let id = try await both.performRequest(passkeyRegistration()).credential.credentialID
        #expect(key.log.isEmpty)
        phone.presence = .wait
        let prompts = ScriptedInteraction()
        let task = Task {
            var keys = both
            keys.keys.interaction = prompts
            return try await keys.performRequests([
                keyAssertion(for: id), passkeys.createCredentialAssertionRequest(challenge: challenge),
            ])
        }
        try await eventually { prompts.events.contains { $0.kind == .notice } }
        phone.touch()
        let result = try await task.value
        let assertion = try #require(result.credential as? ASAuthorizationPlatformPublicKeyCredentialAssertion)
        #expect(assertion.credentialID == id && assertion.userID == Data([1]))
    }

    @Test func aRefusalEndsBoth() async {
        (key.presence, phone.presence) = (.deny, .wait)
        await expectFailure(1001, .declined) {
            try await both.performRequests([passkeyRegistration(), keyRegistration()])
        }
    }

    @Test func requestsOfOneKindTakeTurns() async throws {
        let id = try await both.performRequest(keyRegistration()).credential.credentialID
        let result = try await both.performRequests([keyAssertion(for: Data([9])), keyAssertion(for: id)])
        #expect(try result.keyAssertion.credentialID == id && result.keyAssertion.userID.isEmpty)
        #expect(phone.log.isEmpty)
    }

    @Test func immediatelyAvailableCredentialsRuleThePhoneOut() async throws {
        let options = ASAuthorizationController.RequestOptions.preferImmediatelyAvailableCredentials
        await expectFailure(1005, .notImmediatelyAvailable) {
            try await both.performRequest(passkeyRegistration(), options: options)
        }
        _ = try await both.performRequests([passkeyRegistration(), keyRegistration()], options: options).keyRegistration
        #expect(phone.log.isEmpty)
    }

    @Test func aPlatformKeyServesPasskeyRequestsOnlyAndAtOnce() async throws {
        let keys = controller(.virtual(VirtualKey(profile: .platform)))
        let result = try await keys.performRequest(
            passkeyRegistration(), options: .preferImmediatelyAvailableCredentials)
        let passkey = try #require(result.credential as? ASAuthorizationPlatformPublicKeyCredentialRegistration)
        #expect(passkey.attachment == .platform)
        await expectFailure(1003, .noKey) { try await keys.performRequest(keyRegistration()) }

        let again = passkeyRegistration()
        again.excludedCredentials = [.init(credentialID: passkey.credentialID)]
        await expectFailure(1006, .alreadyRegistered) { try await keys.performRequest(again) }
    }

    @Test func withoutAPhoneTheKeysOwnErrorIsReported() async {
        let (keys, passkey) = (
            controller(.virtual(key)), passkeys.createCredentialAssertionRequest(challenge: challenge)
        )
        await expectFailure(1003, .noKey) { try await keys.performRequest(passkey) }
        await expectFailure(1001, .noCredential) {
            try await keys.performRequests([passkey, keyAssertion(for: Data([9]))])
        }
    }

    @Test func theFallbackStandsInForAKeyAndNotForAPhone() async throws {
        var keys = controller()
        keys.keys.fallback = .virtual(key)
        await expectFailure(1003, .noKey) { try await keys.performRequest(passkeyRegistration()) }
        #expect(
            try await keys.performRequest(keyRegistration()).keyRegistration.response.authenticator?.isVirtual == true)
    }
}
