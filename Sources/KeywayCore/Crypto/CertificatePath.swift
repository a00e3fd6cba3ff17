internal import CCrypto
import FoundationEssentials

extension Certificate {
    /// Why no valid path leads to a root, in OpenSSL's words.
    package struct PathProblem: Error, CustomStringConvertible {
        package let description: String
        /// Whether a certificate has expired or is not yet valid.
        package let isAboutTime: Bool
    }

    /// The path from this certificate through `intermediates` to one of `roots`, both ends included.
    ///
    /// As WebAuthn allows, a root may be an intermediate or this certificate itself. Revocation is not checked.
    /// - Parameters:
    ///   - time: When every certificate must be valid.
    ///   - orSystemRoots: Whether the system's web roots count as well.
    package func path(
        through intermediates: [Certificate], to roots: [Certificate], orSystemRoots: Bool = false, at time: Date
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
            X509_STORE_set_flags(store, UInt(X509_V_FLAG_PARTIAL_CHAIN)) == 1,
            X509_STORE_CTX_init(context, store, raw, chain) == 1
        else { throw PathProblem(description: "out of memory", isAboutTime: false) }
        X509_STORE_CTX_set_time(context, 0, seconds)
        guard X509_verify_cert(context) == 1 else {
            let code = X509_STORE_CTX_get_error(context)
            throw PathProblem(
                description: String(cString: X509_verify_cert_error_string(Int(code))),
                isAboutTime: code == X509_V_ERR_CERT_HAS_EXPIRED || code == X509_V_ERR_CERT_NOT_YET_VALID)
        }
        let found = X509_STORE_CTX_get0_chain(context)
        return (0..<keyway_chain_count(found)).compactMap { index in
            keyway_chain_link(found, index).flatMap { X509_up_ref($0) == 1 ? Certificate(owning: $0) : nil }
        }
    }
}
