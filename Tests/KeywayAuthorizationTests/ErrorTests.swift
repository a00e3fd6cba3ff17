import FoundationEssentials
import KeywayAuthorization
import KeywayVirtual
import TestSupport
import Testing

@Suite struct ErrorTests {
    private let key = VirtualKey()
    private var keys: AuthorizationController { controller(.virtual(key)) }

    @Test func aRefusalIsCanceled() async {
        key.presence = .deny
        await expectFailure(1001, .declined) { try await keys.performRequest(keyRegistration()) }
    }

    @Test func aTimeoutIsCanceled() async {
        key.inject(.error(CTAPStatus.userActionTimeout.rawValue).on("makeCredential"))
        await expectFailure(1001, .timedOut) { try await keys.performRequest(keyRegistration()) }
    }

    @Test func cancellingTheTaskStopsTheKey() async throws {
        key.presence = .wait
        let task = Task { try await keys.performRequest(keyRegistration()) }
        try await eventually { key.isWaitingForTouch }
        task.cancel()
        await expectFailure(1001, .cancelled) { try await task.value }
        #expect(!key.isWaitingForTouch)
    }

    @Test func anAnswerWithoutPresenceIsAnInvalidResponse() async {
        key.inject(.noPresence)
        await expectFailure(1002, .keyFault) { try await keys.performRequest(keyRegistration()) }
    }

    @Test func noKeyIsNotHandled() async {
        key.unplug()
        await expectFailure(1003, .noKey) { try await keys.performRequest(keyRegistration()) }
    }

    @Test func aWrongPINFailsAndAMissingOneIsNotInteractive() async {
        let (source, request) = (AuthenticatorSource.virtual(VirtualKey(pin: "1234")), keyRegistration())
        request.userVerificationPreference = .required
        await expectFailure(1004, .wrongPIN) { try await controller(source, pin: "9999").performRequest(request) }
        await expectFailure(1005, .pinRequired) { try await controller(source).performRequest(request) }
    }

    @Test func badRequestsFailBeforeAnyKeyIsAsked() async {
        let pages: [(ASPublicKeyCredentialClientData, KeywayError.Code)] = [
            (.init(challenge: challenge, origin: "https://example.org"), .originRefused),
            (.init(challenge: challenge, origin: "https://example.com", crossOrigin: .crossOrigin), .invalidInput),
        ]
        for (page, cause) in pages {
            let request = securityKeys.createCredentialAssertionRequest(clientData: page)
            await expectFailure(1004, cause) { try await keys.performRequests([keyRegistration(), request]) }
        }
        await expectFailure(1004, .invalidInput) { try await keys.performRequests([]) }
        #expect(key.log.isEmpty)
    }

    @Test func anExcludedCredentialIsMatchedAndCanBeCaughtByCode() async throws {
        let request = keyRegistration()
        let id = try await keys.performRequest(request).credential.credentialID
        request.excludedCredentials = [.init(credentialID: id, transports: [.usb])]
        await expectFailure(1006, .alreadyRegistered) { try await keys.performRequest(request) }
        do {
            _ = try await keys.performRequest(request)
            Issue.record("the key made a second credential")
        } catch ASAuthorizationError.canceled {
            Issue.record("the wrong code matched")
        } catch ASAuthorizationError.matchedExcludedCredential {}
    }
}
