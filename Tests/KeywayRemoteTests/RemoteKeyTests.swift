import FoundationEssentials
import KeywayRemote
import KeywayVirtual
import TestSupport
import Testing

/// A desk and the other host in one process.
@Suite struct RemoteKeyTests {
    let folder: TemporaryFolder
    let key = VirtualKey(pin: "246810")
    let desk = ScriptedInteraction(pin: "246810")
    let host = ScriptedInteraction()
    let creation = CreationOptions(
        relyingParty: RelyingParty(name: "Example"), user: Account(id: Data([1]), name: "ada"),
        challenge: Data(count: 32), residentKey: .required, userVerification: .required)

    init() throws { folder = try TemporaryFolder() }

    func client(origin: String = "https://example.com", fallback: AuthenticatorSource? = nil) throws -> WebAuthnClient {
        try WebAuthnClient(
            origin: origin, sources: [.remote(path: folder.file("socket"))], fallback: fallback, interaction: host)
    }

    /// Serves the key while `body` runs.
    func serving(_ body: () async throws -> Void) async throws {
        let server = try RemoteKeyServer(
            socket: folder.file("socket"), relyingPartyIDs: ["Example.com"],
            keys: KeyAccess(sources: [.virtual(key)], interaction: desk))
        async let _ = server.run()
        try await body()
    }

    @Test func aCredentialIsMadeAndUsedWithTheDesksPIN() async throws {
        try await serving {
            let verifier = try Verifier(relyingPartyID: "example.com")
            let credential = try await verifier.verify(client().register(creation), options: creation)
            let request = RequestOptions(challenge: Data(count: 16), userVerification: .required)
            let response = try await client().assert(request)
            _ = try verifier.verify(response, options: request, credential: credential)
            #expect(response.userHandle == Data([1]) && response.authenticator?.isVirtual == true)
        }
        #expect(host.events.map(\.kind) == [.touch, .touch])
        #expect(
            desk.events.filter { $0.kind == .remoteRequest }.map(\.relyingPartyID) == ["example.com", "example.com"])
        #expect(!FileManager.default.fileExists(atPath: folder.file("socket")))
    }

    @Test func anotherRPIDReachesNoKey() async throws {
        try await serving {
            let error = await failure { try await client(origin: "https://a.example.com").register(creation) }
            #expect(error?.code == .originRefused && error?.exceptionName == "SecurityError")
            #expect(error?.remedy?.contains("--") == false)
        }
        #expect(key.log.isEmpty && host.events.isEmpty)
    }

    @Test func cancellingTheHostsTaskStopsTheBlinking() async throws {
        key.presence = .wait
        try await serving {
            let ceremony = Task { try await client().register(creation) }
            try await eventually { key.isWaitingForTouch }
            ceremony.cancel()
            #expect(await failure { try await ceremony.value }?.code == .cancelled)
            try await eventually { desk.events.last?.message.contains("withdrawn") == true }
            #expect(!key.isWaitingForTouch)
        }
    }

    @Test func theHostsFallbackServesOnlyWhenNoDeskAnswers() async throws {
        let spare = VirtualKey(pin: "246810")
        var options = creation
        (options.residentKey, options.userVerification) = (.discouraged, .discouraged)
        key.presence = .deny
        try await serving {
            #expect(await failure { try await client(fallback: .virtual(spare)).register(options) }?.code == .declined)
        }
        #expect(spare.log.isEmpty)
        #expect(try await client(fallback: .virtual(spare)).register(options).authenticator == spare.description)
        #expect(await failure { try await client().register(options) }?.code == .noKey)
    }

    @Test(arguments: [[], ["*.example.com"], ["example.com", "https://example.org"]] as [[String]])
    func everyRPIDMustBeNamedExactly(ids: [String]) async {
        let error = await failure { try RemoteKeyServer(socket: folder.file("socket"), relyingPartyIDs: ids) }
        #expect(error?.code.category == .input)
    }
}
