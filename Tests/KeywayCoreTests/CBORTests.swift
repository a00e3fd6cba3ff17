import KeywayCore
import Testing

/// From RFC 8949, appendix A.
private let examples: [(hex: String, value: CBOR)] = [
    ("00", 0), ("17", 23), ("1818", 24), ("1903e8", 1000), ("1a000f4240", 1_000_000),
    ("1b000000e8d4a51000", 1_000_000_000_000), ("20", -1), ("3863", -100), ("3903e7", -1000), ("f4", false),
    ("f5", true), ("f6", .null), ("40", .bytes([])), ("4401020304", .bytes([1, 2, 3, 4])), ("62c3bc", "ü"),
    ("64f0908591", "𐅑"), ("8301820203820405", [1, [2, 3], [4, 5]]), ("a26161016162820203", ["a": 1, "b": [2, 3]]),
]

@Test(arguments: examples)
func cborMatchesTheRFC(hex: String, value: CBOR) throws {
    #expect(value.encoded.hex == hex)
    #expect(CBOR(decoding: try #require(Bytes(hex: hex))) == value)
}

@Test(arguments: ["1bffffffffffffffff", "3bffffffffffffffff", "f93e00", "fb3ff199999999999a", "c11a514b67b0", "f7"])
func whatCTAPDoesNotUseIsKeptAsItCame(hex: String) throws {
    #expect(CBOR(decoding: try #require(Bytes(hex: hex)))?.encoded.hex == hex)
}

@Test func mapsAreWrittenInCTAPsOrder() {
    let map: CBOR = ["aa": 0, "b": 0, -1: 0, 100: 0, 3: 0]
    #expect(map.encoded.hex == "a503001864002000616200626161" + "00")
}

@Test(arguments: [
    "", "18", "4201", "8201", "a101", "0000", "9fff", "5bffffffffffffffff", "9b7fffffffffffffff", "a201000100", "1c",
    "a3020001000200",
    String(repeating: "81", count: 66) + "00", String(repeating: "c1", count: 5000) + "00",
])
func malformedCBORIsRefused(hex: String) throws {
    #expect(CBOR(decoding: try #require(Bytes(hex: hex))) == nil)
}

@Test func textCutInMidCharacterKeepsItsReadablePart() {
    #expect(CBOR(decoding: [0x63, 0x5A, 0x6F, 0xC3]) == "Zo")
}

@Test func aMapIsReadInAnyOrderAndEachMemberIsFound() throws {
    let bytes = try #require(Bytes(hex: "a461620020011864020303"))
    var map = try #require(CBOR(decoding: bytes))
    let keys: [CBOR] = [3, 100, -1, "b", 4, "a", "c"]
    let values: [Int?] = [3, 2, 1, 0, nil, nil, nil]
    #expect(keys.map { map[$0]?.int } == values)
    map[100] = nil
    map[-1] = 9
    map[4] = 4
    #expect(map.encoded.hex == "a4030304042009616200")
}
