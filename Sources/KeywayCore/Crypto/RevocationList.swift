internal import CCrypto
import FoundationEssentials

/// An X.509 certificate revocation list (RFC 5280, section 5).
package final class RevocationList: @unchecked Sendable {
    let raw: OpaquePointer

    init(owning raw: OpaquePointer) { self.raw = raw }

    package convenience init?(der: Bytes) {
        guard let raw = Crypto.parse(der: der, { d2i_X509_CRL(nil, $0, $1) }) else { return nil }
        self.init(owning: raw)
    }

    deinit { X509_CRL_free(raw) }

    /// Throws unless `issuer` signed this list, and it covers `certificate`, leaves it out, and has not expired by `time`.
    package func clear(_ certificate: Certificate, issuer: Certificate, at time: Date) throws(Certificate.PathProblem) {
        _ = try certificate.path(through: [], to: [issuer], consulting: self, at: time)
    }
}

extension [RevocationList] {
    /// Those that name the certificate's issuer as their own.
    package func concerning(_ certificate: Certificate) -> [RevocationList] {
        filter { X509_NAME_cmp(X509_CRL_get_issuer($0.raw), X509_get_issuer_name(certificate.raw)) == 0 }
    }

    /// Checks a valid path, leaf first, against lists that the user gave.
    ///
    /// A certificate on any of them is revoked, whatever the dates, since a key is stolen before that is known. If an
    /// issuer has lists here, one of them must be valid: otherwise the check that the user asked for was not made.
    package func check(_ path: [Certificate], at time: Date) throws(Certificate.PathProblem) {
        for (index, certificate) in path.enumerated() {
            let own = concerning(certificate)
            guard !own.contains(where: { X509_CRL_get0_by_cert($0.raw, nil, certificate.raw) == 1 }) else {
                throw Certificate.PathProblem(
                    description: "\(certificate.subjectName.quoted) is revoked", isRevocation: true)
            }
            guard let issuer = path.dropFirst(index + 1).first else { return }
            var problems: [Certificate.PathProblem] = []
            for list in own {
                do { try list.clear(certificate, issuer: issuer, at: time) } catch { problems.append(error) }
            }
            if let problem = problems.first, problems.count == own.count {
                throw Certificate.PathProblem(
                    description: "the revocation list of \(issuer.subjectName.quoted) cannot be used: \(problem)")
            }
        }
    }
}
