import FoundationEssentials
import KeywayVirtual
import Testing

/// The example in docs/testing-in-ci.md.
@Test func signInAndItsUnhappyPaths() async throws {
    let key = VirtualKey(pin: "1234")
    let client = try WebAuthnClient(
        origin: "https://example.com", sources: [.virtual(key)], interaction: ScriptedInteraction(pin: "1234"))
    let server = try Verifier(relyingPartyID: "example.com")  // Yours goes here.
    let challenge = Data("a challenge from the server".utf8)

    let options = CreationOptions(
        relyingParty: RelyingParty(name: "Example"), user: Account(id: Data([1]), name: "alice"),
        challenge: challenge, residentKey: .required)
    var stored = try await server.verify(client.register(options), challenge: challenge)
    func signIn() async throws {
        let request = RequestOptions(challenge: challenge)
        stored = try await server.verify(client.assert(request), options: request, credential: stored)
    }
    try await signIn()

    key.inject(.rewoundCounter)
    let cloned = await #expect(throws: KeywayError.self) { try await signIn() }
    #expect(cloned?.code == .counterDidNotIncrease)

    key.presence = .deny
    let refused = await #expect(throws: KeywayError.self) { try await signIn() }
    #expect(refused?.code == .declined)
    #expect(key.log.last?.command == "getAssertion")
}
