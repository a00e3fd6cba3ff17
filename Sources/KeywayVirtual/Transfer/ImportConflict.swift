/// An import would replace credentials, and so has changed nothing.
package struct ImportConflict: Error {
    package let ids: Set<Bytes>
    /// The first few in words, such as `the passkey of "alice" at "example.com"`.
    package let summary: String

    init(_ credentials: [Credential]) {
        ids = Set(credentials.map(\.id))
        let named = credentials.prefix(5).map { credential in
            let what = credential.user.map { "the passkey of \(($0.name ?? $0.id.base64URL).quoted)" }
            return (what ?? "the credential \(credential.id.base64URL.quoted)")
                + (credential.rpID.map { " at \($0.quoted)" } ?? "")
        }
        let rest = credentials.count - named.count
        summary = (named + (rest > 0 ? ["and \(rest) more"] : [])).joined(separator: ", ")
    }

    package var error: KeywayError {
        KeywayError(
            .alreadyRegistered, "the import would replace \(summary)",
            remedy: Remedy(
                "nothing was imported; allow replacing, or import into another key",
                hint: "nothing was imported; add --replace, or import into another key"))
    }
}
