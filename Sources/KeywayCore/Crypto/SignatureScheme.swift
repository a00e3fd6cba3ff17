internal import CCrypto

/// A hash function, by OpenSSL's name for it.
package enum Digest: String, Sendable {
    case sha1 = "SHA1"
    case sha256 = "SHA256"
    case sha384 = "SHA384"
    case sha512 = "SHA512"

    package func hash(_ message: Bytes) throws -> Bytes {
        var (digest, count) = (Bytes(zeros: Int(EVP_MAX_MD_SIZE)), 0)
        try Crypto.require(
            EVP_Q_digest(nil, rawValue, nil, message, message.count, &digest, &count), "compute \(rawValue)")
        return Bytes(digest.prefix(count))
    }
}

/// How the signatures of a COSE algorithm are checked: with which kind of key, and over which hash.
package struct SignatureScheme: Sendable, Equatable {
    package let kind: KeyKind
    /// The hash that is signed. Nil for EdDSA and ML-DSA, which sign the message itself.
    package let digest: Digest?

    /// RSASSA-PKCS1-v1_5 with SHA-1. Real TPMs sign their statements with it; nothing else may use it.
    package static let rs1 = SignatureScheme(.rsa, digest: .sha1)

    /// The scheme that `kind` signs with, or the same over another hash.
    package init(_ kind: KeyKind, digest: Digest? = nil) {
        self.kind = kind
        self.digest = digest ?? kind.traits.digest
    }

    /// The scheme of a COSE algorithm. Nil for an algorithm that Keyway lacks, and for RS1.
    package init?(_ algorithm: COSEAlgorithm) {
        switch algorithm.rawValue {
        // The fully specified numbers (RFC 9864) name what the older ones already mean in WebAuthn.
        case -7, -9: self.init(.p256)
        case -19: self.init(.ed25519)
        case -51: self.init(.p384)
        case -52: self.init(.p521)
        case -38: self.init(.rsaPSS, digest: .sha384)
        case -39: self.init(.rsaPSS, digest: .sha512)
        case -258: self.init(.rsa, digest: .sha384)
        case -259: self.init(.rsa, digest: .sha512)
        default:
            guard let kind = algorithm.signingKind else { return nil }
            self.init(kind)
        }
    }

    /// Whether `key` is of the right kind. A plain RSA key may sign with either padding.
    package func accepts(_ key: PublicKey) -> Bool { key.kind == kind || key.kind == .rsa && kind == .rsaPSS }

    /// Selects the padding, once OpenSSL has set `context` up to sign or to verify.
    func setPadding(in context: OpaquePointer?, saltLength: Int32) -> Bool {
        kind != .rsaPSS
            || EVP_PKEY_CTX_set_rsa_padding(context, RSA_PKCS1_PSS_PADDING) > 0
                && EVP_PKEY_CTX_set_rsa_pss_saltlen(context, saltLength) > 0
    }
}
