import FoundationEssentials

/// `clientExtensionResults`. Nil means that the extension was not asked for, or gave nothing.
public struct ExtensionResults: Sendable, Equatable {
    /// `appid`: whether the assertion is signed for the AppID, in place of the rp id.
    public package(set) var usedAppID: Bool?
    /// `appidExclude`: the exclude list was checked under the AppID too.
    public package(set) var checkedAppIDExclude: Bool?
    /// `credProps.rk`: whether the new credential is discoverable.
    public package(set) var isDiscoverable: Bool?
    /// `prf.enabled`: whether the new credential can give prf results.
    public package(set) var isPRFEnabled: Bool?
    /// `prf.results`. They are secrets, so a response's JSON leaves them out unless it is told otherwise.
    public package(set) var prf: PRFValues?
    /// `largeBlob.supported`: whether a large blob can be stored with the new credential.
    public package(set) var supportsLargeBlob: Bool?
    /// `largeBlob.blob`: the large blob that was read. It is a secret, as ``prf`` is.
    public package(set) var largeBlob: Data?
    /// `largeBlob.written`: whether the large blob was stored.
    public package(set) var wroteLargeBlob: Bool?
    /// `credBlob`: whether the key stored the blob with the new credential.
    public package(set) var storedCredentialBlob: Bool?
    /// `getCredBlob`: the blob that was stored with the credential.
    public package(set) var credentialBlob: Data?
    /// `hmacCreateSecret`: whether the new credential has an hmac-secret.
    public package(set) var hmacCreateSecret: Bool?
    /// Whether the JSON has `prf` and `largeBlob`. A browser writes `{}` for one that was asked for and gave nothing.
    package var mentionsPRF = false
    package var mentionsLargeBlob = false

    package init() {}

    /// Reads the results, leaving out any that is malformed. None is signed, so none may cause a refusal.
    init(_ results: JSONField?) {
        usedAppID = results?["appid"]?.value.bool
        checkedAppIDExclude = results?["appidExclude"]?.value.bool
        isDiscoverable = results?["credProps"]?["rk"]?.value.bool
        isPRFEnabled = results?["prf"]?["enabled"]?.value.bool
        prf = try? results?["prf"]?["results"].map(PRFValues.init)
        supportsLargeBlob = results?["largeBlob"]?["supported"]?.value.bool
        largeBlob = try? results?["largeBlob"]?["blob"]?.bytes()
        wroteLargeBlob = results?["largeBlob"]?["written"]?.value.bool
        storedCredentialBlob = results?["credBlob"]?.value.bool
        credentialBlob = try? results?["getCredBlob"]?.bytes()
        hmacCreateSecret = results?["hmacCreateSecret"]?.value.bool
        mentionsPRF = results?["prf"] != nil
        mentionsLargeBlob = results?["largeBlob"] != nil
    }

    /// The members of the JSON that are secrets, and no others.
    package var secrets: JSONValue {
        .object([
            "prf": prf.map { .object(["results": $0.jsonValue]) },
            "largeBlob": largeBlob.map { .object(["blob": .base64URL($0)]) },
        ])
    }

    func jsonValue(includingSecrets: Bool) -> JSONValue {
        let (prf, largeBlob) = includingSecrets ? (prf, largeBlob) : (nil, nil)
        let prfResults = JSONValue.object(["enabled": isPRFEnabled, "results": prf?.jsonValue])
        let blobResults = JSONValue.object([
            "supported": supportsLargeBlob, "blob": largeBlob.map(JSONValue.base64URL),
            "written": wroteLargeBlob,
        ])
        return .object([
            "appid": usedAppID, "appidExclude": checkedAppIDExclude,
            "credProps": isDiscoverable.map { .object(["rk": $0]) }, "prf": mentionsPRF ? prfResults : nil,
            "largeBlob": mentionsLargeBlob ? blobResults : nil, "credBlob": storedCredentialBlob,
            "getCredBlob": credentialBlob.map(JSONValue.base64URL), "hmacCreateSecret": hmacCreateSecret,
        ])
    }
}

extension ExtensionResults: CustomStringConvertible, CustomReflectable {
    /// The results as JSON, without the secrets.
    public var description: String { jsonValue(includingSecrets: false).description }
    /// Has no children, so that `dump` shows no secret either.
    public var customMirror: Mirror { Mirror(self, children: []) }
}
