import Foundation
import KeywayAuthorization
import KeywayVirtual
import TestSupport
import Testing

/// The flow of Apple's article on security keys, in its spellings, as a main-actor class.
@MainActor
private final class AccountManager: NSObject, ASAuthorizationControllerDelegate,
    ASAuthorizationControllerPresentationContextProviding
{
    let key = VirtualKey()
    var challenge: NSData? = NSData(data: Data("sixteen or more bytes".utf8))
    var outcome: String?

    func register() {
        let provider = ASAuthorizationSecurityKeyPublicKeyCredentialProvider("example.com")
        let request = provider.createCredentialRegistrationRequest(
            challenge: challenge, displayName: "Test User", name: "user@example.com", userID: "test_user")
        request.credentialParameters = [
            ASAuthorizationPublicKeyCredentialParameters(algorithm: ASCOSEAlgorithmIdentifier.ES256)
        ]
        request.residentKeyPreference = .required
        perform(with: ASAuthorizationController([request]))
    }

    func signIn() {
        let provider = ASAuthorizationSecurityKeyPublicKeyCredentialProvider("example.com")
        perform(with: ASAuthorizationController([provider.createCredentialAssertionRequestWithChallenge(challenge)]))
    }

    private func perform(with controller: ASAuthorizationController) {
        outcome = nil
        controller.keys.sources = [.virtual(key)]
        controller.delegate = self
        controller.presentationContextProvider = self
        controller.performRequests()
    }

    func presentationAnchor(for controller: ASAuthorizationController) -> ASPresentationAnchor { ScriptedInteraction() }

    func authorizationController(
        controller: ASAuthorizationController, didCompleteWithAuthorization authorization: ASAuthorization
    ) {
        if authorization.credential is ASAuthorizationSecurityKeyPublicKeyCredentialRegistration {
            outcome = "registered"
        } else if let credential = authorization.credential as? ASAuthorizationSecurityKeyPublicKeyCredentialAssertion {
            outcome = "signed in \(String(decoding: credential.userID, as: UTF8.self))"
        }
    }

    func authorizationController(controller: ASAuthorizationController, didCompleteWithError error: any Error) {
        outcome = "\((error as NSError).domain) \((error as NSError).code)"
    }

    func result(of flow: () -> Void) async throws -> String? {
        flow()
        try await eventually { outcome != nil }
        return outcome
    }
}

@MainActor @Suite struct ArticleTests {
    private let manager = AccountManager()

    @Test func registersAndSignsIn() async throws {
        #expect(try await manager.result(of: manager.register) == "registered")
        #expect(try await manager.result(of: manager.signIn) == "signed in test_user")
    }

    @Test func errorsHaveApplesDomainAndNumberAsAnNSError() async throws {
        let domain = "com.apple.AuthenticationServices.AuthorizationError"
        manager.key.presence = .deny
        #expect(try await manager.result(of: manager.register) == "\(domain) 1001")
        manager.challenge = nil
        #expect(try await manager.result(of: manager.signIn) == "\(domain) 1004")
    }
}
