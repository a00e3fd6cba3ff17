extension KeywayError.Code {
    /// A response's client data, authenticator data, key or statement cannot be read, or they contradict each other.
    public static let malformedResponse = Self("malformedResponse", .refused)
    /// The response answers another challenge.
    public static let challengeMismatch = Self("challengeMismatch", .refused)
    /// The response was made for another origin, or inside another site's frame.
    public static let originMismatch = Self("originMismatch", .refused)
    /// The response was made for another rp id.
    public static let relyingPartyMismatch = Self("relyingPartyMismatch", .refused)
    /// The assertion comes from another credential, or names another account.
    public static let credentialMismatch = Self("credentialMismatch", .refused)
    /// The authenticator does not say that the user was present.
    public static let userNotPresent = Self("userNotPresent", .refused)
    /// Verification is required, and the authenticator does not say that it took place.
    public static let userNotVerified = Self("userNotVerified", .refused)
    /// The assertion's or the attestation's signature is wrong.
    public static let badSignature = Self("badSignature", .refused)
    /// The signature counter did not grow, so the key may have been cloned.
    public static let counterDidNotIncrease = Self("counterDidNotIncrease", .refused)
    /// The assertion's backup eligibility is not that of its registration, and the verifier requires it to be.
    public static let backupEligibilityChanged = Self("backupEligibilityChanged", .refused)
    /// The attestation does not lead to one of the trust roots.
    public static let untrustedAttestation = Self("untrustedAttestation", .refused)
    /// The metadata reports the authenticator's model as revoked, compromised or retired.
    public static let compromisedModel = Self("compromisedModel", .refused)
    /// The metadata BLOB's signature, signer or root is wrong, its signer is revoked, or it is long out of date.
    public static let untrustedMetadata = Self("untrustedMetadata", .refused)
    /// The credential's algorithm is not one that the options offered.
    public static let algorithmMismatch = Self("algorithmMismatch", .refused)
    /// Keyway cannot check this attestation format.
    public static let unverifiableFormat = Self("unverifiableFormat", .refused)
    /// Keyway cannot check this algorithm, or the system forbids it.
    public static let unverifiableAlgorithm = Self("unverifiableAlgorithm", .refused)
}
