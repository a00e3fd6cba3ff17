import Glibc

/// A PEM file of roots to trust besides the system's, in the form that libcurl takes.
final class CAFile: Sendable {
    let text: Bytes
    /// A nameless copy, made if the file has revocation lists, because libcurl takes those only by path.
    private nonisolated(unsafe) let copy: UnsafeMutablePointer<FILE>?

    init(path: String) throws {
        let contents = try Descriptor.contents(of: path, name: "the CA file \(path)")
        guard let file = PEM(contents), !file.certificates.isEmpty else {
            throw KeywayError(
                .malformedInput, "the CA file \(path) does not hold PEM certificates",
                remedy: "convert a DER file with `openssl x509 -inform der -in FILE`")
        }
        text = Bytes(PEM.text(of: contents).utf8)
        copy = file.revocationLists.isEmpty ? nil : tmpfile()
        if file.revocationLists.isEmpty { return }
        guard let copy, fwrite(text, text.count, 1, copy) == 1, fflush(copy) == 0 else {
            throw KeywayError(.system, "cannot copy the revocation lists in \(path) to /tmp: \(Errno(errno))")
        }
    }

    deinit { if let copy { fclose(copy) } }

    var revocationListPath: String? { copy.map { "/proc/self/fd/\(fileno($0))" } }
}
