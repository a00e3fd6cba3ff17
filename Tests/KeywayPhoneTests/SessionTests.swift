import TestSupport
import Testing

@testable import KeywayPhone

@Suite struct SessionTests {
    private static let key = Bytes(repeating: 7, count: 32)

    private func session(hearing padded: [Bytes]) throws -> (PhoneSession, ScriptedTunnel) {
        var phone = NoiseCipher(key: Self.key)
        let tunnel = ScriptedTunnel(try padded.map { try phone.seal($0) })
        let cipher = NoiseCipher(key: Self.key)
        return (PhoneSession(over: tunnel, sending: cipher, receiving: cipher), tunnel)
    }

    @Test(arguments: [(0, 32), (30, 32), (31, 64), (62, 64)])
    func messagesArePaddedToWholeUnits(count: Int, size: Int) throws {
        var (session, tunnel) = try session(hearing: [[1, 0, 0]])
        _ = try session.exchange(Bytes(repeating: 9, count: count), waiter: Waiter())
        session.shutDown()
        var phone = NoiseCipher(key: Self.key)
        var request = [1] + Bytes(repeating: 9, count: count)
        request += Bytes(zeros: size - count - 2) + [UInt8(size - count - 2)]
        #expect(tunnel.sent.map { phone.open($0) } == [request, Bytes(zeros: 31) + [30]])
    }

    @Test func updatesAreSkipped() throws {
        var (session, _) = try session(hearing: [[2, 0xA0, 0], [2, 0], [1, 0x2E, 0, 0, 2]])
        #expect(try session.exchange([2], waiter: Waiter()) == [0x2E])
    }

    @Test(
        arguments: [
            ([], .phoneHungUp), ([[0, 0]], .phoneHungUp), ([[]], .phoneFault), ([[0]], .phoneFault),
            ([[1, 2]], .phoneFault), ([[3, 0]], .phoneFault),
        ] as [([Bytes], KeywayError.Code)])
    func badMessagesEndTheSession(padded: [Bytes], code: KeywayError.Code) async throws {
        var (session, _) = try session(hearing: padded)
        #expect(await failure { try session.exchange([2], waiter: Waiter()) }?.code == code)
    }

    @Test func aReplayedMessageIsRefused() async throws {
        var (session, tunnel) = try session(hearing: [[2, 0]])
        tunnel.incoming += tunnel.incoming
        #expect(await failure { try session.exchange([2], waiter: Waiter()) }?.message.contains("decrypted") == true)
    }

    @Test func aHandshakeReplyMustBeAuthentic() async throws {
        let point = try p256Key(Self.key).publicKey
        for reply in [[], point, point + Bytes(zeros: 16), [4] + Bytes(zeros: 80)] {
            let handshake = try NoiseHandshake(
                identity: p256Key(Self.key), ephemeral: p256Key(Self.key), preSharedKey: Self.key)
            let error = await failure {
                try PhoneSession(over: ScriptedTunnel([reply]), handshake: handshake, waiter: Waiter())
            }
            #expect(error?.code == .phoneFault)
        }
    }

    @Test(
        arguments: [
            ("", .phoneFault), ("a0", .phoneFault), ("a1014101", .phoneFault), ("a10141a0000000", .missingCapability),
            ("a20141a00381626463", .missingCapability), ("a10141a0", nil),
        ] as [(String, KeywayError.Code?)])
    func firstMessageIsChecked(message: String, code: KeywayError.Code?) async {
        #expect(await failure { try PhoneInfo(firstMessage: hex(message)) }?.code == code)
    }
}
