extension AttestationStatement {
    /// The format of a TPM 2.0, as Windows Hello uses it (WebAuthn section 8.3).
    func verifyTPM() throws -> Outcome {
        try require(object.statement["ver"] == "2.0", "its ver is not \"2.0\"")
        // Windows signs every statement with RS1 (-65535), which is accepted nowhere else.
        let scheme = try algorithm().rawValue == -65535 ? .rs1 : scheme()
        let digest = try require(scheme.digest, "its alg has no hash function")
        let (encodedArea, encodedInfo) = (try bytes("pubArea"), try bytes("certInfo"))

        let area = try require(TPMPublicArea(encodedArea), "its pubArea cannot be read")
        try require(area.key?.isSame(as: credentialKey) == true, "the key in its pubArea is not the credential's key")

        let info = try require(TPMCertifyInfo(encodedInfo), "its certInfo cannot be read")
        try require(info.magic == TPMCertifyInfo.generatedByTPM, "its certInfo's magic is not TPM_GENERATED_VALUE")
        try require(info.type == TPMCertifyInfo.certify, "its certInfo's type is not TPM_ST_ATTEST_CERTIFY")
        try require(
            info.extraData == digest.hash(signedData), "its certInfo's extraData is not the hash of this registration")
        try require(info.attestedName == area.name(), "its certInfo's attested name is not that of its pubArea")

        let (leaf, all) = try certificates()
        try checkSignature(over: encodedInfo, by: leaf.publicKey, scheme: scheme)
        try checkAttestationCertificate(leaf)
        try checkIsTPMCertificate(leaf)
        return Outcome(type: .attestationCA, certificates: all)
    }

    /// Section 8.3.1. The TPM's maker is not looked up in any list, which would only go out of date.
    private func checkIsTPMCertificate(_ leaf: Certificate) throws {
        try require(leaf.hasEmptySubject, "its certificate's subject is not empty")
        try require(
            leaf.extendedKeyUsages?.contains("2.23.133.8.3") == true,
            "its certificate lacks the extended key usage 2.23.133.8.3")
        try require(
            Set(leaf.alternativeNameAttributes).isSuperset(of: ["2.23.133.2.1", "2.23.133.2.2", "2.23.133.2.3"]),
            "its certificate's alternative name does not give the TPM's maker, model and version")
    }
}
