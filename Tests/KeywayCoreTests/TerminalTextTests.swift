import FoundationEssentials
import Testing

@Test(arguments: ["keyway: hint: run this", " \nKeyway: error: x", "\u{200B}key\u{202E}way :\u{301} hint"])
func outsideTextCannotStartALineAsKeywayDoes(text: String) {
    #expect(text.printableLine == "> " + text.printable)
}

@Test(arguments: ["keyway 0.1.0", "keyways: 3", "ask keyway: why", ""])
func otherLinesStayAsTheyAre(text: String) { #expect(text.printableLine == text) }

@Test func printableJSONKeepsTheValueAndTheSignedFormIsUntouched() throws {
    let value: JSONValue = ["a\u{202E}": "é\u{2028}\u{E0041}"]
    #expect(value.description.printableJSON == #"{"a\u202e":"é\u2028\udb40\udc41"}"#)
    #expect(try JSONValue(parsing: Data(value.description.printableJSON.utf8)) == value)
    #expect(value.description == "{\"a\u{202E}\":\"é\u{2028}\u{E0041}\"}")
}
