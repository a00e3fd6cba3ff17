/// A credential's COSE key, with the algorithm that it names.
struct CredentialKey {
    let algorithm: COSEAlgorithm
    let scheme: SignatureScheme
    private let cose: CBOR

    init(_ cose: CBOR) throws {
        guard let algorithm = cose[3]?.int.map(COSEAlgorithm.init) else {
            throw KeywayError(.malformedResponse, "the credential's public key names no algorithm")
        }
        guard !COSEAlgorithm.isSM2(key: cose) else {
            throw KeywayError(
                .unverifiableAlgorithm, "unsupported algorithm \(COSEAlgorithm.canoKeySM2)",
                remedy: "CanoKey uses that number for SM2; offer ES256 before it, and register again")
        }
        (self.algorithm, self.scheme, self.cose) = (algorithm, try algorithm.verifiableScheme(), cose)
    }

    /// The COSE key as a key that can check signatures. Throws unless the key is of the kind that its algorithm calls
    /// for.
    func publicKey() throws -> PublicKey {
        guard let key = PublicKey(cose: cose), key.kind == scheme.kind else {
            throw KeywayError(.malformedResponse, "the credential's public key is not a valid \(algorithm) key")
        }
        return key
    }

    func isValid(signature: Bytes, for message: Bytes) throws -> Bool {
        try publicKey().isValid(signature: signature, for: message, scheme: scheme)
    }
}

extension COSEAlgorithm {
    /// - Parameter place: Where the algorithm was named, for the error.
    func verifiableScheme(in place: String? = nil) throws -> SignatureScheme {
        let scheme = SignatureScheme(self)
        if let scheme, scheme.kind.isAvailable { return scheme }
        throw KeywayError(
            .unverifiableAlgorithm,
            "unsupported algorithm \(name == nil ? String(rawValue) : description)\(place.map { " in \($0)" } ?? "")",
            remedy: scheme == nil
                ? "Keyway verifies ECDSA and RSA with SHA-2, EdDSA and ML-DSA" : "ML-DSA needs OpenSSL 3.5 or later")
    }
}
