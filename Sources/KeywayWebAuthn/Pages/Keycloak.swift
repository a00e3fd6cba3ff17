/// Builds standard options from the flat values in Keycloak's pages, as its own script does.
struct Keycloak {
    static let names: Set = [
        "challenge", "rpId", "createTimeout", "userVerification", "isUserIdentified", "userid", "username",
        "rpEntityName", "signatureAlgorithms", "attestationConveyancePreference", "authenticatorAttachment",
        "userVerificationRequirement", "requireResidentKey", "residentKey", "excludeCredentialIds",
    ]

    private let allowList: JSONValue
    /// The bytes that the allow list adds to each set of options.
    let allowListSize: Int

    init(inputs: [Page.Input]) {
        allowList = Self.descriptors(inputs.filter { $0.name == "authn_use_chk" }.compactMap(\.value))
        allowListSize = allowList.encoded.count
    }

    /// Nil unless `values` are Keycloak's, for either ceremony.
    func options(from values: JSONValue) -> JSONValue? {
        func value(_ name: String) -> JSONValue? {
            values[name].flatMap { $0 == "not specified" || $0 == "" ? nil : $0 }
        }
        func list(_ name: String) -> [String] {
            JSONField(value(name) ?? []).text.split(separator: ",").map { String($0).trimmed }
        }
        let timeout = value("createTimeout").flatMap { JSONField($0).number }.map { $0 * 1000 }
        if let isIdentified = values["isUserIdentified"]?.lenientBool {
            return .object([
                "challenge": value("challenge"), "rpId": value("rpId"), "timeout": timeout,
                "allowCredentials": isIdentified ? allowList : [], "userVerification": value("userVerification"),
            ])
        }
        guard let id = values["userid"], let name = values["username"], values["rpEntityName"] != nil else {
            return nil
        }
        let algorithms = list("signatureAlgorithms")
        return .object([
            "challenge": value("challenge"), "timeout": timeout,
            "rp": .object(["id": value("rpId"), "name": value("rpEntityName")]),
            "user": .object(["id": id, "name": name, "displayName": name]),
            "pubKeyCredParams": (algorithms.isEmpty ? ["-7"] : algorithms).map { JSONValue.object(["alg": $0]) },
            "attestation": value("attestationConveyancePreference"),
            "excludeCredentials": Self.descriptors(list("excludeCredentialIds")),
            "authenticatorSelection": .object([
                "authenticatorAttachment": value("authenticatorAttachment"), "residentKey": value("residentKey"),
                "requireResidentKey": value("requireResidentKey") == "Yes",
                "userVerification": value("userVerificationRequirement"),
            ]),
        ])
    }

    private static func descriptors(_ ids: [String]) -> JSONValue { JSONValue(ids.map { .object(["id": $0]) }) }
}
