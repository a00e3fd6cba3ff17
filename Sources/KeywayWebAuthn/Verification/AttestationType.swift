/// Who vouches for a new credential (WebAuthn section 6.5.3). It says what the statement claims, not that it is trusted.
public enum AttestationType: String, Sendable, Codable {
    /// The registration has no attestation statement.
    case absent = "none"
    /// The credential's own key, which proves nothing about the authenticator.
    case selfAttestation = "self"
    /// The maker, with a certificate for a batch of authenticators or for the key itself.
    case basic
    /// An attestation CA, which has certified a key of this TPM.
    case attestationCA = "attca"
    /// An anonymization CA, which makes a certificate for each credential.
    case anonymizationCA = "anonca"
}
