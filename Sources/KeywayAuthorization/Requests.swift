import FoundationEssentials

/// The base class of all requests. A controller reads its requests when it starts, and ignores later changes.
public class ASAuthorizationRequest {
    /// The provider that made the request.
    public let provider: any ASAuthorizationProvider
    /// The site's domain name.
    public var relyingPartyIdentifier: String
    /// The server's random bytes.
    public var challenge: Data
    /// The page that the request comes from, if one was named.
    public let clientData: ASPublicKeyCredentialClientData?
    /// Whether a PIN or a fingerprint is wanted.
    public var userVerificationPreference = ASAuthorizationPublicKeyCredentialUserVerificationPreference.preferred

    init(
        _ provider: any ASAuthorizationProvider, _ relyingPartyIdentifier: String, _ challenge: Data,
        _ clientData: ASPublicKeyCredentialClientData?
    ) {
        self.provider = provider
        self.relyingPartyIdentifier = relyingPartyIdentifier
        self.challenge = challenge
        self.clientData = clientData
    }
}

/// The base class of registration requests, for security keys and for passkeys.
public class ASAuthorizationPublicKeyCredentialRegistrationRequest: ASAuthorizationRequest {
    /// The account's id: 1 to 64 opaque bytes.
    public var userID: Data
    /// What the user signs in as.
    public var name: String
    /// A name for people.
    public var displayName: String?
    /// Whether the authenticator's attestation statement is passed on.
    public var attestationPreference = ASAuthorizationPublicKeyCredentialAttestationKind.none
    /// The input of the prf extension, which lets the credential derive secrets.
    public var prf: ASAuthorizationPublicKeyCredentialPRFRegistrationInput?

    init(
        _ provider: any ASAuthorizationProvider, _ relyingPartyIdentifier: String, _ challenge: Data,
        _ clientData: ASPublicKeyCredentialClientData?, _ user: Account
    ) {
        userID = user.id
        name = user.name
        displayName = user.displayName.isEmpty ? nil : user.displayName
        super.init(provider, relyingPartyIdentifier, challenge, clientData)
    }

    var options: CreationOptions {
        var options = CreationOptions(
            relyingParty: RelyingParty(id: relyingPartyIdentifier, name: relyingPartyIdentifier),
            user: Account(id: userID, name: name, displayName: displayName ?? ""), challenge: challenge,
            userVerification: userVerificationPreference.requirement)
        options.attestation = attestationPreference
        options.extensions.prf = prf != nil
        options.extensions.prfInputs = prf?.inputValues?.values
        return options
    }
}

/// The base class of assertion requests, for security keys and for passkeys.
public class ASAuthorizationPublicKeyCredentialAssertionRequest: ASAuthorizationRequest {
    /// The input of the prf extension, which derives secrets from the credential.
    public var prf: ASAuthorizationPublicKeyCredentialPRFAssertionInput?

    var options: RequestOptions {
        var options = RequestOptions(
            challenge: challenge, relyingPartyID: relyingPartyIdentifier,
            userVerification: userVerificationPreference.requirement)
        options.extensions.prf = prf?.inputValues?.values
        options.extensions.prfByCredential = prf?.perCredentialInputValues?.mapValues(\.values) ?? [:]
        return options
    }
}

/// Asks a security key for a new credential.
public final class ASAuthorizationSecurityKeyPublicKeyCredentialRegistrationRequest:
    ASAuthorizationPublicKeyCredentialRegistrationRequest
{
    /// The algorithms that the server accepts, best first. Empty means ES256 and RS256.
    public var credentialParameters: [ASAuthorizationPublicKeyCredentialParameters] = []
    /// The account's other credentials. A key that holds one refuses to make another.
    public var excludedCredentials: [ASAuthorizationSecurityKeyPublicKeyCredentialDescriptor] = []
    /// Whether the key is to store the credential.
    public var residentKeyPreference = ASAuthorizationPublicKeyCredentialResidentKeyPreference.discouraged

    override var options: CreationOptions {
        var options = super.options
        options.algorithms = credentialParameters.map { COSEAlgorithm(rawValue: $0.algorithm.rawValue) }
        options.excludeCredentials = excludedCredentials.map { CredentialDescriptor(id: $0.credentialID) }
        options.residentKey = residentKeyPreference.requirement
        return options
    }
}

/// Asks a security key to sign in.
public final class ASAuthorizationSecurityKeyPublicKeyCredentialAssertionRequest:
    ASAuthorizationPublicKeyCredentialAssertionRequest
{
    /// The credentials that may answer. Empty means any that the key stores for the site.
    public var allowedCredentials: [ASAuthorizationSecurityKeyPublicKeyCredentialDescriptor] = []
    /// The U2F AppID under which the allowed credentials may have been registered.
    public var appID: String?

    override var options: RequestOptions {
        var options = super.options
        options.allowCredentials = allowedCredentials.map { CredentialDescriptor(id: $0.credentialID) }
        options.extensions.appID = appID
        return options
    }
}

/// Asks for a new passkey, which is always discoverable and always ES256.
public final class ASAuthorizationPlatformPublicKeyCredentialRegistrationRequest:
    ASAuthorizationPublicKeyCredentialRegistrationRequest
{
    /// The account's other passkeys. A phone that holds one refuses to make another.
    public var excludedCredentials: [ASAuthorizationPlatformPublicKeyCredentialDescriptor]?

    override var options: CreationOptions {
        var options = super.options
        options.algorithms = [.es256]
        options.excludeCredentials = excludedCredentials?.map { CredentialDescriptor(id: $0.credentialID) } ?? []
        options.residentKey = .required
        return options
    }
}

/// Asks to sign in with a passkey.
public final class ASAuthorizationPlatformPublicKeyCredentialAssertionRequest:
    ASAuthorizationPublicKeyCredentialAssertionRequest
{
    /// The passkeys that may answer. Empty means any for the site.
    public var allowedCredentials: [ASAuthorizationPlatformPublicKeyCredentialDescriptor] = []

    override var options: RequestOptions {
        var options = super.options
        options.allowCredentials = allowedCredentials.map { CredentialDescriptor(id: $0.credentialID) }
        return options
    }
}
