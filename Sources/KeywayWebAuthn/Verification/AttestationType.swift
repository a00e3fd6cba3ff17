/// Who vouches for a new credential (WebAuthn section 6.5.3). It says what the statement claims, not that it is trusted.
public struct AttestationType: RawRepresentable, Sendable, Hashable, Codable {
    /// `none`, `self`, `basic`, `attca` or `anonca`.
    public let rawValue: String

    /// Any type, known to Keyway or not.
    public init(rawValue: String) { self.rawValue = rawValue }

    /// The registration has no attestation statement.
    public static let absent = Self(rawValue: "none")
    /// The credential's own key, which proves nothing about the authenticator.
    public static let selfAttestation = Self(rawValue: "self")
    /// The maker, with a certificate for a batch of authenticators or for the key itself.
    public static let basic = Self(rawValue: "basic")
    /// An attestation CA, which has certified a key of this TPM.
    public static let attestationCA = Self(rawValue: "attca")
    /// An anonymization CA, which makes a certificate for each credential.
    public static let anonymizationCA = Self(rawValue: "anonca")
}
