import FoundationEssentials
import Keyway

extension Command {
    static let info = Command(
        name: "info", summary: "Show what a key can do", options: Option.keyOptions,
        details: "With --json, the members have the names that CTAP gives them in getInfo. encIdentifier and "
            + "encCredStoreState, which differ in every reply, are true if the key has them.",
        examples: ["keyway info", "keyway info --device /dev/hidraw3 --json"]
    ) { invocation in
        let (key, info) = try await invocation.keyAccess().withSecurityKey { try await ($0.description, $0.info) }
        let model = invocation.modelName(of: info)
        var json = key.json
        json["model"] = model.map { JSONValue($0) }
        for (name, value) in info.json.members ?? [] { json[name] = value }
        try invocation.output.result(json, rows: [["key", key.description], ["model", model]] + info.rows)
    }
}

extension Invocation {
    /// The name of the key's model in the kept metadata. Warns if the model is revoked or compromised.
    func modelName(of info: KeyInfo) -> String? {
        guard let model = KeptMetadata.model(aaguid: info.aaguid) else { return nil }
        if let warning = model.warning { output.warn(warning) }
        return model.name
    }
}

extension KeyInfo {
    /// The members of getInfo, by the names that CTAP gives them.
    var json: JSONValue {
        func number(_ value: Int?) -> JSONValue? { value.map { JSONValue($0) } }
        func numbers(_ values: [Int]?) -> JSONValue? { values.map { JSONValue($0.map { JSONValue($0) }) } }
        func truth(_ value: Bool?) -> JSONValue? { value.map { JSONValue($0) } }
        func texts(_ values: [String]) -> JSONValue? { values.isEmpty ? nil : .strings(values) }
        func presence(_ value: Bytes?) -> JSONValue? { value == nil ? nil : JSONValue(true) }
        let levels = certifications.isEmpty ? nil : JSONValue(certifications.mapValues { JSONValue($0) })
        return .object([
            "versions": .strings(versions), "extensions": .strings(extensions),
            "aaguid": JSONValue(aaguid.uuidString.lowercased()),
            "options": JSONValue(options.mapValues { JSONValue($0) }),
            "algorithms": numbers(algorithms.map(\.rawValue)), "transports": .strings(transports.map(\.rawValue)),
            "pinUvAuthProtocols": numbers(reply.pinUvAuthProtocols), "maxMsgSize": JSONValue(maxMessageSize),
            "maxCredentialCountInList": number(maxCredentialCountInList),
            "maxCredentialIdLength": number(maxCredentialIDLength), "minPINLength": JSONValue(minimumPINLength),
            "forcePINChange": JSONValue(requiresPINChange), "firmwareVersion": number(firmwareVersion),
            "remainingDiscoverableCredentials": number(remainingDiscoverableCredentials),
            "maxSerializedLargeBlobArray": number(reply.maxSerializedLargeBlobArray),
            "maxCredBlobLength": number(reply.maxCredBlobLength),
            "maxRPIDsForSetMinPINLength": number(reply.maxRPIDsForSetMinPINLength),
            "preferredPlatformUvAttempts": number(reply.preferredPlatformUvAttempts),
            "uvModality": number(reply.uvModality),
            "certifications": levels,
            "vendorPrototypeConfigCommands": numbers(reply.vendorPrototypeConfigCommands),
            "attestationFormats": texts(reply.attestationFormats),
            "uvCountSinceLastPinEntry": number(reply.uvCountSinceLastPinEntry),
            "longTouchForReset": truth(reply.longTouchForReset),
            "encIdentifier": presence(reply.encIdentifier),
            "transportsForReset": texts(reply.transportsForReset),
            "pinComplexityPolicy": truth(reply.pinComplexityPolicy),
            "pinComplexityPolicyURL": pinComplexityPolicyURL.map { JSONValue($0) },
            "maxPINLength": number(reply.maxPINLength),
            "encCredStoreState": presence(reply.encCredStoreState),
            "authenticatorConfigCommands": numbers(reply.authenticatorConfigCommands),
        ])
    }
}
