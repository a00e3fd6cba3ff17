import KeywayVirtual
import Testing

@testable import Keyway

/// Plays `replies` in turn, and gives the result with the commands that were sent.
private func talk<Value>(_ replies: String..., to body: (CardProtocol) throws -> Value) throws -> (
    Value, sent: [String]
) {
    var (sent, rest) = ([String](), replies[...])
    let value = try body(
        CardProtocol { command in
            sent.append(command.hex)
            return Bytes(hex: rest.popFirst() ?? "") ?? []
        })
    return (value, sent)
}

private func ctap2(_ request: Bytes = [4]) -> (CardProtocol) throws -> Bytes {
    { try $0.ctap2(request, waiter: Waiter()) { _ in } }
}

@Test func longMessagesTravelInShortAPDUsWithLeOnTheLastAlone() throws {
    let (reply, sent) = try talk(
        "9000", "9000", "00aa6100", "bb6101", "cc9000", to: ctap2(Bytes(repeating: 1, count: 500)))
    #expect(reply.hex == "00aabbcc")
    let piece = "90108000f0" + String(repeating: "01", count: 240)
    #expect(
        sent == [piece, piece, "8010800014" + String(repeating: "01", count: 20) + "00", "80c0000000", "80c0000001"])
}

@Test func cardsOwnHabitsAreFollowed() throws {
    #expect(try talk("6101", "6e00", "009000", to: ctap2()).sent.suffix(2) == ["80c0000001", "00c0000001"])
    #expect(try talk("6c01", "009000", to: ctap2()).sent.last == "80108000010401")
    #expect(try talk("6a86", "009000", to: ctap2()).sent.last == "80100000010400")
    #expect(try talk("029100", "009000", to: ctap2()).sent.last == "8011000000")
}

@Test func aCardIsAKeyOnlyIfTheAppletCanBeSelected() throws {
    let (capabilities, sent) = try talk("6106", "5532465f56329000") { try $0.selectApplet() }
    #expect(sent.first == "00a4040008a0000006472f000100")
    #expect(capabilities == .cbor)
    #expect(try talk("6a82") { try $0.selectApplet() }.0 == nil)
}

@Test(arguments: ["6d00", "6700", "6a81", "6f00"])
func anyRefusalOfGetInfoMeansU2F(status: String) {
    #expect(throws: CTAPStatus.invalidCommand) { try talk(status, to: ctap2()) }
}

@Test(arguments: [nil, rightPIN])
func aSpentTapIsRenewedAndNotTakenForAWrongPIN(pin: String?) async throws {
    let (key, user) = (VirtualKey(pin: pin), User(pins: rightPIN))
    let card = SecurityKey(AuthenticatorDescription(device: "nfc:reader", name: "reader", transport: .nfc)) {
        try key.connect(waiter: $0)
    }
    key.inject(.error(0x34).on("makeCredential"))
    _ = try await client(AuthenticatorSource(scan: { [card] }), user: user).register(creation(verification: .preferred))
    #expect(key.requests("makeCredential").count == 2)
    #expect(!user.kinds.contains(.wrongPIN))
}

@Test func aBrokenCardIsAClearError() async {
    #expect(await failure { try talk("90", to: ctap2()) }?.code == .keyFault)
    #expect(await failure { try talk("6f00", to: ctap2([1])) }?.message.contains("6f00") == true)
    #expect(
        await failure { try CardProtocol { _ in [1, 0x61, 0] }.ctap2([4], waiter: Waiter()) { _ in } }?.code
            == .keyFault)
}

@Test(arguments: [
    ("Yubico YubiKey OTP+FIDO+CCID 00 00", 9, true), ("Nitrokey Nitrokey 3 [CCID/ICCD Interface] 00 00", 9, true),
    ("Some Reader 00 00", 7, true), ("ACS ACR122U PICC Interface 00 00", 9, false),
])
func aUSBKeysOwnReaderIsLeftAlone(reader: String, usbDevice: Int, isSkipped: Bool) {
    let plugged = HIDNode(path: "/dev/hidraw0", name: "Nitrokey Nitrokey 3", address: USBAddress(bus: 1, device: 7))
    #expect(CardScanner.isPartOfUSBKey(reader, [plugged]) { USBAddress(bus: 1, device: usbDevice) } == isSkipped)
}

/// The codes are those of pcsclite.h.
@Test(arguments: [(0x8010_001D, "not running"), (0x8010_006A, "refuses this user"), (0x8010_000B, "another program")])
func whatIsWrongWithPCSCIsToldApart(code: Int, complaint: String) {
    #expect(PCSCStatus(code: code).error().message.contains(complaint))
}
