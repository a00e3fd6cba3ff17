import FoundationEssentials
import KeywayWebAuthn

extension HTTPClient {
    /// Downloads the FIDO metadata BLOB, of at most 64 MiB. It checks the signer as `MetadataBLOB` does, and also
    /// downloads and checks the revocation lists that the signer's certificates name.
    ///
    /// The service limits how often it may be asked, so keep the result. Using it accepts FIDO's terms, which it names.
    /// - Parameters:
    ///   - url: Where to get it; nil for FIDO's own service.
    ///   - roots: What the signer must lead to; nil for the roots of FIDO's service.
    public func downloadMetadata(from url: URL? = nil, roots: AttestationRoots? = nil) async throws -> Data {
        try await checkedMetadata(from: url, roots: roots).signed
    }

    /// Downloads and checks the BLOB, and gives it with its file.
    package func checkedMetadata(from url: URL?, roots: AttestationRoots?) async throws -> (
        blob: MetadataBLOB, signed: Data
    ) {
        guard let url = url ?? URL(string: "https://mds.fidoalliance.org/") else {
            throw KeywayError(.urlRefused, "the metadata service's address is not a URL")
        }
        let response = try await download(url, limit: Limit.bulkBytes)
        guard response.status == 200 else {
            throw KeywayError(
                .metadataUnavailable,
                "\(try Endpoint(url)) answered the request for metadata with status \(response.status)",
                remedy: response.status == 429
                    ? "it limits how often it may be asked; try again later" : "check the address, or try again later")
        }
        do {
            return (try await check(metadata: response.body, roots: roots), response.body)
        } catch let error as KeywayError where error.code.category == .input {
            throw KeywayError(
                .metadataUnavailable, "the download cannot be used: \(error.message)",
                remedy: "check the address, or try again later")
        }
    }

    /// Reads a BLOB, and checks each certificate of its signer's path against the revocation list that it names. Only a
    /// list in `roots` makes up for one that cannot be had.
    package func check(metadata signed: Data, roots: AttestationRoots?) async throws -> MetadataBLOB {
        let blob = try MetadataBLOB(signed, roots: roots)
        for (certificate, issuer) in zip(blob.signerPath, blob.signerPath.dropFirst()) {
            guard let failure = try await consultLists(on: certificate, from: issuer),
                roots?.revocationLists.concerning(certificate).first == nil
            else { continue }
            throw KeywayError(
                .metadataUnavailable, "cannot tell whether \(certificate.subjectName.quoted) is revoked: \(failure)",
                remedy: Remedy(
                    "try again later, or give the BLOB's root together with that list, in PEM",
                    hint:
                        "try again later, or put the BLOB's root and that list in a PEM file, and name it with "
                        + "--root FILE"
                ))
        }
        return blob
    }

    /// Throws if the certificate is revoked. If it names lists and none can be used, returns the reason.
    private func consultLists(on certificate: Certificate, from issuer: Certificate) async throws -> String? {
        var failure: String?
        for url in certificate.revocationListURLs.prefix(4) {
            do {
                try await revocationList(at: url).clear(certificate, issuer: issuer, at: Date())
                return nil
            } catch let problem as Certificate.PathProblem where problem.isRevocation {
                throw KeywayError(
                    .untrustedMetadata,
                    "the metadata BLOB is not trusted: \(certificate.subjectName.quoted) is revoked",
                    remedy: .downloadMetadataAgain)
            } catch {
                if Task.isCancelled { throw KeywayError.cancelled }
                failure = "its revocation list, \(url.quoted), cannot be used: \(KeywayError(error).message)"
            }
        }
        return failure
    }

    private func revocationList(at address: String) async throws -> RevocationList {
        guard let url = URL(string: address) else { throw KeywayError(.urlRefused, "that is not a URL") }
        let response = try await download(url, limit: Limit.httpBodyBytes, within: .seconds(60), isSigned: true)
        let file = response.body.octets
        guard let list = RevocationList(der: file) ?? PEM(file)?.revocationLists.first else {
            throw KeywayError(.metadataUnavailable, "the answer, with status \(response.status), is no such list")
        }
        return list
    }
}

extension KeywayError.Code {
    /// The metadata service answered, but not with a BLOB; or its signer's revocation list cannot be had.
    public static let metadataUnavailable = Self("metadataUnavailable", .failure, exception: "NetworkError")
}
