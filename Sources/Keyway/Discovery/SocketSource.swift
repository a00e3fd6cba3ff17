import Glibc

extension AuthenticatorSource {
    /// A key behind a Unix stream socket that carries 64-byte CTAPHID reports, as `keyway virtual serve` offers.
    public static func socket(path: String) -> AuthenticatorSource { socket(path: path) { _ in } }

    /// `didOpen` runs each time that the key has answered a new connection, on a thread that may block.
    package static func socket(path: String, didOpen: @escaping @Sendable (Waiter) -> Void) -> AuthenticatorSource {
        let description = AuthenticatorDescription(device: "socket:" + path, name: "served key", transport: .usb)
        let absence = KeywayError(
            .noKey, "no security key is served at \(path)",
            remedy: Remedy(
                "start the program that serves it",
                hint: "start one: keyway virtual serve FILE --socket \(path.shellQuoted)"))
        @Sendable func open(_ waiter: Waiter) throws -> any Link {
            do {
                let socket = try Descriptor.unixSocket(at: path, connect)
                let link = try HIDLink(socket, medium: .socket, key: description, waiter: waiter)
                didOpen(waiter)
                return link
            } catch let error as Errno {
                switch error.code {
                case EACCES:
                    throw KeywayError(
                        .noPermission, "no permission to connect to \(path)",
                        remedy: "run as the user who serves the key")
                case EAGAIN: throw KeywayError.busy(description)
                case ENAMETOOLONG: throw KeywayError(.invalidInput, "the socket path \(path) is longer than 107 bytes")
                case ENOENT, ENOTDIR, ECONNREFUSED, ECONNRESET: throw absence
                default: throw KeywayError(.system, "cannot connect to \(path): \(error)")
                }
            } catch let error as KeywayError where error.code == .keyRemoved {
                throw absence
            }
        }
        // Only connecting tells whether a key is there. One that is not fails as `noKey`, which counts as absent.
        var source = AuthenticatorSource(
            scan: { [SecurityKey(description, insertion: identity(ofFile: path), connect: open)] },
            changes: { .polling(every: .milliseconds(100)) })
        source.absence = absence
        return source
    }
}

/// A served key makes its socket anew each time that it is plugged in. The inode alone may be used again.
private func identity(ofFile path: String) -> String {
    var status = stat()
    return stat(path, &status) == 0 ? "\(status.st_ino) \(status.st_ctim.tv_sec).\(status.st_ctim.tv_nsec)" : ""
}
