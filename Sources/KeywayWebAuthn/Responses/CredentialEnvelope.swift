import FoundationEssentials

/// The members that the JSON of a registration and of an assertion share.
struct CredentialEnvelope {
    let id: Data
    let attachment: AuthenticatorAttachment?
    let extensions: ExtensionResults

    static func read(_ json: Data) throws -> (CredentialEnvelope, response: JSONField) {
        let root = JSONField(try JSONValue(parsing: json))
        let response = try root.required("response").object()
        let id = try (root["rawId"] ?? root.required("id")).bytes()
        guard id.count <= Limit.credentialIDBytes else {
            throw Limit.tooLarge("the credential id", limit: Limit.credentialIDBytes)
        }
        guard try root.value["id"] == root.value["rawId"] || root["id"]?.bytes() ?? id == id else {
            throw KeywayError(.malformedResponse, "id and rawId differ")
        }
        guard try root["type"]?.string() ?? "public-key" == "public-key" else {
            throw KeywayError(.malformedResponse, "the credential's type is not public-key")
        }
        let attachment = root["authenticatorAttachment"]?.value.string.map(AuthenticatorAttachment.init)
        let extensions = ExtensionResults(root["clientExtensionResults"])
        return (CredentialEnvelope(id: id, attachment: attachment, extensions: extensions), response)
    }

    func json(includingSecrets: Bool, response: JSONValue) -> Data {
        JSONValue.object([
            "id": .base64URL(id), "rawId": .base64URL(id), "type": "public-key", "response": response,
            "authenticatorAttachment": attachment?.rawValue,
            "clientExtensionResults": extensions.jsonValue(includingSecrets: includingSecrets),
        ]).json()
    }
}
