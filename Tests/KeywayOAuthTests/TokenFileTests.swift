import FoundationEssentials
import KeywayOAuth
import TestSupport
import Testing

@Suite struct TokenFileTests {
    let folder: TemporaryFolder
    let issuer: FakeIssuer
    let file: TokenFile
    var path: String { folder.file("tokens.json") }

    /// The file starts with expired tokens.
    init() async throws {
        (folder, issuer) = (try TemporaryFolder(), try FakeIssuer())
        file = try TokenFile(path: folder.file("tokens.json"))
        try await file.save(makeToken(["issuer": JSONValue(issuer.origin)]))
    }

    func stored() throws -> Token { try Token(json: Data(contentsOf: URL(filePath: path))) }

    @Test func tasksThatReachTheFileByTwoPathsShareOneRefresh() async throws {
        try FileManager.default.createSymbolicLink(atPath: folder.file("link"), withDestinationPath: "tokens.json")
        let linked = try TokenFile(path: folder.file("link"))
        let tokens = try await withThrowingTaskGroup(of: String.self) { group in
            for each in [file, linked, file, linked] { group.addTask { try await each.token().accessToken } }
            return try await group.reduce(into: Set<String>()) { $0.insert($1) }
        }
        #expect(tokens == ["secret-access-1"] && issuer.requests(to: "/token").count == 1)
        #expect(try stored().refreshToken == "secret-refresh-1" && stored().scope == "openid profile")
        #expect(try FileManager.default.contentsOfDirectory(atPath: folder.path).sorted() == ["link", "tokens.json"])
    }

    @Test func userinfoRefreshesAndRevokeEndsTheFilesUse() async throws {
        #expect(try await file.userinfo()["sub"] == "ada")
        #expect(issuer.requests(to: "/userinfo").first?.contains("Bearer secret-access-1") == true)
        try await file.revoke()
        #expect(issuer.requests(to: "/revocation").first?.hasSuffix("token=secret-refresh-1") == true)
        #expect(await failure { try await file.token() }?.code == .tokenRevoked)
    }

    @Test func aRefusedRefreshLeavesTheFile() async throws {
        let before = try stored()
        issuer.state.withLock { $0.refreshToken = nil }
        let error = await failure { try await file.token() }
        #expect(error?.code == .oauthRefused && error?.remedy == "sign in again")
        #expect(try stored() == before)
    }

    @Test(arguments: [false, true])
    func tokensThatAKilledProcessLeftBesideTheFileAreUsed(afterAFailedSignIn: Bool) async throws {
        let left = try makeToken(["access_token": "left", "expires_at": 9_000_000_000])
        try left.json().write(to: URL(filePath: folder.file(".tokens.json.new")))
        if afterAFailedSignIn { try await file.requireWritable() }
        #expect(try await file.token() == left)
        #expect(try stored() == left && issuer.server.requests.isEmpty)
    }

    @Test func savingLeavesAFileThatNoSignInWrote() async throws {
        let (token, notes) = (try stored(), Data("my notes".utf8))
        try notes.write(to: URL(filePath: path))
        #expect(await failure { try await file.save(token) }?.code == .invalidInput)
        #expect(try Data(contentsOf: URL(filePath: path)) == notes)
    }

    @Test func aMissingFileIsNamed() async throws {
        let error = await failure { try await TokenFile(path: folder.file("absent")).token() }
        #expect(error?.code == .invalidInput && error?.message.contains("absent") == true)
    }
}
