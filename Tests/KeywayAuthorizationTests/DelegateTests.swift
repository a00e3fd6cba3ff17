import FoundationEssentials
import KeywayAuthorization
import KeywayVirtual
import TestSupport
import Testing

/// An app, shaped as Apple's article on security keys describes one.
@MainActor
private final class App: ASAuthorizationControllerDelegate, ASAuthorizationControllerPresentationContextProviding {
    let key = VirtualKey(pin: "1234")
    let prompts = ScriptedInteraction(pin: "1234")
    var registrations: [ASAuthorizationSecurityKeyPublicKeyCredentialRegistration] = []
    var assertions: [ASAuthorizationSecurityKeyPublicKeyCredentialAssertion] = []
    var providers: [any ASAuthorizationProvider] = []
    var errors: [any Error] = []

    @discardableResult
    func start(_ request: ASAuthorizationRequest) -> ASAuthorizationController {
        let controller = ASAuthorizationController(authorizationRequests: [request])
        controller.keys.sources = [.virtual(key)]
        controller.delegate = self
        controller.presentationContextProvider = self
        controller.performRequests()
        return controller
    }

    func hear(_ count: Int) async throws { try await eventually { providers.count + errors.count >= count } }

    func presentationAnchor(for controller: ASAuthorizationController) -> ASPresentationAnchor { prompts }

    func authorizationController(
        controller: ASAuthorizationController, didCompleteWithAuthorization authorization: ASAuthorization
    ) {
        providers.append(authorization.provider)
        if let credential = authorization.credential as? ASAuthorizationSecurityKeyPublicKeyCredentialRegistration {
            registrations.append(credential)
        } else if let credential = authorization.credential as? ASAuthorizationSecurityKeyPublicKeyCredentialAssertion {
            assertions.append(credential)
        }
    }

    func authorizationController(controller: ASAuthorizationController, didCompleteWithError error: any Error) {
        errors.append(error)
    }
}

@MainActor @Suite struct DelegateTests {
    private let app = App()

    @Test func registersAndSignsInAsApplesArticleDoes() async throws {
        let request = keyRegistration()
        request.credentialParameters = [
            ASAuthorizationPublicKeyCredentialParameters(algorithm: ASCOSEAlgorithmIdentifier.ES256)
        ]
        request.residentKeyPreference = .required
        app.start(request)
        try await app.hear(1)
        app.start(securityKeys.createCredentialAssertionRequest(challenge: challenge))
        try await app.hear(2)

        try #require(app.errors.isEmpty, "\(app.errors)")
        let (registration, assertion) = (try #require(app.registrations.first), try #require(app.assertions.first))
        var verifier = try Verifier(relyingPartyID: "example.com")
        verifier.requiresUserVerification = true
        let verified = try verifier.verify(registration.response, challenge: challenge)
        let key = try #require(CBOR(decoding: verified.publicKey.octets).flatMap(PublicKey.init(cose:)))
        let signed = try assertion.rawAuthenticatorData.octets + Crypto.sha256(assertion.rawClientDataJSON.octets)
        #expect(key.isValid(signature: assertion.signature.octets, for: signed))
        #expect(assertion.credentialID == registration.credentialID && assertion.userID == Data([1]))
        #expect(registration.rawAttestationObject.flatMap(AttestationObject.init)?.format == "none")
        #expect(registration.transports.contains(.usb) && registration.prf == nil && !assertion.appID)
        let start = #"{"type":"webauthn.get","challenge":"c2l4dGVlbiBvciBtb3JlIGJ5dGVz","origin":"https://example.com""#
        #expect(assertion.rawClientDataJSON.starts(with: start.utf8))
        #expect(app.providers.allSatisfy { $0 === securityKeys })
    }

    @Test func cancelStopsTheKeyAndIsReportedOnce() async throws {
        app.key.presence = .wait
        let controller = app.start(keyRegistration())
        controller.performRequests()
        try await eventually { app.key.isWaitingForTouch }
        controller.cancel()
        try await app.hear(1)
        #expect(!app.key.isWaitingForTouch)

        // With no flow running there is nothing to report, and the controller can run again.
        controller.cancel()
        app.key.presence = .approve
        controller.performRequests()
        try await app.hear(2)
        #expect(app.errors.map { ($0 as? ASAuthorizationError)?.code } == [.canceled])
        #expect(app.registrations.count == 1)
    }

    @Test func cancelRightAfterTheStartIsNotLost() async throws {
        app.start(keyRegistration()).cancel()
        try await app.hear(1)
        #expect(app.errors.count == 1 && app.errors.allSatisfy { ASAuthorizationError.canceled ~= $0 })
        #expect(app.key.counts.touches == 0)
    }

    @Test func theControllerLivesExactlyAsLongAsItsFlow() async throws {
        app.key.presence = .wait
        weak var controller: ASAuthorizationController?
        controller = app.start(keyRegistration())
        try await eventually { app.key.isWaitingForTouch }
        #expect(controller != nil)
        app.key.touch()
        try await eventually { controller == nil }
        #expect(app.registrations.count == 1)
    }

    @Test func aSubclassCanStandInForTests() {
        final class Recording: ASAuthorizationController {
            var performed: [RequestOptions] = []
            override func performRequests(options: RequestOptions) { performed.append(options) }
        }
        let controller = Recording(authorizationRequests: [keyRegistration()])
        controller.performRequests()
        #expect(controller.performed == [[]])
    }
}
