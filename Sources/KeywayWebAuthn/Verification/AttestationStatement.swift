/// An attestation statement, with what its format's procedure checks it against (WebAuthn section 8).
struct AttestationStatement {
    /// What a valid statement shows.
    struct Outcome {
        let type: AttestationType
        /// The attestation certificate and then those above it; empty if nobody vouches for the key.
        var certificates: [Certificate] = []
    }

    let object: AttestationObject
    let clientDataHash: Bytes
    let credentialKey: PublicKey
    let credentialScheme: SignatureScheme

    /// The authenticator data and then the client data's hash, which most formats sign.
    var signedData: Bytes { object.authenticatorData.raw + clientDataHash }

    func verify() throws -> Outcome {
        switch object.format {
        case "none":
            try require(object.statement == [:], "it is not empty")
            return Outcome(type: .absent)
        case "packed": return try verifyPacked()
        case "fido-u2f": return try verifyU2F()
        case "tpm": return try verifyTPM()
        case "android-key": return try verifyAndroidKey()
        case "apple": return try verifyApple()
        default:
            throw KeywayError(
                .unverifiableFormat, "unsupported attestation format \(object.format.quoted)",
                remedy: "Keyway verifies none, packed, fido-u2f, tpm, android-key and apple; "
                    + "ask for \"attestation\": \"none\"")
        }
    }

    /// The member `alg`.
    func algorithm() throws -> COSEAlgorithm {
        COSEAlgorithm(rawValue: try require(object.statement["alg"]?.int, "it has no alg"))
    }

    func scheme() throws -> SignatureScheme {
        try algorithm().verifiableScheme(in: "the \(object.format) attestation statement")
    }

    func bytes(_ member: String) throws -> Bytes {
        try require(object.statement[.text(member)]?.bytes, "it has no \(member)")
    }

    /// The member `x5c`: the attestation certificate, and the whole list.
    func certificates() throws -> (leaf: Certificate, all: [Certificate]) {
        let entries = object.statement["x5c"]?.array ?? []
        try require((1...16).contains(entries.count), "x5c is not a list of 1 to 16 certificates")
        let all = try entries.map { entry in
            try require(entry.bytes.flatMap(Certificate.mending), "a certificate cannot be read, or has bytes after it")
        }
        return (all[0], all)
    }

    /// Checks the member `sig`.
    func checkSignature(over message: Bytes, by key: PublicKey?, scheme: SignatureScheme) throws {
        guard let key, scheme.accepts(key) else { throw invalid("its key is not one for \(try algorithm())") }
        guard key.isValid(signature: try bytes("sig"), for: message, scheme: scheme) else {
            if scheme.digest == .sha1, key.isBarredFromSHA1 {
                throw KeywayError(
                    .unverifiableAlgorithm,
                    "the \(object.format) attestation is signed with RS1, and this system forbids SHA-1 signatures",
                    remedy: .allowSHA1)
            }
            throw KeywayError(.badSignature, "the \(object.format) attestation signature does not verify")
        }
    }

    func checkCertifiesCredentialKey(_ leaf: Certificate) throws {
        try require(
            leaf.publicKey?.isSame(as: credentialKey) == true, "its certificate's key is not the credential's key")
    }

    /// The requirements that packed and tpm certificates share (sections 8.2.1 and 8.3.1).
    func checkAttestationCertificate(_ leaf: Certificate) throws {
        try require(leaf.version == 3, "its certificate is not version 3")
        try require(!leaf.isAuthority, "its certificate is a CA certificate")
        guard let model = leaf.extension("1.3.6.1.4.1.45724.1.1.4") else { return }
        try require(!model.isCritical, "its certificate's AAGUID extension is critical")
        try require(
            DER(model.value)?.octets == object.credential.aaguid,
            "its certificate's AAGUID extension names another model")
    }

    func require(_ condition: Bool, _ fault: String) throws {
        if !condition { throw invalid(fault) }
    }

    func require<Value>(_ value: Value?, _ fault: String) throws -> Value {
        guard let value else { throw invalid(fault) }
        return value
    }

    private func invalid(_ fault: String) -> KeywayError {
        KeywayError(.malformedResponse, "the \(object.format) attestation statement is not valid: \(fault)")
    }
}

extension AttestationObject {
    /// The certificates of `x5c` that can be read, unchecked.
    package var certificates: [Certificate] {
        statement["x5c"]?.array?.prefix(16).compactMap { $0.bytes.flatMap(Certificate.mending) } ?? []
    }

    /// Whether the statement signs the whole of the authenticator data. False for fido-u2f, whose signature covers
    /// neither the AAGUID nor the flags.
    var signsAuthenticatorData: Bool { format != "fido-u2f" }
}
