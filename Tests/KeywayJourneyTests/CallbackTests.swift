import FoundationEssentials
import KeywayJourney
import TestSupport
import Testing

@Suite struct CallbackTests {
    @Test func aStepGoesBackWithOnlyItsInputsChanged() throws {
        let step = """
            {"authId":"a","x":[1.50,{"b":null}],"callbacks":[{"_id":7,"type":"NameCallback","output":[],\
            "input":[{"value":"VALUE","name":"IDToken1","more":1e3}]},{"type":"OddCallback"}],"stage":"S"}
            """
        let node = try ContinueNode(json: Data(step.utf8), origin: Steps.origin)
        try node.first(NameCallback.self).name = "alice"
        #expect(String(decoding: node.json(), as: UTF8.self) == step.replacing("VALUE", with: "alice"))
    }

    @Test func inputsAreFoundByTheirSuffix() throws {
        let node = try Steps.node(
            Steps.callback("KbaCreate", ["predefinedQuestions": ["Pet?"]], ["answer": "", "question": ""]),
            Steps.callback(
                "ValidatedCreatePassword",
                ["failedPolicies": [#"{ "params": { "minLength": 8 }, "policyRequirement": "MIN_LENGTH" }"#]],
                ["validateOnly": false, "": ""]))
        let (kba, password) = (try node.first(KbaCreateCallback.self), try node.first(ValidatedPasswordCallback.self))
        (kba.selectedQuestion, kba.selectedAnswer) = (kba.predefinedQuestions[0], "Rex")
        (password.password, password.validateOnly) = ("secret", true)
        let values = node.callbacks.flatMap { $0.json["input"]?.array ?? [] }.map { $0["value"] }
        #expect(values == ["Rex", "Pet?", true, "secret"])
        #expect(password.failedPolicies.map(\.description) == [#"MIN_LENGTH {"minLength":8}"#])
    }

    @Test func scalarsAreReadWhateverTheirType() throws {
        let node = try Steps.node(
            Steps.callback("PollingWait", ["waitTime": "8000"]), Steps.callback("TextOutput", ["messageType": 2]),
            Steps.callback("Choice", ["choices": ["a", 2], "defaultChoice": "1"], ["": .null]),
            Steps.callback("NumberAttributeInput", ["required": "true"], ["": .null]),
            Steps.callback("Metadata", ["data": ["stage": "Welcome"]]))
        #expect(try node.first(PollingWaitCallback.self).waitTime == 8000)
        #expect(try node.first(TextOutputCallback.self).messageType == .error)
        let (choice, number) = (try node.first(ChoiceCallback.self), try node.first(NumberAttributeInputCallback.self))
        #expect(choice.choices == ["a", "2"] && choice.selectedIndex == 1)
        #expect(number.required && number.value == nil)
        #expect(node.stage == "Welcome")
    }

    @Test func aSideButtonIsNotPressedUnlessAsked() throws {
        let wait = try Steps.node(Steps.callback("PollingWait"), Steps.recoveryButton)
        #expect(try wait.first(ConfirmationCallback.self).input() == 100)
        #expect(try Steps.node(Steps.recoveryButton).first(ConfirmationCallback.self).selectedIndex == 0)
    }

    @Test func anotherModuleCanAddAType() throws {
        final class ColourCallback: AbstractCallback, @unchecked Sendable {
            func choose() { setInput(output("best") ?? .null, suffix: "colour") }
        }
        CallbackRegistry.shared.register(type: "ColourCallback", callback: ColourCallback.self)
        let node = try Steps.node(Steps.callback("Colour", ["best": "red"], ["colour": ""]))
        try node.first(ColourCallback.self).choose()
        #expect(String(decoding: node.json(), as: UTF8.self).contains(#""IDToken12colour","value":"red""#))
    }

    @Test(arguments: ["[]", #"{"tokenId":"t"}"#, #"{"callbacks":{}}"#, #"{"callbacks":[1]}"#, #"{"callbacks":[{}]}"#])
    func refusesWhatIsNotAStep(text: String) async {
        #expect(await failure { try ContinueNode(json: Data(text.utf8), origin: Steps.origin) }?.code == .invalidInput)
    }

    @Test func aSessionPrintsWithoutItsToken() {
        let session = Session(value: "\"token\"")
        var dumped = "\(session) "
        dump(session, to: &dumped)
        #expect(session.value == "token" && !dumped.contains("token"))
    }

    @Test(arguments: [
        nil, "id.example.com/am", "https://id.example.com/am/XUI/?realm=/alpha", "https://me:pw@example.com",
    ])
    func aMistakeInTheAddressEndsTheJourneyBeforeAnyRequest(address: String?) async {
        let node = await Journey.createJourney { $0.serverUrl = address }.start()
        #expect((node as? FailureNode)?.cause.code == .urlRefused)
    }
}
