// This file imports full Foundation, because FoundationEssentials has no NSData.
import Foundation

// The samples in Apple's article "Supporting Security Key Authentication Using Physical Keys" leave out argument
// labels, and pass an optional NSData and a String where the API takes Data. These forms let such code compile.

extension ASAuthorizationSecurityKeyPublicKeyCredentialProvider {
    /// A provider for the site that has this domain name.
    public convenience init(_ relyingPartyIdentifier: String) {
        self.init(relyingPartyIdentifier: relyingPartyIdentifier)
    }

    /// A request for a new credential, whose user handle is the UTF-8 of `userID`.
    public func createCredentialRegistrationRequest(challenge: Data, displayName: String, name: String, userID: String)
        -> ASAuthorizationSecurityKeyPublicKeyCredentialRegistrationRequest
    {
        createCredentialRegistrationRequest(
            challenge: challenge, displayName: displayName, name: name, userID: Data(userID.utf8))
    }

    /// A request for a new credential, whose user handle is the UTF-8 of `userID`. With no challenge it fails when performed.
    public func createCredentialRegistrationRequest(
        challenge: NSData?, displayName: String, name: String, userID: String
    ) -> ASAuthorizationSecurityKeyPublicKeyCredentialRegistrationRequest {
        createCredentialRegistrationRequest(
            challenge: challenge.map(Data.init(referencing:)) ?? Data(), displayName: displayName, name: name,
            userID: userID)
    }

    /// A request to sign in, under the method's Objective-C name.
    public func createCredentialAssertionRequestWithChallenge(_ challenge: Data)
        -> ASAuthorizationSecurityKeyPublicKeyCredentialAssertionRequest
    {
        createCredentialAssertionRequest(challenge: challenge)
    }

    /// A request to sign in, under the method's Objective-C name. With no challenge it fails when performed.
    public func createCredentialAssertionRequestWithChallenge(_ challenge: NSData?)
        -> ASAuthorizationSecurityKeyPublicKeyCredentialAssertionRequest
    {
        createCredentialAssertionRequest(challenge: challenge.map(Data.init(referencing:)) ?? Data())
    }
}

extension ASAuthorizationController {
    /// A controller for one or more requests.
    public convenience init(_ authorizationRequests: [ASAuthorizationRequest]) {
        self.init(authorizationRequests: authorizationRequests)
    }
}
