import FoundationEssentials

/// A new credential, ready to be posted to the server as ``json(includingSecrets:)``.
public struct RegistrationResponse: Sendable, Equatable {
    /// The credential id.
    public let id: Data
    /// The exact bytes whose hash the authenticator got.
    public let clientDataJSON: Data
    /// The authenticator data and the attestation statement, in CBOR.
    public let attestationObject: Data
    /// The ways in which the authenticator can be reached.
    public let transports: [Transport]
    /// Whether the authenticator is built in (`platform`) or separate (`cross-platform`); nil if that is not known.
    public let authenticatorAttachment: AuthenticatorAttachment?
    /// What the extensions gave.
    public let extensions: ExtensionResults
    /// The authenticator that made it; nil if it was read from JSON.
    public let authenticator: AuthenticatorDescription?

    package init(
        id: Data, clientDataJSON: Data, attestationObject: Data, transports: [Transport],
        attachment: AuthenticatorAttachment?, extensions: ExtensionResults, authenticator: AuthenticatorDescription?
    ) {
        self.id = id
        self.clientDataJSON = clientDataJSON
        self.attestationObject = attestationObject
        self.transports = transports
        self.authenticatorAttachment = attachment
        self.extensions = extensions
        self.authenticator = authenticator
    }

    /// Reads `RegistrationResponseJSON`. Nothing is checked until it is given to a ``Verifier``.
    public init(json: Data) throws {
        let (envelope, response) = try CredentialEnvelope.read(json)
        self.init(
            id: envelope.id, clientDataJSON: try response.required("clientDataJSON").bytes(),
            attestationObject: try response.required("attestationObject").bytes(),
            transports: response["transports"]?.strings.map(Transport.init) ?? [], attachment: envelope.attachment,
            extensions: envelope.extensions, authenticator: nil)
    }

    /// The entry that names this credential in an allow or exclude list.
    public var descriptor: CredentialDescriptor { CredentialDescriptor(id: id, transports: transports) }

    /// `RegistrationResponseJSON`. As in a browser, `publicKey` is left out for an algorithm that Keyway lacks.
    ///
    /// Pass `includingSecrets` only if the server is meant to have the prf results.
    public func json(includingSecrets: Bool = false) -> Data {
        let object = AttestationObject(attestationObject)
        let publicKey = try? object.map { try CredentialKey($0.credential.key).publicKey().spki() }
        return CredentialEnvelope(id: id, attachment: authenticatorAttachment, extensions: extensions).json(
            includingSecrets: includingSecrets,
            response: .object([
                "clientDataJSON": .base64URL(clientDataJSON),
                "authenticatorData": object.map { .base64URL($0.authenticatorData.raw) },
                "transports": transports.map(\.rawValue), "publicKey": publicKey.map(JSONValue.base64URL),
                "publicKeyAlgorithm": object?.credential.algorithm?.rawValue,
                "attestationObject": .base64URL(attestationObject),
            ]))
    }
}
