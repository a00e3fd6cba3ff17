import FoundationEssentials

/// An assertion, ready to be posted to the server as ``json(includingSecrets:)``.
public struct AuthenticationResponse: Sendable, Equatable {
    /// The id of the credential that signed.
    public let id: Data
    /// The exact bytes whose hash the authenticator got.
    public let clientDataJSON: Data
    /// The rp id's hash, the flags, the counter and the authenticator's extension outputs.
    public let authenticatorData: Data
    /// The signature over the authenticator data and the hash of the client data.
    public let signature: Data
    /// The account's id, which a key gives for a discoverable credential.
    public let userHandle: Data?
    /// Whether the authenticator is built in (`platform`) or separate (`cross-platform`); nil if that is not known.
    public let authenticatorAttachment: AuthenticatorAttachment?
    /// What the extensions gave.
    public let extensions: ExtensionResults
    /// The authenticator that made it; nil if it was read from JSON.
    public let authenticator: AuthenticatorDescription?

    package init(
        id: Data, clientDataJSON: Data, authenticatorData: Data, signature: Data, userHandle: Data?,
        attachment: AuthenticatorAttachment?, extensions: ExtensionResults, authenticator: AuthenticatorDescription?
    ) {
        self.id = id
        self.clientDataJSON = clientDataJSON
        self.authenticatorData = authenticatorData
        self.signature = signature
        self.userHandle = userHandle?.isEmpty == true ? nil : userHandle
        self.authenticatorAttachment = attachment
        self.extensions = extensions
        self.authenticator = authenticator
    }

    /// Reads `AuthenticationResponseJSON`. Nothing is checked until it is given to a ``Verifier``.
    public init(json: Data) throws {
        let (envelope, response) = try CredentialEnvelope.read(json)
        self.init(
            id: envelope.id, clientDataJSON: try response.required("clientDataJSON").bytes(),
            authenticatorData: try response.required("authenticatorData").bytes(),
            signature: try response.required("signature").bytes(), userHandle: try response["userHandle"]?.bytes(),
            attachment: envelope.attachment, extensions: envelope.extensions, authenticator: nil)
    }

    /// The assertion as WebAuthn's `AuthenticationResponseJSON`, ready to be posted to the server.
    ///
    /// Pass `includingSecrets` only if the server is meant to have the prf results and the large blob.
    public func json(includingSecrets: Bool = false) -> Data {
        CredentialEnvelope(id: id, attachment: authenticatorAttachment, extensions: extensions).json(
            includingSecrets: includingSecrets,
            response: .object([
                "clientDataJSON": .base64URL(clientDataJSON), "authenticatorData": .base64URL(authenticatorData),
                "signature": .base64URL(signature), "userHandle": userHandle.map(JSONValue.base64URL),
            ]))
    }
}
