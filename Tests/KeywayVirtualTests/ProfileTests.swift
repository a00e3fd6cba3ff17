import FoundationEssentials
import KeywayVirtual
import Testing

@Suite struct ProfileTests {
    @Test(arguments: VirtualKey.Profile.builtIn.map(\.name))
    func aBuiltInProfileSurvivesJSON(name: String) throws {
        let profile = try VirtualKey.Profile(named: name)
        let copy = try VirtualKey.Profile(json: profile.json())
        #expect(copy.json() == profile.json())
        // encIdentifier and encCredStoreState differ in every reply.
        let infos = [copy, profile].map { try? Platform($0).send(.getInfo).merging([0x19: .null, 0x1E: .null]) }
        #expect(infos[0] == infos[1] && (infos[0] != nil || name == "u2f"))
    }

    @Test func aProfileChangesOnlyWhatItNames() throws {
        let json = #"{"base": "small", "maxMsgSize": null, "options": {"credMgmt": null, "rk": false}}"#
        let platform = Platform(try .init(json: Data(json.utf8)))
        let info = try platform.send(.getInfo)
        #expect(info[5] == nil && info[7] == 4 && info[4]?["credMgmt"] == nil && info[4]?["authnrCfg"] == true)
        #expect(throws: CTAPStatus.unsupportedOption) { try platform.make(discoverable) }
        #expect(throws: CTAPStatus.invalidCommand) { try platform.send(.credentialManagement, [1: 1]) }
    }

    @Test(arguments: [
        ("[]", "not a JSON object"), (#"{"slots": 1}"#, "slots"), (#"{"base": "big"}"#, "big"),
        (#"{"credentialIdLength": 1024}"#, "between 16 and 1023"), (#"{"algorithms": [-65535]}"#, "algorithms[0]"),
        (#"{"selectionStatus": "0x100"}"#, "selectionStatus"), (#"{"touchTimeoutStatus": 0}"#, "touchTimeoutStatus"),
        (#"{"minPINLength": 9, "maxPINLength": 8}"#, "maxPINLength"),
        (#"{"versions": []}"#, "versions"), (#"{"options": {"rk": []}}"#, "options.rk"),
        (#"{"attestation": "tpm"}"#, "attestation"), (#"{"pinUvAuthProtocols": [3]}"#, "pinUvAuthProtocols[0]"),
    ])
    func aBadProfileIsRefusedByName(json: String, words: String) async {
        let error = await failure { try VirtualKey.Profile(json: Data(json.utf8)) }
        #expect(error?.code == .invalidInput && error?.message.contains(words) == true)
    }

    @Test(arguments: VirtualKey.Profile.builtIn.map(\.name))
    func keywaysClientSignsInWithEveryProfile(name: String) async throws {
        let profile = try VirtualKey.Profile(named: name)
        let key = VirtualKey(profile: profile, pin: name == "always-uv" ? Platform.pin : nil)
        let client = try WebAuthnClient(
            origin: "https://example.com", sources: [.virtual(key)], interaction: ScriptedInteraction(pin: Platform.pin)
        )
        let creation = """
            {"rp": {"name": "Example"}, "user": {"id": "AQ", "name": "alice", "displayName": ""},
             "challenge": "AAAAAAAAAAAAAAAAAAAAAA", "pubKeyCredParams": [{"type": "public-key", "alg": -7}]}
            """
        let id = try #require(
            try await JSONValue(parsing: client.register(.init(json: Data(creation.utf8))).json())["id"])
        let request: JSONValue = [
            "challenge": "AAAAAAAAAAAAAAAAAAAAAA", "allowCredentials": [["type": "public-key", "id": id]],
        ]
        let assertion = try await JSONValue(parsing: client.assert(.init(json: request.json())).json())
        #expect(assertion["id"] == id)
        #expect(assertion["authenticatorAttachment"] == (name == "platform" ? "platform" : "cross-platform"))
    }
}
