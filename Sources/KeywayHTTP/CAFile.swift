/// A PEM file of roots to trust besides the system's.
struct CAFile: Sendable {
    /// The file in the form that libcurl takes.
    let text: Bytes
    let certificates: [Certificate]
    let revocationLists: [RevocationList]

    init(path: String) throws {
        let contents = try Descriptor.contents(of: path, name: "the CA file \(path)")
        guard let file = PEM(contents), !file.certificates.isEmpty else {
            throw KeywayError(
                .malformedInput, "the CA file \(path) does not hold PEM certificates",
                remedy: "convert a DER file with `openssl x509 -inform der -in FILE`")
        }
        text = Bytes(PEM.text(of: contents).utf8)
        (certificates, revocationLists) = (file.certificates, file.revocationLists)
    }
}
