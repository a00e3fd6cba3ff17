extension AttestationStatement {
    /// The format of keys that speak only U2F (WebAuthn section 8.6).
    func verifyU2F() throws -> Outcome {
        // The signature does not cover the flags, so anyone could have set these, and no U2F key does.
        let flags = object.authenticatorData.flags
        try require(!flags.contains(.userVerified), "the user verification flag is set, which this format cannot sign")
        try require(
            flags.isDisjoint(with: [.backupEligible, .backedUp]), "a backup flag is set, which this format cannot sign")
        let (leaf, all) = try certificates()
        try require(all.count == 1, "it needs exactly one certificate")
        try require(leaf.publicKey?.kind == .p256, "its certificate's key is not on P-256")
        try require(credentialKey.kind == .p256, "the credential's key is not on P-256")
        let parts = [
            [0], object.authenticatorData.rpIDHash, clientDataHash, object.credential.id, try credentialKey.point(),
        ]
        try checkSignature(over: Bytes(parts.joined()), by: leaf.publicKey, scheme: SignatureScheme(.p256))
        return Outcome(type: .basic, certificates: all)
    }
}
