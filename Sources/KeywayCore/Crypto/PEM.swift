internal import CCrypto

/// The certificates and revocation lists in a PEM file.
package struct PEM: Sendable {
    package private(set) var certificates: [Certificate] = []
    package private(set) var revocationLists: [RevocationList] = []

    /// Nil if a block is damaged.
    package init?(_ file: Bytes) {
        let text = Self.text(of: file)
        guard let items = Crypto.reading(text, { PEM_X509_INFO_read_bio($0, nil, { _, _, _, _ in -1 }, nil) }) else {
            return nil
        }
        defer { keyway_pem_free(items) }
        for index in 0..<keyway_pem_count(items) {
            let item = keyway_pem_item(items, index).pointee
            if let raw = item.x509, X509_up_ref(raw) == 1 { certificates.append(Certificate(owning: raw)) }
            if let raw = item.crl, X509_CRL_up_ref(raw) == 1 { revocationLists.append(RevocationList(owning: raw)) }
        }
        // OpenSSL passes over the block that follows one with no last line.
        let begun = text.split(separator: "\n").count {
            $0.hasPrefix(Self.marker) && ($0.hasSuffix(" CERTIFICATE-----") || $0.hasSuffix(" CRL-----"))
        }
        guard certificates.count + revocationLists.count == begun else { return nil }
    }

    /// The file as OpenSSL wants it, with each marker at the start of a line: pasted text may be indented, and joined
    /// files may lack a line end. What lies between the blocks may be in any encoding.
    package static func text(of file: Bytes) -> String {
        let lines = String(decoding: file, as: UTF8.self).split(whereSeparator: \.isNewline).map { String($0).trimmed }
        return lines.filter { !$0.isEmpty && !$0.hasPrefix("#") }
            .map { ($0.hasSuffix("-----") ? $0.replacing(marker, with: "\n" + marker) : $0) + "\n" }.joined()
    }

    private static let marker = "-----BEGIN"
}
