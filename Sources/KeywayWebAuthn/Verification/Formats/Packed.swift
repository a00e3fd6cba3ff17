extension AttestationStatement {
    /// The format of FIDO2 security keys (WebAuthn section 8.2).
    func verifyPacked() throws -> Outcome {
        let scheme = try scheme()
        guard object.statement["x5c"] != nil else {
            try require(scheme == credentialScheme, "the credential's key is not one for \(try algorithm())")
            try checkSignature(over: signedData, by: credentialKey, scheme: scheme)
            return Outcome(type: .selfAttestation)
        }
        let (leaf, all) = try certificates()
        try checkSignature(over: signedData, by: leaf.publicKey, scheme: scheme)
        try checkAttestationCertificate(leaf)
        for field in ["C", "O", "CN"] {
            try require(leaf.subject(field)?.isEmpty == false, "its certificate's subject has no \(field)")
        }
        try require(
            leaf.subject("OU") == "Authenticator Attestation",
            "its certificate's subject lacks the OU \"Authenticator Attestation\"")
        return Outcome(type: .basic, certificates: all)
    }
}
