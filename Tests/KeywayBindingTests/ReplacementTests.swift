import KeywayBinding
import TestSupport
import Testing

/// `bind()` and `next()` learn what became of a key with no help from their caller.
@Suite struct ReplacementTests {
    let rig: Rig

    init() throws { rig = try Rig() }

    /// Starts a journey, answers its step and submits it. Gives the kid that was used.
    @discardableResult
    func run(_ journey: Journey, _ configure: (DeviceBindingConfig) -> Void = { _ in }) async throws -> JSONValue? {
        let node = await journey.start()
        let callback = try #require(node.callbacks.first)
        _ = try await (callback as? DeviceBindingCallback)?.bind {
            $0.userKeyStorage = rig.storage
            configure($0)
        }.get()
        _ = try await (callback as? DeviceSigningVerifierCallback)?.sign {
            $0.userKeyStorage = rig.storage
            configure($0)
        }.get()
        _ = await node.next()
        return try JWS(callback).header["kid"]
    }

    @Test(arguments: [LoopbackServer.Reply.refusal, .drop, .ok("<html>", status: 504), .binding()])
    func bothKeysOutliveAFailedBinding(reply: LoopbackServer.Reply) async throws {
        let server = try LoopbackServer(
            .binding(), .successWithoutSession, .binding(), reply,
            .signing, .refusal, .signing, .successWithoutSession, .signing, .refusal, .signing, .refusal)
        let journey = server.journey()
        let (old, new) = (try await run(journey), try await run(journey))
        #expect(try await rig.storedKeys.map { JSONValue($0.kid) } == [old])
        #expect(try await [run(journey), run(journey)] == [old, new])
        // That success showed which key the server holds, so there is no other left to turn to.
        #expect(try await [run(journey), run(journey)] == [new, new])
    }

    @Test func aStepThatIsNeverSubmittedChangesNothing() async throws {
        let server = try LoopbackServer(.binding(), .successWithoutSession, .binding(), .signing, .refusal)
        let journey = server.journey()
        let old = try await run(journey)
        let callback = try #require(await journey.start().callbacks.first as? DeviceBindingCallback)
        _ = try await callback.bind { $0.userKeyStorage = rig.storage }.get()
        #expect(try await run(journey) == old)
    }

    @Test func aRefusedFirstBindingIsUnconfirmed() async throws {
        let server = try LoopbackServer(.binding(), .refusal)
        try await run(server.journey())
        let key = try #require(try await rig.storedKeys.first)
        #expect(!key.isConfirmed && key.origin == "http://localhost:\(server.port)")
    }

    @Test func aWeakerSpareNeedsConsent() async throws {
        let server = try LoopbackServer(
            .binding(), .successWithoutSession, .binding("APPLICATION_PIN"), .drop,
            .signing, .refusal, .signing, .refusal, .signing, .refusal)
        let journey = server.journey()
        let pin = { (config: DeviceBindingConfig) in config.pinCollector = CustomPinCollector("1234") }
        let (old, new) = (try await run(journey), try await run(journey, pin))
        #expect(try await [run(journey, pin), run(journey, pin)] == [new, new])
        #expect(try await run(journey) { $0.allowsWeakerKey = true } == old)
    }

    @Test func aCustomAuthenticatorKeepsItsFormerKeyUntilTheServerHoldsTheNewOne() async throws {
        let server = try LoopbackServer(
            .binding(), .successWithoutSession, .binding(), .drop, .signing, .refusal, .signing, .successWithoutSession)
        let (journey, token) = (server.journey(), CustomAuthenticatorTests.Token())
        let own = { (config: DeviceBindingConfig) in config.deviceAuthenticator = token }
        let (old, new) = (try await run(journey, own), try await run(journey, own))
        #expect(token.keys.count == 2)
        #expect(try await [run(journey, own), run(journey, own)] == [old, new])
        #expect(try await rig.storedKeys.map(\.keyTag) == Array(token.keys.keys))
    }

    @Test func aCollectorsShortPINBindsNothing() async throws {
        let refused = await status {
            try await rig.bind("APPLICATION_PIN") { $0.pinCollector = CustomPinCollector("123") }
        }
        #expect(try await rig.storedKeys.isEmpty && refused == .abort)
    }
}
