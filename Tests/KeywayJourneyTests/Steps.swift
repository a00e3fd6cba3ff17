import FoundationEssentials
import KeywayJourney
import KeywayVirtual
import TestSupport
import Testing

/// Steps as AM writes them.
enum Steps {
    static let origin = "https://id.example.com"
    static let outcome = callback("HiddenValue", ["value": "false", "id": "webAuthnOutcome"], ["": "webAuthnOutcome"])
    static let recoveryButton = callback(
        "Confirmation", ["options": ["Use Recovery Code"], "defaultOption": 0], ["": 0])

    static func callback(
        _ type: String, _ outputs: KeyValuePairs<String, JSONValue> = [:],
        _ inputs: KeyValuePairs<String, JSONValue> = [:]
    ) -> JSONValue {
        .object([
            "type": "\(type)Callback", "output": JSONValue(outputs.map { ["name": JSONValue($0), "value": $1] }),
            "input": inputs.isEmpty ? nil : JSONValue(inputs.map { ["name": "IDToken12\($0)", "value": $1] }),
        ])
    }

    static func script(_ source: String) -> JSONValue {
        callback("TextOutput", ["message": JSONValue(source), "messageType": "4"])
    }

    static func node(_ callbacks: JSONValue..., keys: KeyAccess = .only()) throws -> ContinueNode {
        let step: JSONValue = ["authId": "id", "callbacks": JSONValue(callbacks)]
        return try ContinueNode(json: step.json(), origin: origin, keys: keys)
    }

    /// The challenge is FB FF 7F 80.
    static func webAuthn(_ members: JSONValue, keys: KeyAccess = .only()) throws -> ContinueNode {
        var data: JSONValue = ["_type": "WebAuthn", "challenge": "+/9/gA==", "timeout": "60000"]
        for (name, value) in members.members ?? [] { data[name] = value }
        return try node(callback("Metadata", ["data": data]), outcome, keys: keys)
    }

    static func registration(of user: String, displayName: String? = nil, keys: KeyAccess) throws -> ContinueNode {
        try webAuthn(
            [
                "userId": .base64URL(user.utf8), "userName": JSONValue(user),
                "displayName": JSONValue(displayName ?? user),
                "pubKeyCredParams": #"[ { "type": "public-key", "alg": -7 } ]"#,
                "authenticatorSelection": #"{"requireResidentKey":true}"#,
            ], keys: keys)
    }
}

extension KeyAccess {
    static func only(_ sources: AuthenticatorSource...) -> KeyAccess {
        KeyAccess(sources: sources, interaction: ScriptedInteraction(pin: "1234"))
    }
}

extension ContinueNode {
    func first<Kind>(_: Kind.Type = Kind.self) throws -> Kind {
        try #require(callbacks.lazy.compactMap { $0 as? Kind }.first)
    }

    var outcome: String { get throws { try first(HiddenValueCallback.self).value } }
}
