import FoundationEssentials
import KeywayHTTP
import TestSupport
import Testing

@testable import KeywayJourney

/// Responses from the test fixtures of Ping's own SDKs.
@Suite(.enabled(if: TestData.isPresent)) struct SampleStepTests {
    static let names = ((try? TestData.json("ping/expected.json"))?.members ?? []).map(\.name)

    @Test func theSamplesAreThere() { #expect(Self.names.count >= 28) }

    @Test(arguments: names)
    func givesTheExpectedValues(name: String) throws {
        let expected = try #require(TestData.json("ping/expected.json")[name]?.dictionary)
        let body = try TestData.data("ping/\(name)")
        var actual: [String: JSONValue?]
        switch expected["kind"]?.string {
        case "success":
            let node = SuccessNode(input: try JSONValue(parsing: body))
            let token = node.session.value
            actual = ["kind": "success", "tokenId": token.isEmpty ? nil : JSONValue(token)]
            (actual["successUrl"], actual["realm"]) = (text(node.successUrl), text(node.realm))
        case "failure":
            let reply = try Reply(HTTPResponse(status: 401, body: body), realm: "root", secrets: [])
            actual = ["kind": "failure", "code": reply.body["code"], "message": JSONValue(reply.message)]
            actual["errorCode"] = reply.refusal?.code == .journeyExpired ? "110" : JSONValue.null
        default:
            let node = try ContinueNode(json: body, origin: Steps.origin)
            #expect(node.json() == (try JSONValue(parsing: body)).json())
            // The binding module's tests read the rest of its steps.
            if expected["kind"]?.string?.hasPrefix("device-") == true { return }
            #expect(node.callbacks.allSatisfy { type(of: $0) != Callback.self })
            actual = try values(of: node)
        }
        for (field, value) in expected where field != "userIdDecoded" {
            #expect(
                (actual[field] ?? nil) ?? .null == (field == "userVerification" && value.isNull ? "preferred" : value),
                "\(field)")
        }
    }

    private func text(_ value: String?) -> JSONValue { value.map { JSONValue($0) } ?? .null }

    private func values(of node: ContinueNode) throws -> [String: JSONValue?] {
        func inputs(_ callback: Callback) -> [JSONValue] {
            callback.json["input"]?.array?.compactMap { $0["name"] } ?? []
        }
        var found: [String: JSONValue?] = ["kind": "step", "callbackTypes": node.callbacks.map(\.type).jsonValue]
        found["inputNames"] = JSONValue(node.callbacks.flatMap(inputs))
        if let recovery = node.all(TextOutputCallback.self).first?.recoveryCodes {
            (found["kind"], found["codes"]) = ("recovery-codes", recovery.codes.jsonValue)
            found["deviceName"] = text(recovery.deviceName)
        }
        guard let request = node.all(WebAuthnCallback.self).first else { return found }
        func common(_ challenge: Data, _ rpID: String?, _ timeout: Duration?, _ verification: Requirement) throws {
            found["challengeHex"] = JSONValue(challenge.hex)
            found["rpId"] = text(rpID)
            found["timeoutMs"] = timeout.map { JSONValue($0 / .milliseconds(1)) }
            found["userVerification"] = JSONValue(verification.rawValue)
            let clientData = ClientData(.get, challenge: challenge, origin: try Origin(Steps.origin))
            found["clientDataChallenge"] = try JSONValue(parsing: clientData.json)["challenge"]
        }
        found["format"] = request.type == "MetadataCallback" ? "metadata" : "script"
        found["outcomeInput"] = WebAuthnCallback.outcomeField(among: node.callbacks).flatMap { inputs($0).first }
        found["supportsJsonResponse"] = JSONValue(request.supportsJsonResponse)
        if let options = try (request as? WebAuthnAuthenticationCallback)?.options {
            try common(options.challenge, options.relyingPartyID, options.timeout, options.userVerification)
            found["kind"] = "webauthn-authentication"
            found["allowCredentialsHex"] = options.allowCredentials.map(\.id.hex).jsonValue
        }
        if let options = try (request as? WebAuthnRegistrationCallback)?.options {
            try common(options.challenge, options.relyingParty.id, options.timeout, options.userVerification)
            found["kind"] = "webauthn-registration"
            found["excludeCredentialsHex"] = options.excludeCredentials.map(\.id.hex).jsonValue
            found["userId"] = text(String(decoding: options.user.id, as: UTF8.self))
            found["userHandleHex"] = text(options.user.id.hex)
            found["authenticatorAttachment"] = text(options.authenticatorAttachment?.rawValue)
            found["residentKeyRequired"] = JSONValue(options.residentKey == .required)
            (found["userName"], found["displayName"]) = (text(options.user.name), text(options.user.displayName))
            (found["rpName"], found["attestation"]) = (
                text(options.relyingParty.name), text(options.attestation.rawValue)
            )
            found["algorithms"] = JSONValue(options.algorithms.map { JSONValue($0.rawValue) })
        }
        return found
    }
}
