import FoundationEssentials

/// The certificates that a server trusts to vouch for authenticators, or for the metadata about them.
public struct AttestationRoots: Sendable {
    let certificates: [Certificate]

    /// Reads PEM text with one or more certificates, or one DER certificate.
    public init(_ contents: Data) throws { try self.init(contents, name: "the attestation roots") }

    /// - Parameter name: What an error calls them, in the plural.
    package init(_ contents: Data, name: String) throws {
        let found = Certificate(der: contents.octets).map { [$0] } ?? Self.certificates(inPEM: contents.octets)
        guard let found, !found.isEmpty else {
            throw KeywayError(
                .malformedInput, "\(name) hold no certificate, or a damaged one",
                remedy: "give PEM text with BEGIN CERTIFICATE blocks")
        }
        certificates = found
    }

    /// OpenSSL wants each marker to start a line. Pasted text may be indented, and joined files may lack a line end.
    private static func certificates(inPEM file: Bytes) -> [Certificate]? {
        let text = String(fileContents: file)?.replacing("-----BEGIN", with: "\n-----BEGIN")
        let lines = text?.split(whereSeparator: \.isNewline).map { String($0).trimmed }.filter { !$0.isEmpty }
        return lines.flatMap { Certificate.all(inPEM: $0.joined(separator: "\n")) }
    }
}
