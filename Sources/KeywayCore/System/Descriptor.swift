import Glibc

/// A failed system call, for the caller to turn into a ``KeywayError`` that says what it was doing.
package struct Errno: Error, Equatable, CustomStringConvertible {
    package let code: Int32

    package init(_ code: Int32 = errno) { self.code = code }

    package var description: String {
        let text = String(cString: strerror(code))
        return text.prefix(1).lowercased() + text.dropFirst()
    }

    /// The error for a file of the user's, called `name`, that could not be read for this reason.
    package func reading(_ name: String) -> KeywayError {
        KeywayError(.invalidInput, "cannot read \(name): \(self)", remedy: "check the path")
    }

    /// Runs a call that returns -1 on failure, again if a signal interrupts it.
    @discardableResult
    package static func check<Result: BinaryInteger>(_ call: () -> Result) throws(Errno) -> Result {
        while true {
            let result = call()
            if result >= 0 { return result }
            if errno != EINTR { throw Errno() }
        }
    }
}

/// Owns a file descriptor and closes it.
package final class Descriptor: Sendable {
    package let raw: Int32

    package init(owning raw: Int32) { self.raw = raw }

    package convenience init(open path: String, _ flags: Int32, mode: mode_t = 0o600) throws(Errno) {
        self.init(owning: try Errno.check { Glibc.open(path, flags | O_CLOEXEC | O_NOCTTY, mode) })
    }

    deinit { close(raw) }

    /// Reads up to `count` bytes. An empty result means the end of the stream.
    package func read(upTo count: Int) throws(Errno) -> Bytes {
        var buffer = Bytes(zeros: count)
        let received = try Errno.check { Glibc.read(raw, &buffer, count) }
        buffer.removeLast(count - received)
        return buffer
    }

    /// Waits for input, and reads up to `count` bytes. An empty result means the end of the stream.
    ///
    /// On a blocking descriptor the read can outlast the waiter, because input that poll reported may be gone by then,
    /// as when Ctrl-C empties a terminal.
    package func read(upTo count: Int, waiter: Waiter) throws -> Bytes {
        while true {
            try waiter.wait(for: raw)
            do { return try read(upTo: count) } catch { guard error.code == EAGAIN else { throw error } }
        }
    }

    /// Everything up to the end of the stream. Throws, calling it `name`, if that is more than `limit` bytes.
    package func readToEnd(_ name: String, limit: Int = Limit.documentBytes, waiter: Waiter = Waiter()) throws -> Bytes
    {
        var contents = Bytes()
        while contents.count <= limit {
            let piece = try read(upTo: 16384, waiter: waiter)
            if piece.isEmpty { return contents }
            contents += piece
        }
        throw Limit.tooLarge(name, limit: limit)
    }

    /// The whole of the file or pipe at `path`, which errors call `name`.
    package static func contents(
        of path: String, name: String? = nil, limit: Int = Limit.documentBytes, waiter: Waiter = Waiter()
    ) throws -> Bytes {
        do {
            // Without O_NONBLOCK, opening a pipe would wait for its writer, and nothing could interrupt that.
            return try Descriptor(open: path, O_RDONLY | O_NONBLOCK).readToEnd(
                name ?? path, limit: limit, waiter: waiter)
        } catch let error as Errno {
            throw error.reading(name ?? path)
        }
    }

    /// Writes all of `bytes`. A non-blocking descriptor that is full is waited for only if there is a `waiter`.
    package func write(_ bytes: Bytes, waiter: Waiter? = nil) throws { try Self.write(bytes, to: raw, waiter: waiter) }

    /// The same for a descriptor that nobody owns. On a socket, a vanished peer is an error and not a SIGPIPE.
    package static func write(_ bytes: Bytes, to raw: Int32, waiter: Waiter?) throws {
        var rest = bytes[...]
        while !rest.isEmpty {
            let written = rest.withUnsafeBytes { buffer in
                let sent = send(raw, buffer.baseAddress, buffer.count, Int32(MSG_NOSIGNAL))
                return sent < 0 && errno == ENOTSOCK ? Glibc.write(raw, buffer.baseAddress, buffer.count) : sent
            }
            if written >= 0 {
                rest = rest.dropFirst(written)
            } else if errno == EAGAIN, let waiter {
                try waiter.wait(for: raw, events: POLLOUT)
            } else if errno != EINTR {
                throw Errno()
            }
        }
    }
}

extension Descriptor {
    /// A Unix socket, non-blocking, on which `call` (`connect` or `bind`) has succeeded for `path`.
    package static func unixSocket(
        at path: String, type: __socket_type = SOCK_STREAM, _ call: (Int32, UnsafePointer<sockaddr>, socklen_t) -> Int32
    ) throws(Errno) -> Descriptor {
        var address = sockaddr_un()
        address.sun_family = sa_family_t(AF_UNIX)
        guard path.utf8.count < MemoryLayout.size(ofValue: address.sun_path) else { throw Errno(ENAMETOOLONG) }
        guard !path.isEmpty else { throw Errno(ENOENT) }
        withUnsafeMutableBytes(of: &address.sun_path) { $0.copyBytes(from: path.utf8) }
        let flags = Int32(type.rawValue | SOCK_CLOEXEC.rawValue | SOCK_NONBLOCK.rawValue)
        let descriptor = Descriptor(owning: try Errno.check { socket(AF_UNIX, flags, 0) })
        try Errno.check {
            withUnsafePointer(to: address) { pointer in
                pointer.withMemoryRebound(to: sockaddr.self, capacity: 1) {
                    call(descriptor.raw, $0, socklen_t(MemoryLayout<sockaddr_un>.size))
                }
            }
        }
        return descriptor
    }
}
