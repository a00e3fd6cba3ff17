import KeywayHTTP

/// Tokens that are kept in a file and refreshed there. Any number of processes may share the file, under any of its
/// names.
///
/// ```swift
/// let file = try TokenFile(path: "tokens.json")
/// let header = "Bearer \(try await file.token().accessToken)"
/// ```
public struct TokenFile: Sendable {
    private let path: String
    private let timeout: Duration
    private let transport: OAuthTransport

    /// Opens nothing yet. `caFile` is a PEM file of roots to trust besides the system's. `timeout` bounds each request,
    /// and each wait for another program that is using the file.
    public init(path: String, caFile: String? = nil, timeout: Duration = .seconds(30)) throws {
        self.path = path
        self.timeout = min(max(timeout, .zero), .seconds(86_400))
        transport = OAuthTransport(try HTTPClient(caFile: caFile, timeout: timeout))
    }

    /// Writes `token` to the file, with mode 0600. It throws if the file holds anything but an earlier sign-in.
    public func save(_ token: Token) async throws { try await write(token.document) }

    /// Writes any sign-in's result, as ``save(_:)`` does.
    package func write(_ document: JSONValue) async throws {
        try await withFileForSignIn { try $0.replace(with: document.fileContents) }
    }

    /// Throws now if ``write(_:)`` would fail later.
    package func requireWritable() async throws { try await withFileForSignIn { _ in } }

    /// The file's tokens, with an access token that is valid. If they had to be refreshed, the file is rewritten first.
    ///
    /// Of several callers, one refreshes and the others wait for it, so a refresh token that rotates is used once.
    public func token() async throws -> Token {
        let (seen, isUnfinished) = try await read { (try Token($0.document(), name: path), $0.isUnfinished) }
        if !isUnfinished {
            guard seen.isDueForRefresh else { return seen }
            guard seen.refreshToken != nil else { return try seen.unlessExpired(else: .noRefreshToken) }
        }
        let file = try await open(for: .changing)
        let stored = try Token(file.document(), name: path)
        // Another process may have refreshed while this one waited for the lock.
        if !stored.isDueForRefresh || stored != seen && !stored.isExpired { return stored }
        try await WorkerThread.run { _ in try file.reserve() }
        return try await OAuthClient(of: stored, transport: transport).refresh(stored) {
            try await store($0.document, in: file)
        }
    }

    /// The user's claims from the issuer's userinfo endpoint. The tokens are refreshed as by ``token()``.
    public func userinfo() async throws -> JSONValue {
        let token = try await token()
        return try await OAuthClient(of: token, transport: transport).userinfo(token)
    }

    /// Revokes the tokens at their issuer and takes them out of the file, so that ``token()`` fails from then on.
    public func revoke() async throws {
        var document = try await read { try $0.document() }
        guard !document.isRevoked else { return }
        _ = try Token(document, name: path)
        // The lock keeps a refresh from replacing the tokens meanwhile. Those of a read-only file are revoked too.
        let (file, obstacle): (LockedFile, KeywayError?)
        do {
            (file, obstacle) = (try await open(for: .changing), nil)
        } catch let error as KeywayError where error.code == .tokenFileUnwritable {
            (file, obstacle) = (try await open(for: .reading), error)
        }
        document = try file.document()
        guard !document.isRevoked else { return }
        let token = try Token(document, name: path)
        try await OAuthClient(of: token, transport: transport).revoke(token)
        for name in ["access_token", "refresh_token", "id_token"] { document[name] = nil }
        document["revoked"] = true
        do {
            if let obstacle { throw obstacle }
            try await store(document, in: file)
        } catch let error as KeywayError {
            throw KeywayError(
                error.code, "the tokens are revoked, but are still in the file: \(error.message)", remedy: "delete it")
        }
    }

    private func open(for purpose: LockedFile.Purpose) async throws -> LockedFile {
        try await WorkerThread.run { try LockedFile(path, for: purpose, patience: timeout, waiter: $0) }
    }

    /// The lock ends with `body`.
    private func read<Value: Sendable>(_ body: @escaping @Sendable (LockedFile) throws -> Value) async throws -> Value {
        try await WorkerThread.run { try body(LockedFile(path, for: .reading, patience: timeout, waiter: $0)) }
    }

    private func withFileForSignIn(_ body: @escaping @Sendable (LockedFile) throws -> Void) async throws {
        try await WorkerThread.run { waiter in
            let file = try LockedFile(path, for: .creatingOrChanging, patience: timeout, waiter: waiter)
            let isBlank = file.contents.allSatisfy(" \t\r\n".utf8.contains)
            guard isBlank || (try? file.document())?.isSignIn == true else {
                throw KeywayError(
                    .invalidInput, "\(path) already exists, and is not the result of a sign-in",
                    remedy: "name another file, or remove that one; it was not changed")
            }
            try file.requirePrivate()
            try file.reserve()
            try body(file)
        }
    }

    /// It takes no notice of cancellation, since `document` may hold the only refresh token that works.
    private func store(_ document: JSONValue, in file: LockedFile) async throws {
        try await WorkerThread.run { _ in try file.replace(with: document.fileContents) }
    }
}

extension LockedFile {
    fileprivate func document() throws -> JSONValue { try JSONValue(parsing: contents, name: path) }
}

extension JSONValue {
    package var fileContents: Bytes { json().octets + [UInt8(ascii: "\n")] }

    /// Whether this is a token file whose tokens ``TokenFile/revoke()`` has taken out.
    var isRevoked: Bool { self["revoked"] == true && self["access_token"] == nil && self["issuer"] != nil }

    /// Whether a sign-in wrote this: a token file, Okta's session token, or the success of a Ping journey.
    var isSignIn: Bool {
        if isRevoked || (try? Token(self, name: "")) != nil { return true }
        let names = Set(members?.map(\.name) ?? [])
        // A success without a session has no tokenId.
        return names == ["sessionToken"] || names == ["tokenId"] || names.isSuperset(of: ["tokenId", "successUrl"])
            || names.subtracting(["realm", "message"]) == ["successUrl"]
    }
}

extension Token {
    package func unlessExpired(else error: KeywayError) throws -> Token {
        guard !isExpired else { throw error }
        return self
    }
}
