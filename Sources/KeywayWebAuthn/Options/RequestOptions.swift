import FoundationEssentials

/// What a server sends to have a user sign in: WebAuthn's `PublicKeyCredentialRequestOptions`.
public struct RequestOptions: Sendable, Equatable {
    /// The server's random bytes.
    public var challenge: Data
    /// The site; nil for the host of the origin.
    public var relyingPartyID: String?
    /// The credentials that may answer. Empty means any discoverable credential for the site.
    public var allowCredentials: [CredentialDescriptor]
    /// Whether a PIN or a fingerprint is wanted.
    public var userVerification: Requirement
    /// How long the server will wait.
    public var timeout: Duration?
    /// The server's hints for a browser's dialog. Keyway keeps them and does not act on them.
    public var hints: [String] = []
    /// The inputs of the extensions that the sign-in asks for.
    public var extensions = Extensions()
    var written = WrittenOptions()

    /// Options with WebAuthn's defaults.
    public init(
        challenge: Data, relyingPartyID: String? = nil, allowCredentials: [CredentialDescriptor] = [],
        userVerification: Requirement = .preferred
    ) {
        self.challenge = challenge
        self.relyingPartyID = relyingPartyID
        self.allowCredentials = allowCredentials
        self.userVerification = userVerification
    }

    /// Reads the standard JSON, and the byte encodings that server libraries use in its place. The options may be nested
    /// anywhere in the server's reply, which may also be an HTML page or a script.
    public init(json: Data) throws { try self.init(OptionsDocument(parsing: json.octets, expecting: .request)) }

    /// Reads JSON text, as the `Data` form does.
    public init(json: String) throws { try self.init(json: Data(json.utf8)) }

    package init(_ reply: JSONValue) throws { try self.init(OptionsDocument(reply, expecting: .request)) }

    package init(_ document: OptionsDocument) throws {
        try self.init(unvalidated: document.options)
        written = WrittenOptions(document)
        // With its entries skipped, the list would be empty, and that would mean "any account".
        if allowCredentials.isEmpty, let list = document.options["allowCredentials"], list.value != [] {
            throw KeywayError(.noCredential, "\(list.path) has no entry of type public-key")
        }
        try validate()
    }

    package init(unvalidated root: JSONField) throws {
        self.init(
            challenge: try root.challenge(), relyingPartyID: try root["rpId"]?.string(),
            allowCredentials: try root["allowCredentials"]?.descriptors() ?? [],
            userVerification: root["userVerification"]?.requirement ?? .preferred)
        timeout = root["timeout"]?.timeout
        hints = root["hints"]?.strings ?? []
        if let inputs = root["extensions"] { extensions = try Extensions(inputs) }
    }

    /// The options as `PublicKeyCredentialRequestOptionsJSON`, which a browser can parse.
    public func json() -> Data { jsonValue.json() }

    var jsonValue: JSONValue {
        JSONValue.object([
            "challenge": .base64URL(challenge), "timeout": timeout?.jsonMilliseconds, "rpId": relyingPartyID,
            "allowCredentials": allowCredentials.jsonValue, "userVerification": userVerification.rawValue,
            "hints": hints, "extensions": extensions.jsonValue,
        ])
    }

    /// The checks that need no origin and no key.
    package func validate() throws {
        try checkChallenge(challenge)
        try allowCredentials.checkLimits(name: "allowCredentials")
        try extensions.validate(allowed: allowCredentials)
    }
}
