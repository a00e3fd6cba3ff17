import FoundationEssentials

/// The WebAuthn ceremonies of a sign-in, with Okta's names for the results. Okta takes bytes as padded base64.
extension LoginAttempt {
    /// Signs `challenge` with any of the credentials `ids`, or with a discoverable one if there are none.
    func assertion(of challenge: JSONValue?, by ids: [JSONValue]) async throws -> JSONValue {
        var document = challenge
        document?["allowCredentials"] = JSONValue(ids.map { ["type": "public-key", "id": $0] })
        var options = try read(document, RequestOptions.init(json:))
        if let appID = options.extensions.appID, !isAllowed(appID: appID) {
            notify("The org's AppID \(appID.quoted) is on another site, so keys enrolled through U2F are not tried.")
            options.extensions.appID = nil
        }
        let response = try await client().assert(options)
        return .object([
            "clientData": response.clientDataJSON.base64, "authenticatorData": response.authenticatorData.base64,
            "signatureData": response.signature.base64, "userHandle": response.userHandle.map(Self.userHandle),
        ])
    }

    /// Makes a credential from the org's activation data, unless the key holds one of `enrolled`.
    func attestation(for activation: JSONValue?, besides enrolled: [JSONValue] = []) async throws -> JSONValue {
        var document = activation
        if activation?["excludeCredentials"] == nil {
            document?["excludeCredentials"] = JSONValue(enrolled.map { ["type": "public-key", "id": $0] })
        }
        var options = try read(document, CreationOptions.init(json:))
        if let appID = activation?["u2fParams"]?["appid"]?.string, isAllowed(appID: appID) {
            options.extensions.appIDExclude = options.excludeCredentials.isEmpty ? nil : appID
        }
        let response = try await client().register(options)
        let extensions = try JSONValue(parsing: response.json())["clientExtensionResults"] ?? [:]
        // The last two are JSON inside strings.
        return .object([
            "clientData": response.clientDataJSON.base64, "attestation": response.attestationObject.base64,
            "transports": response.transports.map(\.rawValue).jsonValue.description,
            "clientExtensions": extensions.description,
        ])
    }

    /// Okta's iOS SDK enrolls with the characters of the user's id as the handle, and expects them back as text. Its web
    /// clients decode the id as base64.
    private static func userHandle(_ handle: Data) -> JSONValue {
        let text = String(decoding: handle, as: UTF8.self)
        let isUserID = handle.count == 20 && text.allSatisfy { $0.isASCII && ($0.isLetter || $0.isNumber) }
        return JSONValue(isUserID ? text : handle.base64)
    }

    private func client() throws -> WebAuthnClient {
        WebAuthnClient(origin: try Origin(org.origin), keys: settings.keys)
    }

    private func isAllowed(appID: String) -> Bool { (try? Origin(org.origin).check(appID: appID)) != nil }

    /// What is wrong with the options is the org's fault, so it is not reported as the user's input.
    private func read<Options>(_ document: JSONValue?, _ decode: (Data) throws -> Options) throws -> Options {
        guard let document else { throw LoginFailure.unreadable("it has no options for the security key") }
        do {
            return try decode(document.json())
        } catch let error as KeywayError where error.code.category == .input {
            throw LoginFailure.unreadable("in the options for the security key, \(error.message)")
        }
    }
}
