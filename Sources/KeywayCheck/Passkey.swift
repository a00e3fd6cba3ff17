import FoundationEssentials

/// A credential that answers options straight away, with no device and no user. It is for tests: of load, and of what a
/// server makes of an altered response.
///
/// ```swift
/// var (passkey, credential) = try Passkey.create(CreationOptions(json: reply), origin: origin)
/// let body = try passkey.get(RequestOptions(json: nextReply), origin: origin).json()
/// ```
public struct Passkey: Sendable {
    private var saved: SavedCredential
    /// The last origin that the origin rules allowed this rp id. They cost more than a signature, so they run once.
    private var allowedOrigin: Origin?

    /// The credential id.
    public var id: Data { saved.id.data }
    /// The site that the credential is for.
    public var relyingPartyID: String { saved.rpID ?? "" }
    /// The account's id; nil if the credential is not discoverable.
    public var userHandle: Data? { saved.userHandle?.data }
    /// The count in the last response; nil for a credential with no counter, which always reports zero.
    public var signCount: UInt32? {
        get { saved.signCount }
        set { saved.signCount = newValue }
    }

    /// Makes a discoverable credential in the first offered algorithm that Keyway has, and its
    /// `RegistrationResponseJSON`. The user counts as verified, and the attestation is `none`.
    ///
    /// With the name of a `case` of ``ServerCheck``, the response is altered as in the first variant that can be made.
    public static func create(_ options: CreationOptions, origin: Origin, case name: String? = nil) throws -> (
        passkey: Passkey, credential: JSONValue
    ) {
        try options.validate()
        let rpID = try origin.relyingPartyID(for: options.relyingParty.id)
        var draft = try Draft(options, origin: origin, rpID: rpID, algorithms: options.effectiveAlgorithms)
        if let name { try CheckCase.named(name).alter(&draft) }
        return (Passkey(saved: draft.registered, allowedOrigin: origin), try draft.response())
    }

    /// Raises the counter, and returns `AuthenticationResponseJSON`. `case` is as for ``create(_:origin:case:)``.
    public mutating func get(_ options: RequestOptions, origin: Origin, case name: String? = nil) throws -> JSONValue {
        try options.validate()
        if origin != allowedOrigin || options.relyingPartyID ?? origin.host != saved.rpID {
            let rpID = try origin.relyingPartyID(for: options.relyingPartyID)
            guard rpID == saved.rpID else {
                throw KeywayError(.noCredential, "the passkey is for \(relyingPartyID.quoted), not for \(rpID.quoted)")
            }
            allowedOrigin = origin
        }
        let allowed = options.allowCredentials
        guard name != nil || allowed.isEmpty || allowed.contains(where: { $0.id.elementsEqual(saved.id) }) else {
            throw KeywayError(
                .noCredential, "the options' allowCredentials does not list this passkey",
                remedy: "ask the server for the options of the passkey's own account")
        }
        guard signCount != .max else {
            throw KeywayError(.limitExceeded, "the passkey's counter can rise no further", remedy: "make a new passkey")
        }
        var draft = Draft(options, origin: origin, credential: saved, signCount: signCount.map { $0 + 1 } ?? 0)
        if let name { try CheckCase.named(name).alter(&draft) }
        let response = try draft.response()
        signCount = signCount.map { max($0, draft.signCount) }
        return response
    }

    /// Sets the next count aside for the copy that it returns, which can then do one `get` on another thread.
    package mutating func reserveCount(for origin: Origin) -> Passkey {
        if origin != allowedOrigin, (try? origin.relyingPartyID(for: saved.rpID)) == relyingPartyID {
            allowedOrigin = origin
        }
        defer { signCount = signCount.map { $0 == .max ? $0 : $0 + 1 } }
        return self
    }

    /// All of the passkey's state, as a credential of WebDriver's, which a virtual key can import. It holds the private
    /// key.
    public func json() throws -> Data { try record().json() }

    package func record() throws -> JSONValue { try saved.json(noCounter: .null) }
}

extension Passkey {
    /// Reads what ``json()`` wrote, or one credential that a virtual key or a browser tool exported.
    public init(json: Data) throws { try self.init(record: JSONValue(parsing: json)) }

    package init(record: JSONValue) throws {
        // One byte over the limit, for a passkey that the case `id-too-long` made.
        let field = JSONField(record)
        self.init(saved: try SavedCredential(field, longestID: Limit.credentialIDBytes + 1, counts: true))
        _ = try field.required("rpId")
    }
}

extension Passkey: CustomStringConvertible, CustomReflectable {
    /// The id and the site, without the private key.
    public var description: String { "Passkey \(saved.id.base64URL) for \(relyingPartyID.printable)" }
    /// Has no children, so that `dump` shows no secret either.
    public var customMirror: Mirror { Mirror(self, children: []) }
}
