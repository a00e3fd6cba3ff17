import FoundationEssentials

/// Checks registrations and assertions as a server must (WebAuthn Level 3, sections 7.1 and 7.2).
///
/// The caller still has to use each challenge once, and to check that a credential is the account's own.
public struct Verifier: Sendable {
    /// Refuses a response made without a PIN or a fingerprint.
    public var requiresUserVerification = false
    /// Accepts a response made in a frame inside any site. It has no effect on a verifier that has top origins.
    public var allowsCrossOrigin = false
    /// Refuses an assertion whose backup eligibility is not that of its registration. WebAuthn says that the flag never
    /// changes, but passkey providers have changed it, so this can lock users out.
    public var requiresSameBackupEligibility = false
    /// If set, a registration must carry an attestation that leads to one of these.
    public var attestationRoots: AttestationRoots?
    /// If set, a registration's attestation must lead to a root of its model's entry here, and the model must not be
    /// revoked or compromised. If ``attestationRoots`` is set too, both must hold. A BLOB that is 30 days past its next
    /// update is refused.
    public var metadata: MetadataBLOB?
    /// The time at which attestation certificates and the metadata must be valid; nil for now.
    public var time: Date?
    /// The U2F AppID that the request options named, for assertions that report having used it.
    public var appID: String?

    let relyingPartyID: String
    /// False only for a conditional registration (WebAuthn 7.1, step 15).
    var requiresUserPresence = true
    private let origins: AcceptedOrigins
    private let topOrigins: AcceptedOrigins

    /// A verifier for one site. With no `origins`, the only one is `https://` and the rp id.
    ///
    /// An origin matches as it is written and, if it is a web address, as a browser would write it. `topOrigins` are
    /// the sites that may show this one in a frame. A response from no frame is accepted with or without them.
    public init(relyingPartyID: String, origins: [String] = [], topOrigins: [String] = []) throws {
        self.relyingPartyID = try DomainName.relyingPartyID(relyingPartyID)
        self.origins = try AcceptedOrigins(origins.isEmpty ? ["https://" + self.relyingPartyID] : origins)
        self.topOrigins = try AcceptedOrigins(topOrigins)
    }

    /// 32 random bytes, for the options of one ceremony.
    public static func makeChallenge() -> Data {
        Data((0..<4).flatMap { _ in Bytes(bigEndian: UInt64.random(in: 0...UInt64.max)) })
    }

    /// Checks a registration against the challenge that was sent for it.
    public func verify(_ response: RegistrationResponse, challenge: Data) throws -> VerifiedRegistration {
        try verify(response, challenge: challenge, algorithms: nil, userHandle: nil)
    }

    /// Checks an assertion against the challenge that was sent, and the stored COSE key and counter.
    ///
    /// - Parameter wasBackupEligible: The registration's flag, if it is known.
    package func verify(
        _ response: AuthenticationResponse, challenge: Data, publicKey: Data, signCount: UInt32,
        wasBackupEligible: Bool? = nil
    ) throws -> CredentialState {
        guard let cose = CBOR(decoding: publicKey.octets), cose.map != nil else {
            throw KeywayError(
                .invalidInput, "the public key is not a COSE key",
                remedy: "use the key that verifying the registration gave, not the DER one in its JSON")
        }
        let client = try checkClientData(response.clientDataJSON, kind: .get, challenge: challenge)
        guard let data = AuthenticatorData(response.authenticatorData.octets) else {
            throw KeywayError(.malformedResponse, "the authenticator data is malformed")
        }
        try check(data, scope: (response.extensions.usedAppID == true ? appID : nil) ?? relyingPartyID, client: client)
        let signed = try data.raw + Crypto.sha256(response.clientDataJSON.octets)
        guard try CredentialKey(cose).isValid(signature: response.signature.octets, for: signed) else {
            throw KeywayError(.badSignature, "the signature does not verify with this public key")
        }
        // A key without a counter always reports zero.
        guard data.signCount > signCount || data.signCount == 0 && signCount == 0 else {
            throw KeywayError(
                .counterDidNotIncrease, "the signature counter is \(data.signCount), not above the stored \(signCount)",
                remedy: "the assertion is replayed or the key cloned; do not accept it"
            ).comparing(expected: JSONValue(signCount), actual: JSONValue(data.signCount))
        }
        let state = CredentialState(data, wasBackupEligible: wasBackupEligible)
        guard !state.backupEligibilityChanged || !requiresSameBackupEligibility else {
            let change = state.isBackupEligible ? "is set, and was clear" : "is clear, and was set"
            throw KeywayError(
                .backupEligibilityChanged, "the backup eligibility flag \(change) at registration",
                remedy: "if the site takes a passkey whose provider changed that flag, do not require it to stay"
            ).comparing(expected: JSONValue(state.wasBackupEligible), actual: JSONValue(state.isBackupEligible))
        }
        return state
    }

