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
    }

    /// The path from this certificate through `intermediates` to one of `roots`, both ends included.
    ///
    /// As WebAuthn allows, a root may be an intermediate or this certificate itself.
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
        X509_STORE_CTX_set_verify_cb(context) { X509_STORE_CTX_get_error($1) == X509_V_ERR_CRL_NOT_YET_VALID ? 1 : $0 }
        guard X509_verify_cert(context) == 1 else {
            let code = X509_STORE_CTX_get_error(context)
            throw PathProblem(
                description: String(cString: X509_verify_cert_error_string(Int(code))),
                isAboutTime: code == X509_V_ERR_CERT_HAS_EXPIRED || code == X509_V_ERR_CERT_NOT_YET_VALID,
                isRevocation: code == X509_V_ERR_CERT_REVOKED)
        }
        let found = X509_STORE_CTX_get0_chain(context)
        return (0..<keyway_chain_count(found)).compactMap { index in
            keyway_chain_link(found, index).flatMap { X509_up_ref($0) == 1 ? Certificate(owning: $0) : nil }
        }
    }
}
