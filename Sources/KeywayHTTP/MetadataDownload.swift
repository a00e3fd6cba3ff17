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
    ///   - kept: The last result. If its signer is still good and the service has none newer, it is returned again.
    ///   - onRevocation: Called before the download if the signer of `kept` has been revoked. Stop using that BLOB.
    public func downloadMetadata(
        from url: URL? = nil, roots: AttestationRoots? = nil, kept: Data? = nil,
        onRevocation: () async throws -> Void = {}
    ) async throws -> Data {
        let (served, current) = try await checkedMetadata(from: url, roots: roots, kept: kept) {
            if $0.fact == .signerRevoked { try await onRevocation() }
        }
        guard let current, !served.blob.supersedes(current.blob) else { return served.signed }
        return current.signed
    }

    /// A BLOB that has been checked, with its file.
    package typealias CheckedMetadata = (blob: MetadataBLOB, signed: Data)

    /// Gives the service's BLOB, and `kept` if that is still good; otherwise `distrust` is first told why it is not. A
    /// stolen key can sign any serial number, so the kept one counts only while its signer would still be accepted.
    package func checkedMetadata(
        from url: URL?, roots: AttestationRoots?, kept: Data?, distrust: (KeywayError) async throws -> Void
    ) async throws -> (served: CheckedMetadata, current: CheckedMetadata?) {
        var current: CheckedMetadata?
        var doubt: KeywayError?
        do {
            current = try kept.map { (try MetadataBLOB($0, roots: roots), $0) }
            if let current { try await checkRevocation(of: current.blob, roots: roots) }
        } catch let error as KeywayError where error.code == .metadataUnavailable {
            doubt = error
        } catch let error as KeywayError where error.code == .untrustedMetadata || error.code.category == .input {
            current = nil
            try await distrust(error)
        }
        let served = try await servedMetadata(at: url, roots: roots, unlessStill: current)
        if let doubt, let current, !served.blob.supersedes(current.blob) {
            throw doubt.reworded("the kept BLOB stays, as the service has none newer: \(doubt.message)")
        }
        return (served, current)
    }

    /// Downloads and checks the BLOB, or gives `current` if the service says that it is the latest.
    private func servedMetadata(at url: URL?, roots: AttestationRoots?, unlessStill current: CheckedMetadata?)
        async throws -> CheckedMetadata
    {
        guard let url = url ?? URL(string: "https://mds.fidoalliance.org/") else {
            throw KeywayError(.urlRefused, "the metadata service's address is not a URL")
        }
        let headers = current.map { ["If-None-Match": "\"\($0.blob.number)\""] } ?? [:]
        let response = try await download(url, headers: headers, limit: Limit.bulkBytes)
        // The service's ETag is the serial number. It comes without quotes, and even with a 429.
        let latest = response.header("etag").flatMap { Int($0.replacing("\"", with: "")) }
        if let current, response.status == 304 || response.status == 429 && latest == current.blob.number {
            return current
        }
        guard response.status == 200 else {
            throw KeywayError(
                .metadataUnavailable,
                "\(try Endpoint(url)) answered the request for metadata with status \(response.status)",
                remedy: response.status == 429
                    ? "it limits how often it may be asked; try again later" : "check the address, or try again later")
        }
        do {
            let blob = try MetadataBLOB(response.body, roots: roots)
            try await checkRevocation(of: blob, roots: roots)
            return (blob, response.body)
        } catch let error as KeywayError where error.code.category == .input {
            throw KeywayError(
                .metadataUnavailable, "the download cannot be used: \(error.message)",
                remedy: "check the address, or try again later")
        }
    }

    /// Checks each certificate of the signer's path against the revocation list that it names. Only a list in `roots`
    /// makes up for one that cannot be had.
    private func checkRevocation(of blob: MetadataBLOB, roots: AttestationRoots?) async throws {
        var doubt: String?
        // A list that cannot be had must not hide that its issuer is revoked, so the loop goes on.
        for (certificate, issuer) in zip(blob.signerPath, blob.signerPath.dropFirst()) {
            guard let failure = try await consultLists(on: certificate, from: issuer),
                roots?.revocationLists.concerning(certificate).first == nil
            else { continue }
            doubt = doubt ?? "cannot tell whether \(certificate.subjectName.quoted) is revoked: \(failure)"
        }
        guard let doubt else { return }
        throw KeywayError(
            .metadataUnavailable, doubt,
            remedy: Remedy(
                "try again later, or give the BLOB's root together with that list, in PEM",
                hint: "try again later, or put the BLOB's root and that list in a PEM file, and name it with "
                    + "--root FILE"))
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
                    remedy: .downloadMetadataAgain, fact: .signerRevoked)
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