    /// - Parameter algorithms: Those that the options offered; nil allows any.
    func verify(_ response: RegistrationResponse, challenge: Data, algorithms: [COSEAlgorithm]?, userHandle: Data?)
        throws
        -> VerifiedRegistration
    {
        let client = try checkClientData(response.clientDataJSON, kind: .create, challenge: challenge)
        guard let object = AttestationObject(response.attestationObject) else {
            throw KeywayError(.malformedResponse, "the attestation object or its authenticator data is malformed")
        }
        try check(object.authenticatorData, scope: relyingPartyID, client: client)
        guard object.credential.id.data == response.id, !response.id.isEmpty else {
            throw KeywayError(
                .malformedResponse,
                "the credential id differs from the one that the key attested: \(response.id.base64URL.quoted), "
                    + "not \(object.credential.id.base64URL.quoted)"
            ).comparing(expected: .base64URL(object.credential.id), actual: .base64URL(response.id))
        }
        let key = try CredentialKey(object.credential.key)
        try key.algorithm.requireOffered(in: algorithms)
        let attestation = try AttestationStatement(
            object: object, clientDataHash: Crypto.sha256(response.clientDataJSON.octets),
            credentialKey: key.publicKey(), credentialScheme: key.scheme
        ).verify()
        let model = try checkTrust(in: attestation.certificates, of: object)
        return VerifiedRegistration(
            credentialID: response.id, publicKey: object.credential.encodedKey.data, algorithm: key.algorithm,
            state: CredentialState(object.authenticatorData), transports: response.transports, userHandle: userHandle,
            aaguid: UUID(aaguid: object.credential.aaguid), attestationFormat: object.format,
            attestationType: attestation.type, isAttestationTrusted: attestationRoots != nil || metadata != nil,
            model: model?.name)
    }

    /// Whether `origin` is meant as a web origin. False for text that starts with a scheme other than http or https.
    /// `localhost:8000` has a port, not a scheme.
    package static func isWebAddress(_ origin: String) -> Bool {
        let parts = origin.trimmed.split(separator: ":", maxSplits: 1)
        guard parts.count == 2, parts[0].first?.isLetter == true, !parts[0].contains("/") else { return true }
        return ["http", "https"].contains(parts[0].lowercased()) || UInt16(parts[1].prefix { $0 != "/" }) != nil
    }

    private func checkClientData(_ json: Data, kind: ClientData.Kind, challenge: Data) throws -> ReceivedClientData {
        try checkChallenge(challenge)
        let client = try ReceivedClientData(json)
        try client.check(kind: kind)
        try client.check(challenge: challenge)
        try client.check(origins: origins)
        if !topOrigins.serialized.isEmpty {
            try client.check(topOrigins: topOrigins)
        } else if !allowsCrossOrigin {
            try client.checkIsNotCrossOrigin()
        }
        return client
    }

    private func check(_ data: AuthenticatorData, scope: String, client: ReceivedClientData) throws {
        guard try data.isScoped(to: scope) else { throw try mismatch(of: data, expected: scope, origin: client.origin) }
        guard data.flags.contains(.userPresent) || !requiresUserPresence else {
            let remedy = #"for an automatic upgrade, verify against options with "mediation": "conditional""#
            throw KeywayError(
                .userNotPresent, "the user presence flag is not set", remedy: data.credential == nil ? nil : remedy)
        }
        guard data.flags.contains(.userVerified) || !requiresUserVerification else {
            throw KeywayError(.userNotVerified, "user verification is required, and its flag is not set")
        }
        guard data.flags.contains(.backupEligible) || !data.flags.contains(.backedUp) else {
            throw KeywayError(.malformedResponse, "the flags say backed up, but not eligible for backup")
        }
    }

    /// A response holds only the rp id's hash. To name the rp id, this tries the origin's host and its parents.
    private func mismatch(of data: AuthenticatorData, expected: String, origin: String) throws -> KeywayError {
        let labels = (try? Origin(url: origin))?.host.split(separator: ".") ?? []
        let likely = labels.indices.map { labels[$0...].joined(separator: ".") } + [relyingPartyID, appID ?? origin]
        let actual = try likely.first(where: data.isScoped)
        let hashes = try "its SHA-256 is \(data.rpIDHash.hex), not \(Crypto.sha256(Bytes(expected.utf8)).hex)"
        return KeywayError(
            .relyingPartyMismatch,
            "the response was made for another rp id than \(expected): \(actual?.quoted ?? hashes)"
        ).comparing(expected: JSONValue(expected), actual: JSONValue(actual ?? "sha256:" + data.rpIDHash.hex))
    }
}
