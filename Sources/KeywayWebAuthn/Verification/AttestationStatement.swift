extension AttestationObject {
    /// Checks the statement by its format's procedure (WebAuthn section 8) and gives its certificates, leaf first.
    func verifyStatement(clientDataHash: Bytes, credentialKey: PublicKey) throws -> [Certificate] {
        switch format {
        case "none":
            guard statement == [:] else { throw malformed("it is not empty") }
            return []
        case "packed": return try verifyPacked(signed: authenticatorData.raw + clientDataHash, credentialKey)
        case "fido-u2f": return try verifyU2F(clientDataHash: clientDataHash, credentialKey)
        default:
            throw KeywayError(
                .unverifiableFormat, "unsupported attestation format \(format.quoted)",
                remedy: "Keyway verifies none, packed and fido-u2f; ask for \"attestation\": \"none\"")
        }
    }

    private func verifyPacked(signed: Bytes, _ credentialKey: PublicKey) throws -> [Certificate] {
        guard let algorithm = statement["alg"]?.int.map(COSEAlgorithm.init) else { throw malformed("it has no alg") }
        let scheme = try algorithm.verifiableScheme()
        let path = try statement["x5c"] == nil ? [] : certificates()
        guard let key = path.isEmpty ? credentialKey : path.first?.publicKey, scheme.accepts(key) else {
            throw malformed("its key is not one for \(algorithm)")
        }
        try checkSignature(over: signed, by: key, scheme: scheme)
        guard let leaf = path.first else { return [] }
        // Section 8.2.1.
        guard leaf.version == 3, !leaf.isAuthority, leaf.subject("OU") == "Authenticator Attestation" else {
            throw malformed("its certificate is not an authenticator attestation certificate")
        }
        if let model = leaf.extension("1.3.6.1.4.1.45724.1.1.4"),
            model.isCritical || model.value != [0x04, 0x10] + credential.aaguid
        {
            throw malformed("its certificate's AAGUID extension is critical, or names another model")
        }
        return path
    }

    private func verifyU2F(clientDataHash: Bytes, _ credentialKey: PublicKey) throws -> [Certificate] {
        let path = try certificates()
        guard path.count == 1, let key = path.first?.publicKey, key.kind == .p256, credentialKey.kind == .p256 else {
            throw malformed("it needs exactly one certificate, and P-256 keys")
        }
        let parts = [[0], authenticatorData.rpIDHash, clientDataHash, credential.id, try credentialKey.point()]
        try checkSignature(over: Bytes(parts.joined()), by: key, scheme: SignatureScheme(.p256))
        return path
    }

    private func certificates() throws -> [Certificate] {
        guard let chain = statement["x5c"]?.array, (1...16).contains(chain.count) else {
            throw malformed("x5c is not a list of 1 to 16 certificates")
        }
        return try chain.map { entry in
            guard let certificate = entry.bytes.flatMap(Certificate.init) else {
                throw malformed("a certificate cannot be read")
            }
            return certificate
        }
    }

    private func checkSignature(over message: Bytes, by key: PublicKey, scheme: SignatureScheme) throws {
        guard let signature = statement["sig"]?.bytes else { throw malformed("it has no sig") }
        guard key.isValid(signature: signature, for: message, scheme: scheme) else {
            throw KeywayError(.badSignature, "the \(format) attestation signature does not verify")
        }
    }

    private func malformed(_ reason: String) -> KeywayError {
        KeywayError(.malformedResponse, "the \(format) attestation statement is not valid: \(reason)")
    }
}

extension COSEAlgorithm {
    fileprivate func verifiableScheme() throws -> SignatureScheme {
        guard let scheme = SignatureScheme(self), scheme.kind.isAvailable else {
            throw KeywayError(
                .unverifiableAlgorithm, "unsupported algorithm \(name == nil ? String(rawValue) : description)",
                remedy: "Keyway verifies ECDSA, EdDSA and RSA with SHA-2, and ML-DSA with OpenSSL 3.5 or later")
        }
        return scheme
    }
}

extension PublicKey {
    /// A credential's COSE key, which must be of the kind that its own `alg` calls for.
    init(credentialKey cose: CBOR) throws {
        guard let algorithm = cose[3]?.int.map(COSEAlgorithm.init) else {
            throw KeywayError(.malformedResponse, "the credential's public key names no algorithm")
        }
        let kind = try algorithm.verifiableScheme().kind
        guard let key = PublicKey(cose: cose), key.kind == kind else {
            throw KeywayError(.malformedResponse, "the credential's public key is not a valid \(algorithm) key")
        }
        self = key
    }
}
