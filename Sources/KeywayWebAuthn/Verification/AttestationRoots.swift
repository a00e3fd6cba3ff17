import FoundationEssentials

/// The certificates that a server trusts to vouch for authenticators, or for the metadata about them.
public struct AttestationRoots: Sendable {
    let certificates: [Certificate]

    /// Reads PEM text with one or more certificates, or one DER certificate.
    public init(_ contents: Data) throws { try self.init(contents, name: "the attestation roots") }

    /// - Parameter name: What an error calls them, in the plural.
    package init(_ contents: Data, name: String) throws {
        let lines = String(fileContents: contents.octets)?.split(whereSeparator: \.isNewline)
        let pem = lines.flatMap { Certificate.all(inPEM: $0.joined(separator: "\n")) }
        guard let found = pem ?? Certificate(der: contents.octets).map({ [$0] }), !found.isEmpty else {
            throw KeywayError(
                .malformedInput, "\(name) hold no certificate, or a damaged one",
                remedy: "give PEM text with BEGIN CERTIFICATE blocks")
        }
        certificates = found
    }
}
