extension AttestationStatement {
    /// Apple's anonymous format (WebAuthn section 8.8).
    ///
    /// It has no signature of its own. Anyone can make such a certificate, so only its path to a root proves anything.
    func verifyApple() throws -> Outcome {
        let (leaf, all) = try certificates()
        let encoded = try require(leaf.extension("1.2.840.113635.100.8.2"), "its certificate has no nonce extension")
        let nonce = try require(
            DER(encoded.value)?.elements(of: .sequence)?.first?.explicit(1)?.octets,
            "its certificate's nonce extension cannot be read")
        try require(nonce == Crypto.sha256(signedData), "its certificate's nonce is not the hash of this registration")
        try checkCertifiesCredentialKey(leaf)
        return Outcome(type: .anonymizationCA, certificates: all)
    }
}
