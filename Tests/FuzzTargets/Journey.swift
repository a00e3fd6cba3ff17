import FoundationEssentials
import KeywayJourney

extension FuzzTarget {
    /// Journey steps, and the scripts in them. An input that is not JSON is the script of a WebAuthn step.
    static let journey = FuzzTarget(
        name: "journey",
        seeds: { steps.map(\.encoded) + scripts.map { Bytes($0.utf8) } },
        check: { input in
            let json = (try? JSONValue(parsing: input)) ?? step(script(String(decoding: input, as: UTF8.self)), outcome)
            return try unlessRefused { try blocking { try await answer(json) } } ?? false
        })
}

/// Whether the step was answered. There is no key, so a ceremony ends in its error outcome.
private func answer(_ step: JSONValue) async throws -> Bool {
    let node = try ContinueNode(json: step.json(), origin: "https://\(Sample.site)", keys: Sample.keys())
    var answerer = StepAnswerer(answers: try Answers(answers), terminal: nil) { _ in }
    let failure = try await answerer.answer(node)
    try require(
        withoutInputs(JSONValue(parsing: node.json())).encoded == withoutInputs(step).encoded,
        "answering changes nothing but inputs")
    return failure == nil || failure?.code == .noKey
}

private func withoutInputs(_ step: JSONValue) -> JSONValue {
    var (step, callbacks) = (step, step["callbacks"]?.array ?? [])
    for index in callbacks.indices { callbacks[index]["input"] = nil }
    step["callbacks"] = JSONValue(callbacks)
    return step
}

private func step(_ callbacks: JSONValue...) -> JSONValue { ["authId": "id", "callbacks": JSONValue(callbacks)] }

private func callback(_ type: String, _ outputs: JSONValue, _ input: JSONValue? = nil) -> JSONValue {
    let named = (outputs.members ?? []).map { member -> JSONValue in
        ["name": JSONValue(member.name), "value": member.value]
    }
    return .object([
        "type": "\(type)Callback", "output": JSONValue(named),
        "input": input.map { [JSONValue.object(["name": "IDToken1", "value": $0])] },
    ])
}

private func script(_ source: String) -> JSONValue {
    callback("TextOutput", ["message": JSONValue(source), "messageType": "4"])
}

private let outcome = callback("HiddenValue", ["value": "false", "id": "webAuthnOutcome"], "webAuthnOutcome")

private let answers: JSONValue = [
    "NameCallback": "alice", "ValidatedCreatePasswordCallback": "secret", "ChoiceCallback": 1, "age": 30,
    "TermsAndConditionsCallback": true, "KbaCreateCallback": ["question": 0, "answer": "blue"],
]

private let registration: JSONValue = [
    "_type": "WebAuthn", "_action": "webauthn_registration", "challenge": "+/9/gA==", "timeout": "60000",
    "userId": "YWxpY2U", "userName": "alice", "relyingPartyId": #"id: "example.com","#, "supportsJsonResponse": true,
    "pubKeyCredParams": #"[ { "type": "public-key", "alg": -7 } ]"#, "attestationPreference": "none",
    "excludeCredentials": "{ id: new Int8Array([1, -2]).buffer }", "authenticatorSelection": "{}",
]

private let signIn: JSONValue = [
    "_type": "WebAuthn", "challenge": "+/9/gA==", "_relyingPartyId": "example.com", "conditional": true,
    "allowCredentials": "allowCredentials: [{ id: new Int8Array([3]).buffer }]", "userVerification": "preferred",
]

private let steps = [
    step(callback("Metadata", ["data": registration]), outcome),
    step(
        callback("Metadata", ["data": signIn]), outcome,
        callback("Confirmation", ["options": ["Use Recovery Code"], "defaultOption": 0], 0)),
    step(
        callback("Name", ["prompt": "User Name"], ""),
        callback("ValidatedCreatePassword", ["failedPolicies": [#"{"policyRequirement":"MIN","params":{"n":8}}"#]], ""),
        callback("Choice", ["prompt": "Pick", "choices": ["a", "b"], "defaultChoice": 0], 0)),
    step(
        callback("NumberAttributeInput", ["name": "age", "required": true], 0),
        callback("TermsAndConditions", ["terms": "Be good"], false),
        callback("KbaCreate", ["predefinedQuestions": ["Colour?"]], ""), callback("PollingWait", ["waitTime": "8000"])),
    step(script(#""<em>key</em><div class=\"text-center\">\n" +"# + "\n" + #""Ab3dEf6hIj\n" +"#)),
]

private let scripts = [
    """
    /* A comment { */ var publicKey = {
        challenge: new Uint8Array([-5, 127]).buffer, rp: { name: 'Example', id: "example.com" }, // The user:
        user: { id: Uint8Array.from("YWxpY2U", function (c) { return c }), name: "a "b"", displayName: "A" },
        pubKeyCredParams: [ { type: "public-key", alg: -7 } ], timeout: 5000,
    };
    navigator.credentials.create({ publicKey: publicKey });
    """,
    """
    var acceptableCredentials = [{ "id": new Int8Array([1, -2]).buffer }];
    var options = { challenge: new Int8Array([1]).buffer, , allowCredentials: acceptableCredentials };
    navigator.credentials.get({ publicKey: options });
    """,
    #"var scriptContext = {"challenge":"+/9/gA==","_allowCredentials":[{"id":[1,-2]}]};"#,
]
