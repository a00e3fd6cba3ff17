import FoundationEssentials

/// Does for a program what a browser does for a page: turns a server's options into a credential to post back.
///
/// ```swift
/// let client = try WebAuthnClient(origin: "https://example.com")
/// let assertion = try await client.assert(RequestOptions(json: challengeFromServer))
/// let body = assertion.json()
/// ```
///
/// Every failure is a ``KeywayError``. Cancelling the task stops the key blinking.
public struct WebAuthnClient: Sendable {
    private let origin: Origin
    private let topOrigin: Origin?
    private let keys: KeyAccess

    /// `origin` is where the options come from. Never take it from the options themselves: it is what keeps one
    /// server from collecting another's assertion. The other arguments are those of ``KeyAccess``.
    public init(
        origin: String, sources: [AuthenticatorSource] = [.usb, .nfc], fallback: AuthenticatorSource? = nil,
        interaction: any UserInteraction = TerminalInteraction(), timeout: Duration? = nil
    ) throws {
        self.init(
            origin: try Origin(origin),
            keys: KeyAccess(sources: sources, fallback: fallback, interaction: interaction, timeout: timeout))
    }

    /// With `topOrigin`, the client data says that `origin` is embedded in that site.
    public init(origin: Origin, topOrigin: Origin? = nil, keys: KeyAccess) {
        self.origin = origin
        self.topOrigin = topOrigin
        self.keys = keys
    }

    /// Makes a credential: `navigator.credentials.create`.
    public func register(_ options: CreationOptions) async throws -> RegistrationResponse {
        try options.validate()
        let rpID = try origin.relyingPartyID(for: options.relyingParty.id)
        try options.extensions.appIDExclude.map(origin.check(appID:))
        let clientData = ClientData(.create, challenge: options.challenge, origin: origin, topOrigin: topOrigin)
        let result = try await keys.makeCredential(
            CreationRequest(options, rpID: rpID, clientDataHash: clientData.hash()))
        return RegistrationResponse(
            id: result.attestation.credential.id.data, clientDataJSON: clientData.json,
            attestationObject: result.attestation.conveyed(as: options.attestation).encoded,
            transports: result.transports, attachment: result.attachment, extensions: result.extensions,
            authenticator: result.authenticator)
    }

    /// Signs the challenge: `navigator.credentials.get`.
    public func assert(_ options: RequestOptions) async throws -> AuthenticationResponse {
        try options.validate()
        let rpID = try origin.relyingPartyID(for: options.relyingPartyID)
        try options.extensions.appID.map(origin.check(appID:))
        let clientData = ClientData(.get, challenge: options.challenge, origin: origin, topOrigin: topOrigin)
        let result = try await keys.getAssertion(
            AssertionRequest(options, rpID: rpID, clientDataHash: clientData.hash()))
        return AuthenticationResponse(
            id: result.credentialID.data, clientDataJSON: clientData.json,
            authenticatorData: result.authenticatorData.raw.data, signature: result.signature.data,
            userHandle: result.account?.id, attachment: result.attachment, extensions: result.extensions,
            authenticator: result.authenticator)
    }
}

extension AttestationObject {
    /// Without the statement unless the server asked for it. Self attestation with no model number tells nothing
    /// about the key, and WebAuthn keeps it.
    fileprivate func conveyed(as preference: AttestationConveyance) -> AttestationObject {
        let isAnonymous = format == "packed" && statement["x5c"] == nil && credential.aaguid.allSatisfy { $0 == 0 }
        guard ![.direct, .indirect, .enterprise].contains(preference), !isAnonymous else { return self }
        var object = self
        (object.format, object.statement) = ("none", [:])
        return object
    }
}
