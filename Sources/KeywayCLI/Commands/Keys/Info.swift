import FoundationEssentials
import Keyway

extension Command {
    static let info = Command(
        name: "info", summary: "Show what a key can do",
        options: Option.managementOptions(without: .askpass, SecretOption.pin.option), needsExistingKey: true,
        details: "With --json, the members have the names that CTAP gives them in getInfo. encIdentifier and "
            + "encCredStoreState, which differ in every reply, are true if the key has them.",
        examples: ["keyway info", "keyway info --device /dev/hidraw3 --json"]
    ) { invocation in
        let (key, info) = try await invocation.keyToManage().withSecurityKey { try await ($0.description, $0.info) }
        let model = invocation.modelName(of: info)
        var json = key.json
        json["model"] = model?.jsonValue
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
        let levels = certifications.isEmpty ? nil : JSONValue(certifications.mapValues(\.jsonValue))
        return .object([
            "versions": versions, "extensions": extensions, "aaguid": aaguid.uuidString.lowercased(),
            "options": JSONValue(options.mapValues(\.jsonValue)), "algorithms": algorithms.map(\.rawValue),
            "transports": transports.map(\.rawValue), "pinUvAuthProtocols": reply.pinUvAuthProtocols,
            "maxMsgSize": maxMessageSize, "maxCredentialCountInList": maxCredentialCountInList,
            "maxCredentialIdLength": maxCredentialIDLength, "minPINLength": minimumPINLength,
            "forcePINChange": requiresPINChange, "firmwareVersion": firmwareVersion,
            "remainingDiscoverableCredentials": remainingDiscoverableCredentials,
            "maxSerializedLargeBlobArray": reply.maxSerializedLargeBlobArray,
            "maxCredBlobLength": reply.maxCredBlobLength,
            "maxRPIDsForSetMinPINLength": reply.maxRPIDsForSetMinPINLength,
            "preferredPlatformUvAttempts": reply.preferredPlatformUvAttempts,
            "uvModality": reply.uvModality, "certifications": levels,
            "vendorPrototypeConfigCommands": reply.vendorPrototypeConfigCommands,
            "attestationFormats": reply.attestationFormats.isEmpty ? nil : reply.attestationFormats,
            "uvCountSinceLastPinEntry": reply.uvCountSinceLastPinEntry,
            "longTouchForReset": reply.longTouchForReset, "encIdentifier": .flag(reply.encIdentifier != nil),
            "transportsForReset": reply.transportsForReset.isEmpty ? nil : reply.transportsForReset,
            "pinComplexityPolicy": reply.pinComplexityPolicy, "pinComplexityPolicyURL": pinComplexityPolicyURL,
            "maxPINLength": reply.maxPINLength, "encCredStoreState": .flag(reply.encCredStoreState != nil),
            "authenticatorConfigCommands": reply.authenticatorConfigCommands,
        ])
    }
}
