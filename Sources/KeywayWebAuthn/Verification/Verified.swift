import FoundationEssentials

/// A credential as a server stores it (WebAuthn's credential record). Verifying a registration makes one, and each
/// sign-in gives it back with a new ``state``.
public struct VerifiedRegistration: Sendable, Equatable {
    /// The credential id.
    public let credentialID: Data
    /// The public key, in COSE form.
    public let publicKey: Data
    /// The key's algorithm.
    public let algorithm: COSEAlgorithm
    /// The model of the authenticator. It is only a claim unless ``isAAGUIDTrusted``.
    public let aaguid: UUID
    /// `none`, `packed`, `fido-u2f`, `tpm`, `android-key` or `apple`.
    public let attestationFormat: String
    /// Whether the attestation leads to one of the verifier's roots, or to a root in its metadata.
    public let isAttestationTrusted: Bool
    /// The counter and the flags of the latest registration or sign-in.
    public let state: CredentialState
    /// Who vouches for the credential.
    public let attestationType: AttestationType
    /// The name of the authenticator's model, if the verifier had metadata.
    public let model: String?
    /// The ways in which the client said that the authenticator can be reached.
    public let transports: [Transport]
    /// The id of the account, if the registration was verified against its options; otherwise set it. An assertion that
    /// names another account is refused.
    public var userHandle: Data?

    /// A credential from stored values, such as the columns of a table or another library's records.
    public init(
        credentialID: Data, publicKey: Data, algorithm: COSEAlgorithm, state: CredentialState,
        transports: [Transport] = [], userHandle: Data? = nil, aaguid: UUID? = nil, attestationFormat: String = "none",
        attestationType: AttestationType = .absent, isAttestationTrusted: Bool = false, model: String? = nil
    ) {
        self.credentialID = credentialID
        self.publicKey = publicKey
        self.algorithm = algorithm
        self.state = state
        self.transports = transports
        self.userHandle = userHandle
        self.aaguid = aaguid ?? UUID(aaguid: [])
        self.attestationFormat = attestationFormat
        self.attestationType = attestationType
        self.isAttestationTrusted = isAttestationTrusted
        self.model = model
    }

    /// Whether a trusted attestation signed ``aaguid``. One in the format fido-u2f never does.
    public var isAAGUIDTrusted: Bool { isAttestationTrusted && attestationFormat != "fido-u2f" }

    /// The entry that names this credential in an allow or exclude list.
    public var descriptor: CredentialDescriptor { CredentialDescriptor(id: credentialID, transports: transports) }

    func with(_ state: CredentialState) -> VerifiedRegistration {
        VerifiedRegistration(
            credentialID: credentialID, publicKey: publicKey, algorithm: algorithm, state: state,
            transports: transports, userHandle: userHandle, aaguid: aaguid, attestationFormat: attestationFormat,
            attestationType: attestationType, isAttestationTrusted: isAttestationTrusted, model: model)
    }
}

/// What an authenticator signed about a credential and its user.
public struct CredentialState: Sendable, Equatable {
    /// The counter to store for the next assertion.
    public let signCount: UInt32
    /// Whether a PIN or a fingerprint was checked.
    public let isUserVerified: Bool
    /// Whether the credential may be copied to other devices.
    public let isBackupEligible: Bool
    /// Whether the credential has been copied to other devices.
    public let isBackedUp: Bool
    /// True or nil, since a state that was stored without it must still decode.
    private let eligibilityChanged: Bool?

    /// Whether ``isBackupEligible`` is not what it was at registration.
    public var backupEligibilityChanged: Bool { eligibilityChanged == true }

    /// The flag as it was at registration.
    package var wasBackupEligible: Bool { isBackupEligible != backupEligibilityChanged }

    /// A state from stored values.
    public init(
        signCount: UInt32, isUserVerified: Bool = false, isBackupEligible: Bool = false, isBackedUp: Bool = false,
        backupEligibilityChanged: Bool = false
    ) {
        self.signCount = signCount
        self.isUserVerified = isUserVerified
        self.isBackupEligible = isBackupEligible
        self.isBackedUp = isBackedUp
        self.eligibilityChanged = backupEligibilityChanged ? true : nil
    }

    init(_ data: AuthenticatorData, wasBackupEligible: Bool? = nil) {
        let isEligible = data.flags.contains(.backupEligible)
        self.init(
            signCount: data.signCount, isUserVerified: data.flags.contains(.userVerified),
            isBackupEligible: isEligible, isBackedUp: data.flags.contains(.backedUp),
            backupEligibilityChanged: wasBackupEligible == !isEligible)
    }
}

// Servers keep what these write. So rename no key, and make any new property optional.
extension VerifiedRegistration: Codable {
    private enum CodingKeys: String, CodingKey {
        // A coder that converts keys to snake case and back would not restore "ID".
        case credentialID = "credentialId"
        case publicKey, algorithm, aaguid, attestationFormat, isAttestationTrusted, state, attestationType, model
        case transports, userHandle
    }
}

extension CredentialState: Codable {}
