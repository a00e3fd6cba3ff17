import Glibc

/// A listening Unix socket of mode 0600. Its file is removed when the last reference goes.
package final class Listener: Sendable {
    /// The code that KeywayVirtual makes public as `cannotServe`.
    private static let failure = KeywayError.Code("cannotServe", .failure)

    private let socket: Descriptor
    private let path: String
    /// The inode of the socket's file, which shows whether another socket has since taken the path.
    package let inode: ino_t?

    /// Listens at `path`. A socket that a killed server left there is replaced; any other file is an error.
    ///
    /// With `allowsLongPath`, the path may pass 107 bytes, and clients need `unixSocket(atLongPath:)`.
    package init(path: String, type: __socket_type = SOCK_STREAM, allowsLongPath: Bool = false) throws {
        do {
            if Self.isStale(path) { unlink(path) }
            let socket =
                try allowsLongPath
                ? Descriptor.unixSocket(atLongPath: path, type: type, bind) : .unixSocket(at: path, type: type, bind)
            // Nobody can connect before `listen`, so the socket is never open to others.
            try Errno.check { chmod(path, 0o600) }
            try Errno.check { listen(socket.raw, SOMAXCONN) }
            self.socket = socket
        } catch {
            throw KeywayError(
                Self.failure, "cannot listen on \(path): \(error)", remedy: Self.remedy(for: error))
        }
        self.path = path
        inode = Self.socketInode(at: path)
    }

    deinit {
        if Self.socketInode(at: path) == inode { unlink(path) }
    }

    /// Waits for the next client. The connection is non-blocking.
    package func accept(waiter: Waiter) throws -> Descriptor {
        while true {
            try waiter.wait(for: socket.raw)
            let raw = Glibc.accept(socket.raw, nil, nil)
            if raw >= 0 {
                _ = fcntl(raw, F_SETFD, FD_CLOEXEC)
                _ = fcntl(raw, F_SETFL, O_NONBLOCK)
                return Descriptor(owning: raw)
            }
            // Pause and try again. The process may be out of descriptors until some clients leave.
            try waiter.pause(.milliseconds(50))
        }
    }

    /// The inode of the socket at `path`; nil if there is none.
    package static func socketInode(at path: String) -> ino_t? {
        var status = stat()
        return lstat(path, &status) == 0 && status.st_mode & S_IFMT == S_IFSOCK ? status.st_ino : nil
    }

    private static func isStale(_ path: String) -> Bool {
        guard socketInode(at: path) != nil else { return false }
        do {
            _ = try Descriptor.unixSocket(atLongPath: path, connect)
            return false
        } catch {
            return error.code == ECONNREFUSED
        }
    }

    private static func remedy(for failure: Errno) -> String {
        switch failure.code {
        case EADDRINUSE: "a file or another server is already there; choose another path"
        case ENAMETOOLONG: "a socket's path can have at most 107 bytes"
        default: "choose a path in a folder that you may write to"
        }
    }
}

extension Descriptor {
    /// Makes a Unix socket for `path`, on which `call` has succeeded. A path that is too long for a socket address is
    /// reached through a descriptor of its folder.
    package static func unixSocket(
        atLongPath path: String, type: __socket_type = SOCK_STREAM,
        _ call: (Int32, UnsafePointer<sockaddr>, socklen_t) -> Int32
    )
        throws(Errno) -> Descriptor
    {
        do {
            return try unixSocket(at: path, type: type, call)
        } catch {
            guard error.code == ENAMETOOLONG, let slash = path.lastIndex(of: "/") else { throw error }
            let folder = try Descriptor(open: String(path[...slash]), O_RDONLY | O_DIRECTORY)
            defer { withExtendedLifetime(folder) {} }
            return try unixSocket(at: "/proc/self/fd/\(folder.raw)\(path[slash...])", type: type, call)
        }
    }
}
