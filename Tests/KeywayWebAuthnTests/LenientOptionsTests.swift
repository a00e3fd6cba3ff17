import FoundationEssentials
import KeywayWebAuthn
import Testing

private func creation(_ members: String) throws -> CreationOptions {
    try CreationOptions(
        json: #"{"challenge":"AQ","rp":{"name":"E"},"user":{"id":"AQ","name":"a"},"pubKeyCredParams":[],\#(members)}"#)
}

// Chromium's parseCreationOptionsFromJSON takes each loose form here.
@Test(arguments: [
    (#""authenticatorSelection":[]"#, #""authenticatorSelection":{}"#),
    (#""authenticatorSelection":{"requireResidentKey":""}"#, #""authenticatorSelection":{}"#),
    (
        #""authenticatorSelection":{"requireResidentKey":"yes"}"#,
        #""authenticatorSelection":{"residentKey":"required"}"#
    ),
    (#""extensions":[]"#, #""extensions":{}"#), (#""extensions":{"appidExclude":""}"#, #""extensions":{}"#),
    (#""extensions":{"prf":[],"credProps":{}}"#, #""extensions":{"prf":{},"credProps":true}"#),
    (#""timeout":"""#, #""timeout":0"#), (#""timeout":[]"#, #""timeout":0"#),
    (#""user":{"id":1234,"name":"a"}"#, #""user":{"id":"1234","name":"a"}"#),
    (#""rp":{"name":5}"#, #""rp":{"name":"5"}"#),
    (#""user":{"id":"AQ","name":["a"],"displayName":[]}"#, #""user":{"id":"AQ","name":"a"}"#),
    (#""user":{"id":"AQ","name":null}"#, #""user":{"id":"AQ","name":""}"#),
    (
        #""pubKeyCredParams":[{"alg":"RS256"},{"alg":null},{"type":1},{"alg":" -7 "}]"#,
        #""pubKeyCredParams":[{"alg":-7}]"#
    ),
])
func formsThatChromiumTakesAreRead(loose: String, plain: String) throws {
    #expect(try creation(loose) == creation(plain))
}

@Test func anEmptyTableOfPRFInputsMayBeAList() throws {
    let options = try RequestOptions(json: #"{"challenge":"AQ","extensions":{"prf":{"evalByCredential":[]}}}"#)
    #expect(options.extensions == RequestOptions.Extensions())
}

@Test(arguments: ["origins.json", "a/google.com/origins.json"])
func googlesLegacyAppIDsServeGoogleAlone(file: String) async throws {
    let appID = "https://www.gstatic.com/securitykey/" + file
    try Origin("https://accounts.google.com").check(appID: appID)
    try Origin("https://google.com").check(appID: appID)
    for other in ["https://notgoogle.com", "https://google.com.example.org"] {
        #expect(await failure { try Origin(other).check(appID: appID) }?.code == .originRefused)
    }
    #expect(await failure { try Origin("https://google.com").check(appID: appID + "x") }?.code == .originRefused)
}

@Test func optionsNestedPastTheLimitInStringsAreNotFound() async {
    var document: JSONValue = ["challenge": "AQ"]
    for _ in 0..<3 { document = JSONValue((0..<30).reduce(document) { inner, _ in [inner] }.description) }
    #expect(await failure { try RequestOptions(document) }?.code == .invalidInput)
}

@Test func prfValuesAreNeitherPrintedNorDumped() {
    var text = ""
    let values = PRFValues(first: Data([171]), second: Data([205]))
    dump(values, to: &text)
    debugPrint(values, [values], to: &text)
    #expect(!text.contains("171") && !text.contains("205"))
}

@Test func attestationFormatsSurviveTheOptionsOwnJSON() throws {
    let options = try creation(#""attestationFormats":["tpm","packed"]"#)
    #expect(try CreationOptions(json: options.json()).attestationFormats == ["tpm", "packed"])
}
