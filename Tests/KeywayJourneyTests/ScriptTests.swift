import FoundationEssentials
import KeywayJourney
import TestSupport
import Testing

@Suite struct ScriptTests {
    static func creation(name: String) -> String {
        """
        /* Copyright { and so on } */
        if (!window.PublicKeyCredential) { give("unsupported"); }
        var publicKey = {
            challenge: new Uint8Array([-5, -1, 127, -128]).buffer,
            rp: { name: "Acme, Inc.", id: "example.com" },
            // The user's details:
            user: {
                id: Uint8Array.from("YWxpY2U", function (c) { return c.charCodeAt(0) }),
                name: "\(name)",
                displayName: "\(name)"
            },
            pubKeyCredParams: [ { type: "public-key", alg: -257 }, { type: "public-key", alg: -7 } ],
            timeout: 5000,
            excludeCredentials: [{ "type": "public-key", "id": new Int8Array([1, -2]).buffer },{
                type: "public-key",
                id: new Int8Array([3]).buffer
            }],
            authenticatorSelection: {"userVerification":"required"}
        };
        navigator.credentials.create({ publicKey: publicKey }).then(function (r) { new Int8Array(r.id); });
        """
    }

    @Test(arguments: [
        "alice@example.com", #"Bob "the builder", Jr."#, #"CORP\tom"#, "O'Neil // x", "Zoë 山田", "",
        "timeout: 1, new Int8Array([9]) }", "var scriptContext = {}",
    ])
    func readsACreationScriptWhateverNameWasPastedIn(name: String) throws {
        let node = try Steps.node(Steps.script(Self.creation(name: name)), Steps.script("spin();"), Steps.outcome)
        let options = try node.first(WebAuthnRegistrationCallback.self).options
        #expect(options.user == Account(id: Data("YWxpY2U".utf8), name: name, displayName: name))
        #expect(options.relyingParty == RelyingParty(id: "example.com", name: "Acme, Inc."))
        #expect(options.challenge.hex == "fbff7f80" && options.timeout == .seconds(5))
        #expect(options.excludeCredentials.map(\.id.hex) == ["01fe", "03"])
        #expect(options.algorithms == [.rs256, .es256] && options.userVerification == .required)
    }

    @Test(arguments: [
        "var acceptableCredentials = [\n LIST \n];\nvar options = {\n challenge: BYTES,\n allowCredentials: acceptableCredentials\n};",
        "var acceptableCredentials = [LIST];\nvar request = { challenge: BYTES };",
        "var options = {\n rpId: \"\",\n challenge: BYTES,\n ,\n allowCredentials: [LIST],\n extensions: {}\n};",
        #"var scriptContext = {"challenge":"+/9/gA==","_allowCredentials":[{"id":[1,-2]},{"id":[3]}]};"#,
    ])
    func readsEachFormOfRequestScript(template: String) throws {
        let list = "{ id: new Int8Array([1, -2]).buffer },{ \"id\": new Int8Array([3]).buffer }"
        let source = template.replacing("LIST", with: list).replacing(
            "BYTES", with: "new Int8Array([-5,-1,127,-128]).buffer")
        let node = try Steps.node(Steps.script(source + "\nnavigator.credentials.get(o);"), Steps.outcome)
        let options = try node.first(WebAuthnAuthenticationCallback.self).options
        #expect(options.challenge.hex == "fbff7f80" && options.relyingPartyID == nil)
        #expect(options.allowCredentials.map(\.id.hex) == ["01fe", "03"])
    }

    @Test(arguments: [
        "{ challenge: new Int8Array([1, 256]) }", "{ challenge: make() }",
        "{ challenge: [1], allowCredentials: unknown }",
        "{ challenge: " + String(repeating: "[", count: 10_000),
        "{ challenge: " + String(repeating: "f(", count: 10_000), "",
    ])
    func refusesAScriptThatItCannotRead(source: String) throws {
        let node = try Steps.node(Steps.script("navigator.credentials.get(o); o = " + source), Steps.outcome)
        let callback = try node.first(WebAuthnAuthenticationCallback.self)
        #expect(throws: KeywayError.self) { try callback.options }
    }

    @Test func aScriptCutShortIsRefusedAtEveryLength() throws {
        let whole = Self.creation(name: "alice")
        let end = try #require(whole.firstRange(of: "};\nnavigator")).lowerBound
        for cut in whole[..<end].indices {
            let node = try Steps.node(Steps.script("navigator.credentials.create();\n" + whole[..<cut]), Steps.outcome)
            let callback = try node.first(WebAuthnRegistrationCallback.self)
            #expect(throws: KeywayError.self) { try callback.options }
        }
    }

    @Test func aScriptWithoutTheOutcomeFieldIsNotWebAuthn() throws {
        let other = Steps.callback("HiddenValue", ["id": "other"], ["": "other"])
        #expect(try Steps.node(Steps.script(Self.creation(name: "a")), other).callbacks.first is TextOutputCallback)
    }

    @Test func findsRecoveryCodesInAnyLanguage() throws {
        let source = #"""
            x = "<h3>Ihre Codes</h3>\n" +
                "<div class=\"text-center\">\n" +
                "Ab3dE6gH9k\n" +
                "</div>\n" +
                "<div class=\"text-center\">\n" +
                "0000000000\n" +
                "<div class=\"text-center\">\n" +
                "Gut aufheben: <em>Mein Key</em>\n";
            """#
        let found = try Steps.node(Steps.script(source)).first(TextOutputCallback.self).recoveryCodes
        #expect(found?.codes == ["Ab3dE6gH9k", "0000000000"] && found?.deviceName == "Mein Key")
        let oneLine = source.replacing("\n", with: " ")
        #expect(try Steps.node(Steps.script(oneLine)).first(TextOutputCallback.self).recoveryCodes == found)
        #expect(try Steps.node(Steps.script("spin();")).first(TextOutputCallback.self).recoveryCodes == nil)
    }
}
