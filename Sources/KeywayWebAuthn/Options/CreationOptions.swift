import FoundationEssentials

/// What a server sends to register a credential: WebAuthn's `PublicKeyCredentialCreationOptions`.
public struct CreationOptions: Sendable, Equatable {
    /// The site that the credential is for.
    public var relyingParty: RelyingParty
    /// The account that the credential is for.
    public var user: Account
    /// The server's random bytes.
    public var challenge: Data
    /// `pubKeyCredParams`, best first. Empty means ES256 and RS256.
    public var algorithms: [COSEAlgorithm]
    /// How long the server will wait.
    public var timeout: Duration?
    /// Credentials that the account already has. A key that holds one refuses to make another.
    public var excludeCredentials: [CredentialDescriptor] = []
    /// The kind of authenticator that the server insists on.
    public var authenticatorAttachment: AuthenticatorAttachment?
    /// Whether the key is to store the credential, so that it can sign in without a user name.
    public var residentKey: Requirement
    /// Whether a PIN or a fingerprint is wanted.
    public var userVerification: Requirement
    /// Whether the key's attestation statement is passed on.
    public var attestation: AttestationConveyance = .none
    /// The attestation formats that the server prefers, best first. A key may ignore them.
    public var attestationFormats: [String] = []
    /// The server's hints for a browser's dialog. Keyway keeps them and does not act on them.
    public var hints: [String] = []
    /// The inputs of the extensions that the registration asks for.
    public var extensions = Extensions()
    /// Whether the page asks with `"mediation": "conditional"`, as for an automatic upgrade to a passkey. A verifier
    /// then does not demand the user presence flag. In JSON the member stands beside `publicKey`, or in bare options.
    public var isConditional = false
    var written = WrittenOptions()

    /// Options with WebAuthn's defaults.
    public init(
        relyingParty: RelyingParty, user: Account, challenge: Data, algorithms: [COSEAlgorithm] = [],
        residentKey: Requirement = .discouraged, userVerification: Requirement = .preferred
    ) {
        self.relyingParty = relyingParty
        self.user = user
        self.challenge = challenge
        self.algorithms = algorithms
        self.residentKey = residentKey
        self.userVerification = userVerification
    }

    /// Reads the standard JSON, and the byte encodings that server libraries use in its place. The options may be nested
    /// anywhere in the server's reply, which may also be an HTML page or a script.
    public init(json: Data) throws { try self.init(OptionsDocument(parsing: json.octets, expecting: .creation)) }

    /// Reads JSON text, as the `Data` form does.
    public init(json: String) throws { try self.init(json: Data(json.utf8)) }

    package init(_ reply: JSONValue) throws { try self.init(OptionsDocument(reply, expecting: .creation)) }

    package init(_ document: OptionsDocument) throws {
        try self.init(unvalidated: document.options)
        written = WrittenOptions(document)
        isConditional = (document.wrappers.last ?? document.options)["mediation"]?.value == "conditional"
        try validate()
    }

    package init(unvalidated root: JSONField) throws {
        let challenge = try root.challenge()
        let (site, user) = (try root.required("rp").dictionary(), try root.required("user"))
        let selection = try root["authenticatorSelection"]?.dictionary()
        let requiresResidentKey = selection?["requireResidentKey"]?.isTruthy ?? false
        self.init(
            relyingParty: RelyingParty(id: try site["id"]?.string(), name: site["name"]?.text ?? ""),
            user: Account(
                id: try user.required("id").userHandle(),
                name: try user.present("name").text,
                displayName: user["displayName"]?.text ?? ""),
            challenge: challenge, algorithms: try Self.algorithms(in: root.required("pubKeyCredParams")),
            residentKey: selection?["residentKey"]?.requirement ?? (requiresResidentKey ? .required : .discouraged),
            userVerification: selection?["userVerification"]?.requirement ?? .preferred)
        timeout = root["timeout"]?.timeout
        excludeCredentials = try root["excludeCredentials"]?.descriptors() ?? []
        authenticatorAttachment = selection?["authenticatorAttachment"]?.value.string.map(AuthenticatorAttachment.init)
        attestation = root["attestation"]?.value.string.map(AttestationConveyance.init) ?? .none
        attestationFormats = root["attestationFormats"]?.strings ?? []
        hints = root["hints"]?.strings ?? []
        if let inputs = root["extensions"] { extensions = try Extensions(inputs) }
    }

    /// The options as `PublicKeyCredentialCreationOptionsJSON`, which a browser can parse.
    public func json() -> Data { jsonValue.json() }

    var jsonValue: JSONValue {
        let parameters = algorithms.map { JSONValue.object(["type": "public-key", "alg": $0.rawValue]) }
        let selection = JSONValue.object([
            "authenticatorAttachment": authenticatorAttachment?.rawValue, "residentKey": residentKey.rawValue,
            "requireResidentKey": residentKey == .required, "userVerification": userVerification.rawValue,
        ])
        return JSONValue.object([
            "rp": .object(["id": relyingParty.id, "name": relyingParty.name]),
            "user": .object(["id": .base64URL(user.id), "name": user.name, "displayName": user.displayName]),
            "challenge": .base64URL(challenge), "pubKeyCredParams": parameters, "timeout": timeout?.jsonMilliseconds,
            "excludeCredentials": excludeCredentials.jsonValue, "authenticatorSelection": selection, "hints": hints,
            "attestation": attestation.rawValue,
            "attestationFormats": attestationFormats.isEmpty ? nil : attestationFormats,
            "extensions": extensions.jsonValue, "mediation": isConditional ? "conditional" : nil,
        ])
    }

    /// ``algorithms``, with the default filled in.
    package var effectiveAlgorithms: [COSEAlgorithm] { algorithms.isEmpty ? [.es256, .rs256] : algorithms }

    /// The checks that need no origin and no key.
    package func validate() throws {
        try checkChallenge(challenge)
        guard (1...64).contains(user.id.count) else {
            throw KeywayError(.invalidInput, "user.id has \(user.id.count) bytes, and WebAuthn allows 1 to 64")
        }
        try excludeCredentials.checkLimits(name: "excludeCredentials")
    }

    static func algorithms(in list: JSONField) throws -> [COSEAlgorithm] {
        let numbers = try list.publicKeyEntries().map { try $0.present("alg") }
        // A browser passes over an algorithm that is not a number. That is an error only if no other is left.
        var algorithms = numbers.compactMap { $0.number.flatMap { Int(exactly: $0.rounded(.towardZero)) } }.map(
            COSEAlgorithm.init)
        if algorithms.isEmpty { algorithms = try numbers.map { COSEAlgorithm(rawValue: try $0.int()) } }
        guard !algorithms.isEmpty || list.value == [] else {
            throw KeywayError(.unsupportedOptions, "\(list.path) has no entry of type public-key")
        }
        return algorithms
    }
}
