extension AttestationStatement {
    /// The format of Android's keystore (WebAuthn section 8.4). Keys that software protects are accepted too.
    func verifyAndroidKey() throws -> Outcome {
        let (leaf, all) = try certificates()
        try checkSignature(over: signedData, by: leaf.publicKey, scheme: scheme())
        try checkCertifiesCredentialKey(leaf)
        let encoded = try require(
            leaf.extension("1.3.6.1.4.1.11129.2.1.17"), "its certificate has no key description extension")
        let key = try require(AndroidKeyDescription(encoded.value), "its certificate's key description cannot be read")
        try require(key.challenge == clientDataHash, "its attestation challenge is not the hash of the client data")
        try require(!key.isForAllApplications, "the key has allApplications, so it is not bound to this site")
        try require(key.wasGenerated, "the key's origin is not \"generated\"")
        try require(key.isForSigning, "the key's purpose is not \"sign\"")
        return Outcome(type: .basic, certificates: all)
    }
}

/// What Android's keystore says of a key, from its software and its hardware authorization list together.
struct AndroidKeyDescription {
    /// The tags of the list members that WebAuthn reads, and the values that it wants.
    private enum Member {
        static let purpose: Int32 = 1
        static let allApplications: Int32 = 600
        static let origin: Int32 = 702
        static let purposeSign: Int64 = 2
        static let originGenerated: Int64 = 0
    }

    let challenge: Bytes
    private let authorizations: [DER]

    /// Reads `KeyDescription`: four versions and security levels, the challenge, a unique id, and the two lists.
    init?(_ encoded: Bytes) {
        guard let fields = DER(encoded)?.elements(of: .sequence), fields.count >= 8, let challenge = fields[4].octets,
            let software = fields[6].elements(of: .sequence), let hardware = fields[7].elements(of: .sequence)
        else { return nil }
        (self.challenge, authorizations) = (challenge, software + hardware)
    }

    var isForAllApplications: Bool { !values(of: Member.allApplications).isEmpty }

    /// Whether the keystore made the key, so that it was never outside.
    var wasGenerated: Bool {
        let origins = values(of: Member.origin)
        return !origins.isEmpty && origins.allSatisfy { $0?.integer == Member.originGenerated }
    }

    var isForSigning: Bool {
        values(of: Member.purpose).flatMap { $0?.elements(of: .set) ?? [] }.contains {
            $0.integer == Member.purposeSign
        }
    }

    /// The value under each occurrence of a tag; nil for one that is malformed.
    private func values(of tag: Int32) -> [DER?] {
        authorizations.filter { $0.tag == .context(tag) }.map { $0.explicit(tag) }
    }
}
