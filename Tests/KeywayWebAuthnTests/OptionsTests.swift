import FoundationEssentials
import KeywayWebAuthn
import Testing

private func creation(_ extra: String = "", userID: String = #""AQ""#) -> String {
    #"{"challenge":"AQ","rp":{"name":"E"},"user":{"id":\#(userID),"name":"a"},"pubKeyCredParams":[]\#(extra)}"#
}

@Test(arguments: [
    #""-_8""#, #""+/8=""#, #""-_8=""#, #""+/8=\n""#, #""=?BINARY?B?+/8=?=""#, "[251,255]", "[-5,-1]",
    #"{"type":"Buffer","data":[251,255]}"#, #"{"1":255,"0":251}"#,
])
func bytesAreReadInEveryFormAndWrittenInOne(form: String) throws {
    let options = try RequestOptions(json: #"{"challenge":\#(form)}"#)
    #expect(options.challenge == Data([251, 255]))
    #expect(try JSONValue(parsing: options.json())["challenge"] == "-_8")
}

@Test func typedArrayKeysAreOrderedAsNumbers() throws {
    let members = (0..<12).map { "\"\($0)\":\($0)" }.sorted().joined(separator: ",")
    #expect(try RequestOptions(json: #"{"challenge":{\#(members)}}"#).challenge == Data(0..<12))
}

@Test(arguments: ["publicKey", "publicKeyCredentialRequestOptions", "options"])
func knownWrappersAreRemoved(wrapper: String) throws {
    let options = try RequestOptions(json: #"{"\#(wrapper)":{"challenge":"AQ","rpId":"example.com"},"status":"ok"}"#)
    #expect(options.relyingPartyID == "example.com")
}

@Test func whatIsUnknownIsIgnored() throws {
    let options = try CreationOptions(
        json: creation(
            """
            ,"future":1,"hints":["x",3],"extensions":{"uvm":true,"credentialProtectionPolicy":"new"},"timeout":null,
            "authenticatorSelection":{"residentKey":"new","requireResidentKey":true,"userVerification":"new"},
            "excludeCredentials":[{"type":"new","id":7},{"type":"public-key","id":"Ag","transports":["warp"]}]
            """))
    #expect(options.residentKey == .required)
    #expect(options.userVerification == .preferred)
    #expect(options.extensions == CreationOptions.Extensions())
    #expect(options.excludeCredentials.map(\.id) == [Data([2])])
}

@Test(arguments: [
    (#"{"publicKey":{"challenge":"AQ","rp":{},"user":{"name":"a"}}}"#, "publicKey.user.id is missing", "TypeError"),
    (#"{"challenge":"AQ","rpId":"example.com"}"#, "these are request options", "TypeError"),
    ("[]", "not a JSON object", "TypeError"), (creation(userID: #""""#), "1 to 64", "TypeError"),
    (creation(userID: #""a:b""#), "user.id is neither base64", "EncodingError"),
    (creation(userID: "{}"), "user.id is neither base64", "EncodingError"),
    (creation(userID: "[256]"), "user.id is neither base64", "EncodingError"),
    (creation(#","pubKeyCredParams":[{"type":"x","alg":1}]"#), "no entry of type", "NotSupportedError"),
    (creation(#","extensions":{"largeBlob":{"read":true}}"#), "is for signing in", "NotSupportedError"),
    (creation(#","extensions":{"prf":{"evalByCredential":{}}}"#), "is for signing in", "NotSupportedError"),
])
func badCreationOptionsAreNamed(json: String, complaint: String, exception: String) async {
    let error = await failure { try CreationOptions(json: json) }
    #expect(error?.message.contains(complaint) == true)
    #expect(error?.exceptionName == exception)
}

private let oneID = #""allowCredentials":[{"type":"public-key","id":"AQ"}]"#

@Test(arguments: [
    (#""pubKeyCredParams":[]"#, "TypeError"), (#""allowCredentials":[{"type":"x","id":"AQ"}]"#, "NotAllowedError"),
    (#""extensions":{"prf":{"evalByCredential":{"AQ":{"first":"AQ"}}}}"#, "NotSupportedError"),
    (oneID + #","extensions":{"prf":{"evalByCredential":{"Ag":{"first":"AQ"}}}}"#, "SyntaxError"),
    (#""extensions":{"largeBlob":{"write":"AQ"}}"#, "NotSupportedError"),
    (oneID + #","extensions":{"largeBlob":{"write":"AQ","read":true}}"#, "NotSupportedError"),
])
func badRequestOptionsGetABrowsersException(members: String, exception: String) async {
    #expect(await failure { try RequestOptions(json: #"{"challenge":"AQ",\#(members)}"#) }?.exceptionName == exception)
}

@Test(arguments: [(1024, 1023, true), (1025, 16, false), (1, 1024, false)])
func credentialListsHaveLimits(count: Int, length: Int, fits: Bool) async {
    let list = Array(repeating: CredentialDescriptor(id: Data(count: length)), count: count)
    let error = await failure { try RequestOptions(challenge: Data([1]), allowCredentials: list).validate() }
    #expect(error?.code == (fits ? nil : .limitExceeded))
}

@Test func optionsSurviveTheirOwnJSON() throws {
    let inputs = """
        {"appidExclude":"https://a.example","credProps":true,"credentialProtectionPolicy":"userVerificationRequired",\
        "enforceCredentialProtectionPolicy":true,"prf":{"eval":{"first":"AQ"}},"largeBlob":{"support":"required"},\
        "credBlob":"Ag","minPinLength":true}
        """
    let created = try CreationOptions(json: creation(#","timeout":1500,"extensions":\#(inputs)"#))
    #expect(try JSONValue(parsing: created.json())["extensions"]?.description == inputs)
    #expect(try CreationOptions(json: created.json()) == created)

    let requested = try RequestOptions(
        json: #"{"challenge":"AQ",\#(oneID),"extensions":{"prf":{"evalByCredential":{"AQ":{"first":"Aw"}}}}}"#)
    #expect(try RequestOptions(json: requested.json()) == requested)
}

@Test(.enabled(if: TestData.isPresent))
func prfInputsAreHashedAsTheW3CVectorsSay() throws {
    let cases = try #require(TestData.json("w3c-vectors/vectors.json")["prf"]?["cases"]?.array)
    #expect(cases.count == 3)
    for vector in cases {
        let first = try #require(vector["prfEvalFirst"]?.hexBytes)
        let salts = try PRFValues(first: first.data, second: vector["prfEvalSecond"]?.hexBytes?.data).salts()
        #expect(salts == [vector["salt1"], vector["salt2"]].compactMap { $0?.hexBytes })
    }
}
