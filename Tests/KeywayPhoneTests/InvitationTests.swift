import TestSupport
import Testing

@testable import KeywayPhone

@Suite struct InvitationTests {
    @Test(arguments: [
        ("", ""), ("00", "000"), ("ff", "255"), ("0001", "00256"), ("ffffffffffffff", "72057594037927935"),
        ("0100000000000002", "00000000000000001002"),
    ])
    func digitsAreLittleEndianAndPadded(input: String, digits: String) throws {
        #expect(try Invitation.digits(hex(input)) == digits)
    }

    @Test(arguments: 1...14) func digitsOfEveryLengthReadBack(count: Int) {
        for input in [Bytes(zeros: count), Bytes(repeating: 0xFF, count: count)] {
            #expect(bytes(fromDigits: Invitation.digits(input)) == input)
        }
    }

    @Test func eachCodeHasItsOwnKeyAndSecret() throws {
        var seen = Set<CBOR?>()
        for _ in 0..<16 {
            let invitation = try Invitation()
            let code = try fields(ofQRCode: invitation.url(hint: .signIn))
            #expect(
                try code[0]?.bytes.flatMap { PublicKey(.p256, point: $0) }?.point() == invitation.identity.publicKey)
            #expect(seen.insert(code[0]).inserted && seen.insert(code[1]).inserted)
            #expect(code[2] == 2 && code[4] == false && code[5] == "ga" && code[6] == nil)
        }
    }

    @Test func drawingFitsASmallTerminalAndSetsBothColours() throws {
        let lines = try QRCode(Invitation().url(hint: .register)).drawing.split(separator: "\n")
        let (start, end) = ("\u{1B}[38;5;16m\u{1B}[48;5;231m", "\u{1B}[0m")
        #expect(lines.count == 21)
        #expect(lines.allSatisfy { $0.hasPrefix(start + "    ") && $0.hasSuffix("    " + end) })
        #expect(lines.allSatisfy { $0.count == start.count + 41 + end.count })
        #expect(lines[2].hasPrefix(start + "    █▀▀▀▀▀█ "))
    }

    private let key = Bytes(0..<64)

    private func advert(first: UInt8 = 0, domain: UInt16 = 1) throws -> Bytes {
        var plaintext = [first] + Bytes(zeros: 10)
        plaintext += [0xAB, 0xCD, 0xEF] + Bytes(littleEndian: domain)
        let block = try AES.cbc(encrypting: true, plaintext, key: Bytes(key[..<32]))
        return try block + Crypto.hmacSHA256(key: Bytes(key[32...]), block).prefix(4)
    }

    @Test func advertNamesTheTunnelUnlessItIsReplaced() throws {
        let advert = try #require(try Advert(serviceData: advert() + [0xA0], key: key))
        let named = try TunnelAddress(for: advert, tunnelID: [0x0A], replacement: nil)
        #expect(named == TunnelAddress("wss://cable.auth.com/cable/connect/ABCDEF/0A"))
        let replaced = try TunnelAddress(for: advert, tunnelID: [0x0A], replacement: TunnelAddress("ws://[::1]:8/"))
        #expect(replaced == TunnelAddress("ws://[::1]:8/cable/connect/ABCDEF/0A"))
        #expect(replaced.server.absoluteString == "http://[::1]:8")
    }

    @Test func strangersAdvertsArePassedOver() throws {
        var forged = try advert()
        forged[19] ^= 1
        for data in try [
            [], Bytes(advert().prefix(19)), forged, advert(first: 1), advert(domain: 2), advert(domain: 255),
        ] {
            #expect(try Advert(serviceData: data, key: key) == nil)
        }
    }

    /// Nothing connects: a URL is only checked.
    @Test(arguments: [
        "", "localhost", "https://localhost", "ws://tunnel.invalid", "ws://localhost.invalid", "wss://",
        "wss://user@localhost", "wss://localhost/path", "wss://localhost?query", "wss://localhost:99999",
        "wss://localhost\r\nX: y",
    ])
    func unusableTunnelURLIsRefused(url: String) async {
        #expect(await failure { try AuthenticatorSource.phone(tunnelURL: url) }?.code == .urlRefused)
    }

    @Test(arguments: ["ws://localhost:1", "ws://127.0.0.1:1/", "WSS://localhost"])
    func phoneIsOfferedAndNotAttached(url: String) throws {
        #expect(try !AuthenticatorSource.phone(tunnelURL: url).isAttached)
    }
}
