internal import CCrypto
import FoundationEssentials

extension Certificate {
    /// Why no valid path leads to a root, in OpenSSL's words.
    package struct PathProblem: Error, CustomStringConvertible {
        package let description: String
        /// Whether a certificate has expired or is not yet valid.
        package var isAboutTime = false
        /// Whether a valid revocation list has the certificate on it.
        package var isRevocation = false
        /// Whether a signature could not be checked, because the system forbids SHA-1.
        package var isAboutSHA1 = false
    }

    /// The path from this certificate through `intermediates` to one of `roots`, both ends included.
    ///
    /// As WebAuthn allows, a root may be an intermediate or this certificate itself. It need not be marked as a CA.
    /// - Parameters:
    ///   - time: When every certificate must be valid.
    ///   - orSystemRoots: Whether the system's web roots count as well.
    ///   - list: A revocation list that must clear this certificate. It may have been issued after `time`.
    package func path(
        through intermediates: [Certificate], to roots: [Certificate], orSystemRoots: Bool = false,
        consulting list: RevocationList? = nil, at time: Date
    )
        throws(PathProblem) -> [Certificate]
    {
        let (store, context, chain) = (X509_STORE_new(), X509_STORE_CTX_new(), keyway_chain_new())
        defer {
            X509_STORE_CTX_free(context)
            keyway_chain_free(chain)
            X509_STORE_free(store)
            ERR_clear_error()
            withExtendedLifetime(intermediates) {}
        }
        guard let seconds = Int(exactly: time.timeIntervalSince1970.rounded(.down)) else {
            throw PathProblem(description: "the time to check at is out of range", isAboutTime: true)
        }
        guard store != nil, context != nil, roots.allSatisfy({ X509_STORE_add_cert(store, $0.raw) == 1 }),
            !orSystemRoots || X509_STORE_set_default_paths(store) == 1,
            intermediates.allSatisfy({ keyway_chain_push(chain, $0.raw) > 0 }),
            list.map({ X509_STORE_add_crl(store, $0.raw) }) ?? 1 == 1,
            X509_STORE_set_flags(store, UInt(X509_V_FLAG_PARTIAL_CHAIN | (list == nil ? 0 : X509_V_FLAG_CRL_CHECK)))
                == 1,
            X509_STORE_CTX_init(context, store, raw, chain) == 1
        else { throw PathProblem(description: "out of memory") }
        X509_STORE_CTX_set_time(context, 0, seconds)
        X509_STORE_CTX_set_verify_cb(context) { Certificate.overlooksError(in: $1) ? 1 : $0 }
        let isValid = X509_verify_cert(context) == 1
        let found = X509_STORE_CTX_get0_chain(context)
        let path = (0..<keyway_chain_count(found)).compactMap { index in
            keyway_chain_link(found, index).flatMap { X509_up_ref($0) == 1 ? Certificate(owning: $0) : nil }
        }
        guard isValid else {
            let code = X509_STORE_CTX_get_error(context)
            let links = path.dropFirst(Int(max(0, X509_STORE_CTX_get_error_depth(context))))
            if let signed = links.first, links.dropFirst().first?.publicKey?.isBarredFromSHA1 == true {
                var digest = NID_undef
                if code == X509_V_ERR_CERT_SIGNATURE_FAILURE {
                    X509_get_signature_info(signed.raw, &digest, nil, nil, nil)
                } else if code == X509_V_ERR_CRL_SIGNATURE_FAILURE, let list {
                    OBJ_find_sigid_algs(X509_CRL_get_signature_nid(list.raw), &digest, nil)
                }
                guard digest != NID_sha1 else {
                    throw PathProblem(
                        description: "\(signed.issuerName.quoted) signs with SHA-1, which this system forbids",
                        isAboutSHA1: true)
                }
            }
            throw PathProblem(
                description: String(cString: X509_verify_cert_error_string(Int(code))),
                isAboutTime: code == X509_V_ERR_CERT_HAS_EXPIRED || code == X509_V_ERR_CERT_NOT_YET_VALID,
                isRevocation: code == X509_V_ERR_CERT_REVOKED)
        }
        return path
    }

    private static func overlooksError(in context: OpaquePointer?) -> Bool {
        switch X509_STORE_CTX_get_error(context) {
        case X509_V_ERR_CRL_NOT_YET_VALID: true
        // A trust anchor is a name and a key (RFC 5280, section 6.1.1), and some makers' roots say CA:FALSE. OpenSSL
        // checks these only once the path has reached an anchor, which is then its last certificate.
        case X509_V_ERR_INVALID_CA, X509_V_ERR_KEYUSAGE_NO_CERTSIGN:
            X509_STORE_CTX_get_error_depth(context) == keyway_chain_count(X509_STORE_CTX_get0_chain(context)) - 1
        default: false
        }
    }
}
