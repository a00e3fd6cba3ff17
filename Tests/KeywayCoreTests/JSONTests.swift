import FoundationEssentials
import KeywayCore
import Testing

private func parse(_ text: String) throws -> JSONValue { try JSONValue(parsing: Data(text.utf8)) }

@Test func aDocumentGoesBackAsItCame() throws {
    let text = #"{"z":1.50,"a":[1E+2,-0,12345678901234567890123],"_id":null,"é":"\"\\\u000a"}"#
    #expect(try parse(text).description == text)
}

@Test(arguments: [
    (#""\u00e9\ud83d\udd11\/\n""#, "é🔑/\n"), (#""a\ud83d b""#, "a\u{FFFD} b"), (#""\u0000""#, "\0"),
])
func escapesAreReadAsABrowserReadsThem(json: String, text: String) throws {
    #expect(try parse(json).string == text)
}

@Test func theLastOfTwoMembersWins() throws { #expect(try parse(#"{"a":1,"a":2}"#)["a"] == 2) }

@Test(arguments: [
    ("", "is empty"), ("{", "ends early"), ("[1,]", "line 1, column 4"), ("{\n 'a': 1}", "line 2, column 2"),
    ("01", "expected the end"), ("1.", "a digit"), (#""\x""#, "an escape"), (#""\u12""#, "an escape"),
    ("\"a\nb\"", "closing quote"), ("nul", "a value"), ("<html>", "web page"),
    (String(repeating: "[", count: 65), "limit of 64"), (String(repeating: " ", count: 1 << 20) + "1", "1 MiB"),
])
func badJSONIsNamed(text: String, complaint: String) async {
    #expect(await failure { try parse(text) }?.description.contains(complaint) == true)
}

@Test func nestingUpToTheLimitIsRead() throws {
    #expect(try parse(String(repeating: "[", count: 64) + String(repeating: "]", count: 64)).array?.count == 1)
}

@Test func aByteOrderMarkIsPassedOver() throws {
    #expect(try JSONValue(parsing: #require(Bytes(hex: "efbbbf5b22c3a9225d0d0a"))) == ["é"])
}

@Test func numbersThatDoNotFitAreNotIntegers() throws {
    #expect(try parse("[1e999,9223372036854775808,1.5,2.0]").array?.map(\.int) == [nil, nil, nil, 2])
}
