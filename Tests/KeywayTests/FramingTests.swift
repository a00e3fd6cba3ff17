import Keyway
import Testing

@Test func aMessageIsCutAsCTAPSays() throws {
    let message = CTAPHID.Message(channel: 0x0102_0304, command: .cbor, payload: Bytes(0..<60))
    let reports = try #require(message.reports())
    #expect(reports.map(\.count) == [64, 64])
    #expect(reports[0].prefix(9).hex == "0102030490003c0001")
    #expect(reports[1].prefix(9).hex == "0102030400393a3b00")
}

@Test func theLongestMessageFitsAndNoMore() {
    #expect(CTAPHID.Message(channel: 1, command: .ping, payload: Bytes(zeros: 7609)).reports()?.count == 129)
    #expect(CTAPHID.Message(channel: 1, command: .ping, payload: Bytes(zeros: 7610)).reports() == nil)
}

/// ISO 7816-4's four cases, short and extended.
@Test(
    arguments: [
        ("00a40400", "", nil), ("00c0000010", "", 16), ("00c0000000", "", 256), ("8010000002aabb", "aabb", nil),
        ("8010000002aabb00", "aabb", 256), ("00030000000000", "", 65536), ("00020300000002aabb0100", "aabb", 256),
    ] as [(String, String, Int?)])
func apdusAreReadInEveryCase(hex: String, data: String, expected: Int?) throws {
    let apdu = try #require(Bytes(hex: hex).flatMap(APDU.init(decoding:)))
    #expect(apdu.data.hex == data)
    #expect(apdu.expectedLength == expected)
}

@Test(arguments: ["00a404", "8010000005aabb", "8010000001aabbcc", "00020300000009aabb"])
func apdusWithWrongLengthsAreRefused(hex: String) throws {
    #expect(APDU(decoding: try #require(Bytes(hex: hex))) == nil)
}
