import FoundationEssentials

/// Makes requests for an ``ASAuthorizationController``.
public protocol ASAuthorizationProvider: AnyObject, Sendable {}

/// Makes requests that a security key serves.
public final class ASAuthorizationSecurityKeyPublicKeyCredentialProvider: ASAuthorizationProvider {
    /// The site's domain name. Unless a request has client data, its origin is `https://` and this.
    public let relyingPartyIdentifier: String

    /// A provider for one site. Linux has no associated domains, so nothing checks that the site is yours.
    public init(relyingPartyIdentifier: String) { self.relyingPartyIdentifier = relyingPartyIdentifier }

    /// A request for a new credential.
    public func createCredentialRegistrationRequest(challenge: Data, displayName: String, name: String, userID: Data)
        -> ASAuthorizationSecurityKeyPublicKeyCredentialRegistrationRequest
    {
        .init(self, relyingPartyIdentifier, challenge, nil, Account(id: userID, name: name, displayName: displayName))
    }

    /// A request for a new credential, from the origin that `clientData` names.
    public func createCredentialRegistrationRequest(
        clientData: ASPublicKeyCredentialClientData, displayName: String, name: String, userID: Data
    ) -> ASAuthorizationSecurityKeyPublicKeyCredentialRegistrationRequest {
        let user = Account(id: userID, name: name, displayName: displayName)
        return .init(self, relyingPartyIdentifier, clientData.challenge, clientData, user)
    }

    /// A request to sign in.
    public func createCredentialAssertionRequest(challenge: Data)
        -> ASAuthorizationSecurityKeyPublicKeyCredentialAssertionRequest
    {
        .init(self, relyingPartyIdentifier, challenge, nil)
    }

    /// A request to sign in, from the origin that `clientData` names.
    public func createCredentialAssertionRequest(clientData: ASPublicKeyCredentialClientData)
        -> ASAuthorizationSecurityKeyPublicKeyCredentialAssertionRequest
    {
        .init(self, relyingPartyIdentifier, clientData.challenge, clientData)
    }
}

/// Makes requests for passkeys. KeywayPhone's `.phone` source serves them, and so does a virtual key of the
/// `platform` profile; put one among the controller's ``ASAuthorizationController/keys``.
public final class ASAuthorizationPlatformPublicKeyCredentialProvider: ASAuthorizationProvider {
    /// The site's domain name. Unless a request has client data, its origin is `https://` and this.
    public let relyingPartyIdentifier: String

    /// A provider for one site.
    public init(relyingPartyIdentifier: String) { self.relyingPartyIdentifier = relyingPartyIdentifier }

    /// A request for a new passkey.
    public func createCredentialRegistrationRequest(challenge: Data, name: String, userID: Data)
        -> ASAuthorizationPlatformPublicKeyCredentialRegistrationRequest
    {
        .init(self, relyingPartyIdentifier, challenge, nil, Account(id: userID, name: name))
    }

    /// A request for a new passkey, from the origin that `clientData` names.
    public func createCredentialRegistrationRequest(
        clientData: ASPublicKeyCredentialClientData, name: String, userID: Data
    ) -> ASAuthorizationPlatformPublicKeyCredentialRegistrationRequest {
        .init(self, relyingPartyIdentifier, clientData.challenge, clientData, Account(id: userID, name: name))
    }

    /// A request to sign in with a passkey.
    public func createCredentialAssertionRequest(challenge: Data)
        -> ASAuthorizationPlatformPublicKeyCredentialAssertionRequest
    {
        .init(self, relyingPartyIdentifier, challenge, nil)
    }

    /// A request to sign in with a passkey, from the origin that `clientData` names.
    public func createCredentialAssertionRequest(clientData: ASPublicKeyCredentialClientData)
        -> ASAuthorizationPlatformPublicKeyCredentialAssertionRequest
    {
        .init(self, relyingPartyIdentifier, clientData.challenge, clientData)
    }
}
