internal import KeywayStorage

/// What a credential holds that the browser tools' forms have no place for. An export has it in the member `keyway`,
/// which those tools pass over.
struct CredentialExtras {
    /// The two secrets of hmac-secret: for requests without user verification, and then for those with it.
    var hmacSecrets: Bytes?
    var protection = Credential.Protection.optional
    var credBlob: Bytes?
    var largeBlobKey: Bytes?
    var isThirdPartyPayment = false
    /// Tells a counter at zero from none, which WebDriver's and Playwright's forms do not.
    var hasCounter: Bool

    var json: JSONValue {
        .object([
            "hmacSecret": hmacSecrets.map { .base64URL($0) }, "credProtect": protection.rawValue,
            "credBlob": credBlob.map { .base64URL($0) }, "largeBlobKey": largeBlobKey.map { .base64URL($0) },
            "thirdPartyPayment": .flag(isThirdPartyPayment), "hasCounter": hasCounter,
        ])
    }

    /// The extensions without which a key cannot behave as the one that held the credential.
    var neededExtensions: [String] {
        let needs: KeyValuePairs = [
            "hmac-secret": hmacSecrets != nil, "credProtect": protection != .optional, "credBlob": credBlob != nil,
            "largeBlobKey": largeBlobKey != nil, "thirdPartyPayment": isThirdPartyPayment,
        ]
        return needs.filter(\.value).map(\.key)
    }
}

extension CredentialExtras {
    /// Takes from `credential` whatever a key with this profile uses.
    init(of credential: Credential, in tables: Connection, profile: VirtualKey.Profile) throws {
        let hasPRF = profile.extensions.contains("hmac-secret") && !credential.hmacSecrets.isEmpty
        self.init(
            hmacSecrets: hasPRF ? credential.hmacSecrets : nil, protection: credential.protection,
            credBlob: credential.credBlob,
            largeBlobKey: profile.extensions.contains("largeBlobKey") ? credential.largeBlobKey : nil,
            isThirdPartyPayment: try tables.isThirdPartyPayment(credentialID: credential.id, profile: profile) == true,
            hasCounter: credential.signCount != nil)
    }

    init(_ field: JSONField, profile: VirtualKey.Profile) throws {
        self.init(hasCounter: try field.required("hasCounter").bool())
        hmacSecrets = try field["hmacSecret"]?.bytes(count: 64...64)
        protection = try Credential.Protection(rawValue: field.required("credProtect").int(in: 1...3)) ?? .required
        credBlob = try field["credBlob"]?.bytes(count: 0...profile.maxCredBlobLength)
        largeBlobKey = try field["largeBlobKey"]?.bytes(count: 32...32)
        isThirdPartyPayment = try field["thirdPartyPayment"]?.bool() ?? false
    }
}
