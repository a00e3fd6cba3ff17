internal import KeywayStorage

/// What a credential holds that the browser tools' forms have no place for. An export has it in the member `keyway`,
/// which those tools pass over.
struct CredentialExtras {
    /// When a key verifies its user. That decides which of a credential's two prf secrets it uses.
    enum Verification: String {
        case never, onRequest, always

        init(_ settings: Settings, profile: VirtualKey.Profile) {
            self = settings.alwaysUV ? .always : settings.isProtected(profile) ? .onRequest : .never
        }

        var phrase: String {
            switch self {
            case .never: "has no PIN or fingerprint"
            case .onRequest: "has a PIN or a fingerprint, and always-UV off"
            case .always: "has always-UV on"
            }
        }
    }

    /// The secrets of hmac-secret, and when the key that held them verified its user.
    var prf: (secrets: Bytes, verification: Verification)?
    var protection = Credential.Protection.optional
    var credBlob: Bytes?
    var largeBlobKey: Bytes?
    var isThirdPartyPayment = false
    /// Tells a counter at zero from none, which WebDriver's and Playwright's forms do not.
    var hasCounter: Bool

    var json: JSONValue {
        .object([
            "hmacSecret": prf.map { .base64URL($0.secrets) },
            "verification": prf.map { JSONValue($0.verification.rawValue) },
            "credProtect": JSONValue(protection.rawValue), "credBlob": credBlob.map { .base64URL($0) },
            "largeBlobKey": largeBlobKey.map { .base64URL($0) },
            "thirdPartyPayment": isThirdPartyPayment ? true : nil, "hasCounter": JSONValue(hasCounter),
        ])
    }

    /// The extensions without which a key cannot behave as the one that held the credential.
    var neededExtensions: [String] {
        let needs: KeyValuePairs = [
            "hmac-secret": prf != nil, "credProtect": protection != .optional, "credBlob": credBlob != nil,
            "largeBlobKey": largeBlobKey != nil, "thirdPartyPayment": isThirdPartyPayment,
        ]
        return needs.filter(\.value).map(\.key)
    }
}

extension CredentialExtras {
    /// Takes from `credential` whatever a key with this profile uses.
    init(of credential: Credential, in tables: Connection, profile: VirtualKey.Profile, verification: Verification)
        throws
    {
        let hasPRF = profile.extensions.contains("hmac-secret") && !credential.hmacSecrets.isEmpty
        self.init(
            prf: hasPRF ? (credential.hmacSecrets, verification) : nil, protection: credential.protection,
            credBlob: credential.credBlob,
            largeBlobKey: profile.extensions.contains("largeBlobKey") ? credential.largeBlobKey : nil,
            isThirdPartyPayment: try tables.isThirdPartyPayment(credentialID: credential.id, profile: profile) == true,
            hasCounter: credential.signCount != nil)
    }

    init(_ field: JSONField, profile: VirtualKey.Profile) throws {
        self.init(hasCounter: try field.required("hasCounter").bool())
        if let secrets = field["hmacSecret"] {
            let word = try field.required("verification")
            guard let verification = Verification(rawValue: try word.string()) else {
                throw KeywayError(.invalidInput, "\(word.path) is not never, onRequest or always")
            }
            prf = (try secrets.bytes(count: 64...64), verification)
        }
        protection = try Credential.Protection(rawValue: field.required("credProtect").int(in: 1...3)) ?? .required
        credBlob = try field["credBlob"]?.bytes(count: 0...profile.maxCredBlobLength)
        largeBlobKey = try field["largeBlobKey"]?.bytes(count: 32...32)
        isThirdPartyPayment = try field["thirdPartyPayment"]?.bool() ?? false
    }
}
