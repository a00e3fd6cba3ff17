import FoundationEssentials
import TestSupport
import Testing

@testable import KeywayVirtual

/// What a Swift test finds under `keyway virtual run`.
@Suite struct EnvironmentTests {
    private static func client(_ variables: [String: String]) throws -> WebAuthnClient {
        try WebAuthnClient(origin: Origin("https://example.com"), keys: .fromEnvironment { variables[$0] })
    }

    private static func options(_ name: String, id: UInt8) -> CreationOptions {
        CreationOptions(
            relyingParty: RelyingParty(name: "Example"), user: Account(id: Data([id]), name: name),
            challenge: Data(count: 32), residentKey: .required)
    }

    /// Without a PIN the key withholds the names, so the pick must be matched by the server's own records.
    @Test(arguments: ["1234", nil])
    func reachesTheServedKeyWithItsPINAndItsPick(pin: String?) async throws {
        let socket = "/tmp/keyway-\(UUID()).sock"
        let key = VirtualKey(pin: pin)
        let server = try await WorkerThread.run { _ in
            try VirtualKeyServer(key, ports: .init(socket: socket)) { Issue.record($0) }
        }
        defer { server.stop() }
        let client = try Self.client(["KEYWAY_DEVICE": "socket:\(socket)", "KEYWAY_PIN": pin ?? "unused"])
        for (id, name) in ["alice", "bob", "carol"].enumerated() {
            _ = try await client.register(Self.options(name, id: UInt8(id)))
        }
        let request = RequestOptions(challenge: Data(count: 32))
        #expect(await failure { try await client.assert(request) }?.code == .accountChoiceNeeded)

        _ = try ControlAction(["account", "bob"]).perform(key, Waiter())

        #expect(try await client.assert(request).userHandle == Data([1]))
        #expect((key.counts.pinChecks > 0) == (pin != nil))
    }

    @Test func dumpOfAKeyShowsNoState() {
        var text = ""
        dump(VirtualKey(pin: "1234"), to: &text)
        #expect(text.split(separator: "\n").count == 3 && text.contains("standard"))
    }

    @Test(arguments: ["phone", "remote:x", "socket:", "virtual:", "Virtual", ""])
    func refusesANameThatItCannotServe(name: String) async {
        #expect(await failure { try AuthenticatorSource.named(name) }?.code == .invalidInput)
        #expect(VirtualKeyState(device: name) == nil)
    }
}
