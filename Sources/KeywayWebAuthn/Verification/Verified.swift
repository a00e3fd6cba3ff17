import FoundationEssentials

/// What a server stores of a registration that passed.
public struct VerifiedRegistration: Sendable, Equatable {
    /// The credential id.
    public let credentialID: Data
    /// The public key, in COSE form.
    public let publicKey: Data
    /// The key's algorithm.
    public let algorithm: COSEAlgorithm
    /// The model of the authenticator. It is only a claim unless ``isAttestationTrusted``.
    public let aaguid: UUID
    /// `none`, `packed` or `fido-u2f`.
    public let attestationFormat: String
    /// Whether the attestation leads to one of the verifier's roots.
    public let isAttestationTrusted: Bool
    /// The counter and the flags.
    public let state: CredentialState
}

/// What an authenticator signed about a credential and its user.
public struct CredentialState: Sendable, Equatable {
    /// The counter to store for the next assertion.
    public let signCount: UInt32
    /// Whether a PIN or a fingerprint was checked.
    public let isUserVerified: Bool
    /// Whether the credential may be copied to other devices.
    public let isBackupEligible: Bool
    /// Whether it has been.
    public let isBackedUp: Bool

    init(_ data: AuthenticatorData) {
        signCount = data.signCount
        isUserVerified = data.flags.contains(.userVerified)
        isBackupEligible = data.flags.contains(.backupEligible)
        isBackedUp = data.flags.contains(.backedUp)
    }
}

/// The certificates that a server trusts to vouch for authenticators.
public struct AttestationRoots: Sendable {
    let certificates: [Certificate]

    /// Reads PEM text with one or more certificates, or one DER certificate.
    public init(_ contents: Data) throws {
        let pem = String(fileContents: contents.octets).flatMap(Certificate.all(inPEM:))
        guard let found = pem ?? Certificate(der: contents.octets).map({ [$0] }), !found.isEmpty else {
            throw KeywayError(
                .malformedInput, "the attestation roots hold no certificate, or a damaged one",
                remedy: "give PEM text with BEGIN CERTIFICATE blocks")
        }
        certificates = found
    }
}
