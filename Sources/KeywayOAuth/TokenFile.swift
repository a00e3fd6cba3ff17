import Glibc
import KeywayHTTP

/// Tokens that are kept in a file and refreshed there. Any number of processes may share the file.
///
/// ```swift
/// let file = try TokenFile(path: "tokens.json")
/// let header = "Bearer \(try await file.token().accessToken)"
/// ```
public struct TokenFile: Sendable {
    private let path: String
    private let transport: OAuthTransport

    /// Opens nothing yet. `caFile` is a PEM file of roots to trust besides the system's, and `timeout` bounds each request.
    public init(path: String, caFile: String? = nil, timeout: Duration = .seconds(30)) throws {
        self.path = path
        transport = OAuthTransport(try HTTPClient(caFile: caFile, timeout: timeout))
    }

    /// Writes `token` to the file, atomically and with mode 0600.
    public func save(_ token: Token) async throws { try await Self.write(token.document, to: path) }

    /// Writes a sign-in's result to `path`, atomically and with mode 0600.
    package static func write(_ document: JSONValue, to path: String) async throws {
        try await WorkerThread.run { try Replacement(of: path, waiter: $0).commit(document.fileContents) }
    }

    /// Throws now if ``write(_:to:)`` would fail later.
    package static func requireWritable(_ path: String) async throws {
        try await WorkerThread.run { waiter in
            let replacement = try Replacement(of: path, waiter: waiter)
            if try finishKilledWrite(of: replacement) == nil { try replacement.reserve() }
        }
    }

    /// The file's tokens, with an access token that is valid. If they had to be refreshed, the file is rewritten first.
    ///
    /// Of several callers, one refreshes and the others wait for it, so a refresh token that rotates is used once.
    public func token() async throws -> Token {
        let seen = try await WorkerThread.run { _ in try Self.read(path) }
        guard seen.isDueForRefresh else { return seen }
        guard seen.refreshToken != nil else { return try seen.unlessExpired(else: .noRefreshToken) }
        let (replacement, stored) = try await locked()
        // Another process may have refreshed while this one waited for the lock.
        if stored != seen, !stored.isExpired { return stored }
        guard let replacement else { return try await token() }
        try await WorkerThread.run { _ in try replacement.reserve() }
        return try await OAuthClient(of: stored, transport: transport).refresh(stored) { new in
            // The write takes no notice of cancellation, since the old refresh token may no longer work.
            try await WorkerThread.run { _ in try replacement.commit(new.document.fileContents) }
        }
    }

    /// The user's claims from the issuer's userinfo endpoint. The tokens are refreshed as by ``token()``.
    public func userinfo() async throws -> JSONValue {
        let token = try await token()
        return try await OAuthClient(of: token, transport: transport).userinfo(token)
    }

    /// Revokes the tokens at their issuer, and leaves the file.
    public func revoke() async throws {
        // The lock keeps a refresh from replacing the token meanwhile. In a read-only folder none can.
        let held: (replacement: Replacement?, token: Token)
        do {
            held = try await locked()
        } catch let error as KeywayError where error.code == .tokenFileUnwritable {
            held = (nil, try await WorkerThread.run { _ in try Self.read(path) })
        }
        defer { withExtendedLifetime(held) {} }
        try await OAuthClient(of: held.token, transport: transport).revoke(held.token)
    }

    /// Takes the file's lock, and then reads it. There is no lock if a killed process's write had to be finished.
    private func locked() async throws -> (Replacement?, Token) {
        try await WorkerThread.run { waiter in
            let replacement = try Replacement(of: path, waiter: waiter)
            if let left = try Self.finishKilledWrite(of: replacement) { return (nil, left) }
            return (replacement, try Self.read(path))
        }
    }

    /// A process that was killed between writing new tokens and renaming them has left the only refresh token in the
    /// draft. If so, this renames the draft, which uses up `replacement`, and returns its tokens.
    private static func finishKilledWrite(of replacement: Replacement) throws -> Token? {
        guard let left = try? read(replacement.draftPath), !isOlder(replacement.draftPath, than: replacement.target)
        else { return nil }
        try replacement.publish()
        return left
    }

    private static func read(_ path: String) throws -> Token {
        do {
            guard let bytes = try Descriptor(open: path, O_RDONLY | O_NONBLOCK).readToEnd(limit: Limit.documentBytes)
            else { throw Limit.tooLarge(path, limit: Limit.documentBytes) }
            return try Token(JSONValue(parsing: bytes, name: path), name: path)
        } catch let error as Errno {
            throw KeywayError(.invalidInput, "cannot read \(path): \(error)", remedy: "check the path")
        }
    }

    private static func isOlder(_ path: String, than other: String) -> Bool {
        var (first, second) = (stat(), stat())
        guard stat(path, &first) == 0, stat(other, &second) == 0 else { return true }
        return (first.st_mtim.tv_sec, first.st_mtim.tv_nsec) < (second.st_mtim.tv_sec, second.st_mtim.tv_nsec)
    }
}

extension JSONValue {
    package var fileContents: Bytes { json().octets + [UInt8(ascii: "\n")] }
}

extension Token {
    package func unlessExpired(else error: KeywayError) throws -> Token {
        guard !isExpired else { throw error }
        return self
    }
}
