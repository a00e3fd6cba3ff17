import FoundationEssentials

/// The certificates that a server trusts to vouch for authenticators, or for the metadata about them.
public struct AttestationRoots: Sendable {
    let certificates: [Certificate]
    package let revocationLists: [RevocationList]

    /// Reads PEM text with one or more certificates, or one DER certificate. A path to one of them is checked against
    /// any revocation lists in that text.
    public init(_ contents: Data) throws { try self.init(contents, name: "the attestation roots") }

    /// - Parameter name: What an error calls them, in the plural.
    package init(_ contents: Data, name: String) throws {
        if let certificate = Certificate.mending(contents.octets) {
            (certificates, revocationLists) = ([certificate], [])
        } else if let file = PEM(contents.octets), !file.certificates.isEmpty {
            certificates = try file.certificates.compactMap { Certificate.mending(try $0.der()) }
            revocationLists = file.revocationLists
        } else {
            throw KeywayError(
                .malformedInput, "\(name) hold no certificate, or a damaged certificate or revocation list",
                remedy: "give PEM text with BEGIN CERTIFICATE blocks, and save it as UTF-8")
        }
    }
}
