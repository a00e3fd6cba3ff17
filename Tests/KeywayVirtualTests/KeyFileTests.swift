import FoundationEssentials
import KeywayVirtual
import TestSupport
import Testing

struct KeyFileTests {
    private let folder: TemporaryFolder
    private var file: String { folder.file("key.db") }

    init() throws { folder = try TemporaryFolder() }

    private static let options = CreationOptions(
        relyingParty: RelyingParty(name: "Example"), user: Account(id: Data([1]), name: "alice"),
        challenge: Data(count: 32), residentKey: .required)

    private func client(_ sources: [AuthenticatorSource]) throws -> WebAuthnClient {
        try WebAuthnClient(origin: "https://example.com", sources: sources, interaction: ScriptedInteraction())
    }

    @Test func whatDisagreesWithTheFileIsRefused() async throws {
        _ = try VirtualKey(file: file, profile: .small, pin: "1234", seed: "1")

        #expect(await failure { try VirtualKey(file: file, profile: .standard) }?.code == .invalidInput)
        #expect(await failure { try VirtualKey(file: file, pin: "4321") }?.code == .invalidInput)
        #expect(await failure { try VirtualKey(file: file, seed: "2") }?.code == .invalidInput)
        #expect(try VirtualKey(file: file, profile: .small, pin: "1234", seed: "1").profile.name == "small")
        #expect(try VirtualKey(file: file).profile.name == "small")
    }

    @Test func aNamedFileIsMadeByTheFirstRegistration() async throws {
        let name = "virtual:\(file)"
        let (reader, writer) = try (client(AuthenticatorSource.named(name)), client(AuthenticatorSource.named(name)))
        let request = RequestOptions(challenge: Data(count: 32))

        #expect(await failure { try await reader.assert(request) }?.code == .noCredential)
        #expect(!FileManager.default.fileExists(atPath: file))

        _ = try await writer.register(Self.options)

        #expect(try await reader.assert(request).userHandle == Data([1]))
    }

    @Test func anImportReplacesOnlyWhenTold() async throws {
        let (one, other) = (VirtualKey(), VirtualKey())
        for key in [one, other] { _ = try await client([.virtual(key)]).register(Self.options) }
        let (saved, before) = try (one.exportCredentials(), other.exportCredentials())

        #expect(await failure { try other.importCredentials(json: saved) }?.code == .alreadyRegistered)
        #expect(try other.exportCredentials() == before)

        try other.importCredentials(json: saved, replacing: true)
        #expect(try other.exportCredentials() == saved)
    }
}
