import FoundationEssentials
import Keyway

extension Command {
    static let info = Command(
        name: "info", summary: "Show what a key can do", options: Option.keyOptions,
        examples: ["keyway info", "keyway info --device /dev/hidraw3 --json"]
    ) { invocation in
        let (key, info) = try await invocation.keyAccess().withSecurityKey { try await ($0.description, $0.info) }
        var json = key.json
        for (name, value) in info.json.members ?? [] { json[name] = value }
        try invocation.output.result(json, rows: [["key", key.description]] + info.rows)
    }
}

extension KeyInfo {
    /// By the names that CTAP gives to getInfo's members.
    var json: JSONValue {
        func number(_ value: Int?) -> JSONValue? { value.map { JSONValue($0) } }
        return .object([
            "versions": .strings(versions), "extensions": .strings(extensions),
            "aaguid": JSONValue(aaguid.uuidString.lowercased()),
            "options": JSONValue(options.mapValues { JSONValue($0) }),
            "algorithms": JSONValue(algorithms.map { JSONValue($0.rawValue) }),
            "transports": .strings(transports.map(\.rawValue)),
            "pinUvAuthProtocols": JSONValue(pinProtocols.map { JSONValue($0) }),
            "maxMsgSize": JSONValue(maxMessageSize),
            "maxCredentialCountInList": number(maxCredentialCountInList),
            "maxCredentialIdLength": number(maxCredentialIDLength), "minPINLength": JSONValue(minimumPINLength),
            "forcePINChange": JSONValue(requiresPINChange), "firmwareVersion": number(firmwareVersion),
            "remainingDiscoverableCredentials": number(remainingDiscoverableCredentials),
        ])
    }

    var rows: [[String?]] {
        func list(_ items: [String]) -> String? { items.isEmpty ? nil : items.joined(separator: ", ") }
        let settings = options.sorted { $0.key < $1.key }.map { $0.value ? $0.key : "\($0.key) (off)" }
        return [
            ["versions", list(versions)], ["aaguid", aaguid.uuidString.lowercased()],
            ["firmware", firmwareVersion.map(String.init)], ["algorithms", list(algorithms.map(\.description))],
            ["transports", list(transports.map(\.rawValue))], ["extensions", list(extensions)],
            ["options", list(settings)],
            ["PIN", pinState],
            ["room for", remainingDiscoverableCredentials.map { "\($0) more discoverable credentials" }],
        ]
    }

    var pinState: String {
        guard supportsPIN else { return "not supported" }
        return hasPIN ? requiresPINChange ? "set, and must be changed" : "set" : "not set"
    }
}
