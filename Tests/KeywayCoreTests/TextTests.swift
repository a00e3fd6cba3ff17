import KeywayCore
import Testing

/// From RFC 4648, section 10, and one that needs the two special characters.
@Test(arguments: [("", ""), ("66", "Zg=="), ("666f", "Zm8="), ("666f6f", "Zm9v"), ("fbff", "+/8=")])
func base64IsReadInEveryForm(hex: String, base64: String) throws {
    let bytes = try #require(Bytes(hex: hex))
    let url = base64.replacing("+", with: "-").replacing("/", with: "_").replacing("=", with: "")
    #expect(bytes.base64 == base64)
    #expect(bytes.base64URL == url)
    #expect(Bytes(base64: base64) == bytes)
    #expect(Bytes(base64: url) == bytes)
}

@Test(arguments: ["Z", "Zg=x", "Zm9v!", "user:1@example.com", "Zé"])
func whatIsNotBase64IsRefused(text: String) { #expect(Bytes(base64: text) == nil) }

/// From Unicode's NormalizationTest.txt.
@Test(arguments: [
    ("e\u{301}", "c3a9"), ("\u{212B}", "c385"), ("\u{1100}\u{1161}", "eab080"), ("D\u{307}\u{323}", "e1b88ccc87"),
    ("\u{FB01}", "efac81"),
])
func textIsNormalisedToNFC(text: String, hex: String) { #expect(text.nfcBytes.hex == hex) }

@Test func terminalControlsAreStripped() {
    #expect("a\u{1B}[2Jb\u{9B}c\r\nd\u{202E}e".printable == "a[2Jbc de")
}

@Test(arguments: [("añb", 2, "a"), ("ae\u{301}", 3, "a"), ("e\u{301}\u{301}", 3, "e\u{301}"), ("abc", 3, "abc")])
func textIsCutBetweenCharacters(text: String, limit: Int, cut: String) {
    #expect(text.truncated(toBytes: limit).isIdentical(to: cut))
}

@Test func aSecretDoesNotPrint() {
    var dumped = ""
    dump(Secret("1234".utf8), to: &dumped)
    #expect("\(Secret("1234".utf8))" == "<secret>")
    #expect(!dumped.contains("49"))
}
