import FoundationEssentials

/// Checks registrations and assertions as a server must (WebAuthn Level 3, sections 7.1 and 7.2).
///
/// The caller still has to use each challenge once, and to check that a credential is the account's own.
public struct Verifier: Sendable {
    /// Refuses a response made without a PIN or a fingerprint.
    public var requiresUserVerification = false
    /// Accepts a response made inside another site's frame.
    public var allowsCrossOrigin = false
    /// If set, a registration must carry an attestation that leads to one of these.
    public var attestationRoots: AttestationRoots?
    /// The U2F AppID that the request options named, for assertions that report having used it.
    public var appID: String?

    private let relyingPartyID: String
    private let origins: [String]

    /// A verifier for one site. With no `origins`, the only one is `https://` and the rp id.
    ///
    /// An origin that is not a web address, such as an Android app's, is compared as it is.
    public init(relyingPartyID: String, origins: [String] = []) throws {
        self.relyingPartyID = try DomainName.relyingPartyID(relyingPartyID)
        self.origins = try (origins.isEmpty ? ["https://" + self.relyingPartyID] : origins).map { origin in
            let isApp = origin.split(separator: ":").count > 2 && !origin.contains("/")
            return isApp ? origin : try Origin(url: origin).description
        }
    }

    /// Checks a registration against the challenge that was sent for it.
    public func verify(_ response: RegistrationResponse, challenge: Data) throws -> VerifiedRegistration {
        try checkClientData(response.clientDataJSON, kind: .create, challenge: challenge)
        guard let object = AttestationObject(response.attestationObject) else {
            throw KeywayError(.malformedResponse, "the attestation object or its authenticator data is malformed")
        }
        try check(object.authenticatorData, scope: relyingPartyID)
        guard object.credential.id.data == response.id, !response.id.isEmpty else {
            throw KeywayError(.malformedResponse, "the credential id differs from the one that the key attested")
        }
        let key = try PublicKey(credentialKey: object.credential.key)
        let path = try object.verifyStatement(
            clientDataHash: Crypto.sha256(response.clientDataJSON.octets), credentialKey: key)
        if let attestationRoots { try checkTrust(in: path, roots: attestationRoots) }
        return VerifiedRegistration(
            credentialID: response.id, publicKey: object.credential.encodedKey.data,
            algorithm: object.credential.algorithm ?? key.kind.algorithm,
            aaguid: UUID(aaguid: object.credential.aaguid), attestationFormat: object.format,
            isAttestationTrusted: attestationRoots != nil, state: CredentialState(object.authenticatorData))
    }

    /// Checks an assertion against the challenge that was sent, and the stored COSE key and counter.
    public func verify(_ response: AuthenticationResponse, challenge: Data, publicKey: Data, signCount: UInt32) throws
        -> CredentialState
    {
        guard let cose = CBOR(decoding: publicKey.octets), cose.map != nil else {
            throw KeywayError(
                .invalidInput, "the public key is not a COSE key",
                remedy: "use the key that verifying the registration gave, not the DER one in its JSON")
        }
        try checkClientData(response.clientDataJSON, kind: .get, challenge: challenge)
        guard let data = AuthenticatorData(response.authenticatorData.octets) else {
            throw KeywayError(.malformedResponse, "the authenticator data is malformed")
        }
        try check(data, scope: (response.extensions.usedAppID == true ? appID : nil) ?? relyingPartyID)
        let signed = try data.raw + Crypto.sha256(response.clientDataJSON.octets)
        guard try PublicKey(credentialKey: cose).isValid(signature: response.signature.octets, for: signed) else {
            throw KeywayError(.badSignature, "the signature does not verify with this public key")
        }
        // A key without a counter reports zero for ever.
        guard data.signCount > signCount || data.signCount == 0 && signCount == 0 else {
            throw KeywayError(
                .counterDidNotIncrease, "the signature counter is \(data.signCount), not above the stored \(signCount)",
                remedy: "the assertion is replayed or the key cloned; do not accept it")
        }
        return CredentialState(data)
    }

    /// Checks an assertion against its registration, whose counter stands in if no later one is given.
    public func verify(
        _ response: AuthenticationResponse, challenge: Data, registration: VerifiedRegistration,
        signCount: UInt32? = nil
    ) throws -> CredentialState {
        try response.requireCredential(registration.credentialID)
        return try verify(
            response, challenge: challenge, publicKey: registration.publicKey,
            signCount: signCount ?? registration.state.signCount)
    }

    private func checkClientData(_ json: Data, kind: ClientData.Kind, challenge: Data) throws {
        try checkChallenge(challenge)
        guard let data = try? JSONValue(parsing: json), let type = data["type"]?.string,
            let origin = data["origin"]?.string
        else { throw KeywayError(.malformedResponse, "clientDataJSON is not JSON with a type and an origin") }
        guard type.isIdentical(to: kind.rawValue) else {
            throw KeywayError(.malformedResponse, "the client data's type is \(type.quoted), not \(kind.rawValue)")
        }
        guard data["challenge"] == .base64URL(challenge) else {
            throw KeywayError(
                .challengeMismatch, "the response answers another challenge",
                remedy: "give the challenge from the options that it was made for")
        }
        guard origins.contains(where: origin.isIdentical) else {
            throw KeywayError(
                .originMismatch, "the response's origin is \(origin.quoted), not \(origins.joined(separator: " or "))")
        }
        let isFramed = [data["crossOrigin"], data["topOrigin"]].contains { $0 != nil && $0 != false && $0 != .null }
        guard allowsCrossOrigin || !isFramed else {
            throw KeywayError(
                .originMismatch, "the response was made cross-origin, inside another site's frame",
                remedy: "allow cross-origin responses if the site is meant to be embedded")
        }
    }

    private func check(_ data: AuthenticatorData, scope: String) throws {
        guard try data.isScoped(to: scope) else {
            throw KeywayError(.relyingPartyMismatch, "the response was made for another rp id than \(scope)")
        }
        guard data.flags.contains(.userPresent) else {
            throw KeywayError(.userNotPresent, "the user presence flag is not set")
        }
        guard data.flags.contains(.userVerified) || !requiresUserVerification else {
            throw KeywayError(.userNotVerified, "user verification is required, and its flag is not set")
        }
        guard data.flags.contains(.backupEligible) || !data.flags.contains(.backedUp) else {
            throw KeywayError(.malformedResponse, "the flags say backed up, but not eligible for backup")
        }
    }

    private func checkTrust(in path: [Certificate], roots: AttestationRoots) throws {
        guard let leaf = path.first else {
            throw KeywayError(
                .untrustedAttestation, "the registration has no attestation certificate to check against the roots",
                remedy: "ask for \"attestation\": \"direct\" in the options")
        }
        if let problem = leaf.trustProblem(intermediates: Array(path.dropFirst()), roots: roots.certificates) {
            throw KeywayError(.untrustedAttestation, "the attestation does not lead to a trusted root: \(problem)")
        }
    }
}

extension AuthenticationResponse {
    package func requireCredential(_ credentialID: Data) throws {
        guard id != credentialID else { return }
        throw KeywayError(.credentialMismatch, "the assertion comes from another credential than the registration's")
    }
}
