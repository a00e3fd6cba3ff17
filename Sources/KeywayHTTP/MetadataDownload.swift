import FoundationEssentials

extension HTTPClient {
    /// Downloads the FIDO metadata BLOB, of at most 64 MiB. Nothing is checked until it is read as a `MetadataBLOB`.
    ///
    /// The service limits how often it may be asked, so keep the result. Using it accepts FIDO's terms, which it names.
    /// - Parameter url: Where to get it; nil for FIDO's own service.
    public func downloadMetadata(from url: URL? = nil) async throws -> Data {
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
        return response.body
    }
}

extension KeywayError.Code {
    /// The metadata service answered, but not with a BLOB.
    public static let metadataUnavailable = Self("metadataUnavailable", .failure, exception: "NetworkError")
}
