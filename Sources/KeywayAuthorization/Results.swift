import FoundationEssentials

/// What a request produced. Cast it with `as?` to the type that you expect.
public protocol ASAuthorizationCredential: Sendable {}

/// A registration or an assertion.
public protocol ASPublicKeyCredential: ASAuthorizationCredential {
    /// The credential's id.
    var credentialID: Data { get }
    /// The exact bytes whose hash the authenticator got.
    var rawClientDataJSON: Data { get }
}

/// A new credential, from a security key or a phone.
public protocol ASAuthorizationPublicKeyCredentialRegistration: ASPublicKeyCredential {
    /// Keyway's own form of the result, whose `json()` most servers take as it is.
    var response: RegistrationResponse { get }
}

extension ASAuthorizationPublicKeyCredentialRegistration {
    /// The credential's id.
    public var credentialID: Data { response.id }
    /// The exact bytes whose hash the authenticator got.
    public var rawClientDataJSON: Data { response.clientDataJSON }
    /// The authenticator data and the attestation statement, in CBOR. It is never nil here.
    public var rawAttestationObject: Data? { response.attestationObject }
    /// The result of the prf extension; nil unless the request had `prf`.
    public var prf: ASAuthorizationPublicKeyCredentialPRFRegistrationOutput? { .init(response.extensions) }
}

/// A sign-in, from a security key or a phone.
public protocol ASAuthorizationPublicKeyCredentialAssertion: ASPublicKeyCredential {
    /// Keyway's own form of the result, whose `json()` most servers take as it is.
    var response: AuthenticationResponse { get }
}

// swift-format-ignore: NeverUseImplicitlyUnwrappedOptionals
// Apple's types, so that code ports whether it unwraps them or not. None is ever nil.
extension ASAuthorizationPublicKeyCredentialAssertion {
    /// The id of the credential that signed.
    public var credentialID: Data { response.id }
    /// The exact bytes whose hash the authenticator got.
    public var rawClientDataJSON: Data { response.clientDataJSON }
    /// The hash of the relying party identifier, the flags and the counter.
    public var rawAuthenticatorData: Data! { response.authenticatorData }
    /// The signature over the authenticator data and the hash of the client data.
    public var signature: Data! { response.signature }
    /// The account's id; empty for a credential that the key does not store.
    public var userID: Data! { response.userHandle ?? Data() }
    /// The secrets that prf derived; nil unless the request had `prf` and the credential can derive secrets.
    public var prf: ASAuthorizationPublicKeyCredentialPRFAssertionOutput? { .init(response.extensions) }
}

/// A new credential on a security key.
public struct ASAuthorizationSecurityKeyPublicKeyCredentialRegistration: ASAuthorizationPublicKeyCredentialRegistration
{
    /// The registration as a WebAuthn response, whose `json()` can be posted to the server.
    public let response: RegistrationResponse
    /// The ways in which the key can be reached.
    public var transports: [Transport] { response.transports }
}

/// A sign-in with a security key.
public struct ASAuthorizationSecurityKeyPublicKeyCredentialAssertion: ASAuthorizationPublicKeyCredentialAssertion {
    /// The assertion as a WebAuthn response, whose `json()` can be posted to the server.
    public let response: AuthenticationResponse
    /// Whether it is signed for the request's AppID, in place of the relying party identifier.
    public var appID: Bool { response.extensions.usedAppID ?? false }
}

/// A new passkey.
public struct ASAuthorizationPlatformPublicKeyCredentialRegistration: ASAuthorizationPublicKeyCredentialRegistration {
    /// The registration as a WebAuthn response, whose `json()` can be posted to the server.
    public let response: RegistrationResponse
    /// Whether the passkey is on this machine or on another device.
    public var attachment: ASAuthorizationPublicKeyCredentialAttachment { .init(response.authenticatorAttachment) }
}

/// A sign-in with a passkey.
public struct ASAuthorizationPlatformPublicKeyCredentialAssertion: ASAuthorizationPublicKeyCredentialAssertion {
    /// The assertion as a WebAuthn response, whose `json()` can be posted to the server.
    public let response: AuthenticationResponse
    /// Whether the passkey is on this machine or on another device.
    public var attachment: ASAuthorizationPublicKeyCredentialAttachment { .init(response.authenticatorAttachment) }
}

/// A successful registration or sign-in, as a controller's delegate receives it.
public struct ASAuthorization: Sendable {
    /// The provider of the request that was served.
    public let provider: any ASAuthorizationProvider
    let result: ASAuthorizationResult

    /// The registration or the assertion.
    public var credential: any ASAuthorizationCredential {
        switch result {
        case .securityKeyRegistration(let credential): credential
        case .securityKeyAssertion(let credential): credential
        case .passkeyRegistration(let credential): credential
        case .passkeyAssertion(let credential): credential
        }
    }
}

/// A successful registration or sign-in, as ``AuthorizationController`` returns it.
public enum ASAuthorizationResult: Sendable {
    /// A security key made a credential.
    case securityKeyRegistration(ASAuthorizationSecurityKeyPublicKeyCredentialRegistration)
    /// A security key signed in.
    case securityKeyAssertion(ASAuthorizationSecurityKeyPublicKeyCredentialAssertion)
    /// A passkey was made.
    case passkeyRegistration(ASAuthorizationPlatformPublicKeyCredentialRegistration)
    /// A passkey signed in.
    case passkeyAssertion(ASAuthorizationPlatformPublicKeyCredentialAssertion)
}
