extension Certificate {
    /// From base64 DER, which in real metadata may hold white space.
    static func decoding(base64 text: String) -> Certificate? {
        Bytes(base64: String(decoding: text.utf8.filter { $0 > 0x20 }, as: UTF8.self)).flatMap(mending)
    }

    /// From DER whose signature may claim unused bits, as on Yubico's first batches. A signature is whole bytes, and
    /// that count is not itself signed.
    static func mending(_ der: Bytes) -> Certificate? {
        var der = der
        if let signature = DER(der)?.elements(of: .sequence)?.last?.contents, !signature.isEmpty {
            der[signature.startIndex] = 0
        }
        return Certificate(der: der)
    }

    /// The object identifiers of what the key may be used for; nil if the certificate sets no such limit.
    var extendedKeyUsages: [String]? { elements(ofExtension: "2.5.29.37")?.compactMap(\.objectIdentifier) }

    /// The object identifiers of the attributes in the directory names of the subject alternative name. They may come in
    /// one RDN, or in one each.
    var alternativeNameAttributes: [String] {
        let names = elements(ofExtension: "2.5.29.17") ?? []
        let rdns = names.flatMap { $0.explicit(4)?.elements(of: .sequence) ?? [] }
        let attributes = rdns.flatMap { $0.elements(of: .set) ?? [] }
        return attributes.compactMap { $0.elements(of: .sequence)?.first?.objectIdentifier }
    }

    /// The URLs among the full names of its CRL distribution points.
    package var revocationListURLs: [String] {
        let points = (elements(ofExtension: "2.5.29.31") ?? []).compactMap { $0.elements(of: .sequence)?.first }
        let names = points.flatMap { $0.explicit(0)?.elements(of: .context(0)) ?? [] }
        return names.filter { $0.tag == .context(6) }.map { String(decoding: $0.contents, as: UTF8.self) }
    }

    /// The elements of an extension that is a SEQUENCE. Nil if it is absent, and empty if it is malformed.
    private func elements(ofExtension identifier: String) -> [DER]? {
        self.extension(identifier).map { DER($0.value)?.elements(of: .sequence) ?? [] }
    }
}
