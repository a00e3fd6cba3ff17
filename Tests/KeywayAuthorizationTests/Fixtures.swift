import FoundationEssentials
import KeywayAuthorization
import KeywayVirtual
import TestSupport
import Testing

var challenge: Data { Data("sixteen or more bytes".utf8) }
let securityKeys = ASAuthorizationSecurityKeyPublicKeyCredentialProvider(relyingPartyIdentifier: "example.com")
let passkeys = ASAuthorizationPlatformPublicKeyCredentialProvider(relyingPartyIdentifier: "example.com")

func controller(_ sources: AuthenticatorSource..., pin: String? = nil) -> AuthorizationController {
    AuthorizationController(keys: KeyAccess(sources: sources, interaction: ScriptedInteraction(pin: pin)))
}

func keyRegistration() -> ASAuthorizationSecurityKeyPublicKeyCredentialRegistrationRequest {
    securityKeys.createCredentialRegistrationRequest(
        challenge: challenge, displayName: "Test User", name: "user", userID: Data([1]))
}

func passkeyRegistration() -> ASAuthorizationPlatformPublicKeyCredentialRegistrationRequest {
    passkeys.createCredentialRegistrationRequest(challenge: challenge, name: "user", userID: Data([1]))
}

func keyAssertion(for id: Data) -> ASAuthorizationSecurityKeyPublicKeyCredentialAssertionRequest {
    let request = securityKeys.createCredentialAssertionRequest(challenge: challenge)
    request.allowedCredentials = [.init(credentialID: id, transports: .allSupported)]
    return request
}

extension AuthenticatorSource {
    /// A virtual key that is offered as a phone is.
    static func unattached(_ key: VirtualKey) -> Self { Self(isAttached: false, scan: virtual(key).scan) }
}

extension ASAuthorizationResult {
    var keyRegistration: ASAuthorizationSecurityKeyPublicKeyCredentialRegistration {
        get throws { try #require(credential as? ASAuthorizationSecurityKeyPublicKeyCredentialRegistration) }
    }

    var keyAssertion: ASAuthorizationSecurityKeyPublicKeyCredentialAssertion {
        get throws { try #require(credential as? ASAuthorizationSecurityKeyPublicKeyCredentialAssertion) }
    }

    var credential: any ASPublicKeyCredential {
        switch self {
        case .securityKeyRegistration(let credential): credential
        case .securityKeyAssertion(let credential): credential
        case .passkeyRegistration(let credential): credential
        case .passkeyAssertion(let credential): credential
        }
    }
}

/// Expects `body` to fail with this number of Apple's, over this error of Keyway's.
func expectFailure(
    _ number: Int, _ cause: KeywayError.Code, at location: SourceLocation = #_sourceLocation,
    _ body: () async throws -> ASAuthorizationResult
) async {
    let error = await #expect(throws: ASAuthorizationError.self, sourceLocation: location) { try await body() }
    #expect(error?.code.rawValue == number, sourceLocation: location)
    #expect(error?.underlyingError.code == cause, sourceLocation: location)
}
