import FoundationEssentials

/// Does for a program what a browser does for a page: turns a server's options into a credential to post back.
///
/// ```swift
/// let client = try WebAuthnClient(origin: "https://example.com")
/// let assertion = try await client.assert(RequestOptions(json: challengeFromServer))
/// let body = assertion.json()
/// ```
///
/// Every failure is a ``KeywayError``. Cancelling the task stops the key blinking.
public struct WebAuthnClient: Sendable {
    package let origin: Origin
    private let topOrigin: Origin?
    private let keys: KeyAccess

    /// `origin` is where the options come from. Never take it from the options themselves: it is what keeps one
    /// server from collecting another's assertion. The other arguments are those of ``KeyAccess``.
    public init(
        origin: String, sources: [AuthenticatorSource] = [.usb, .nfc], fallback: AuthenticatorSource? = nil,
        interaction: any UserInteraction = TerminalInteraction(), timeout: Duration? = nil
    ) throws {
        self.init(
            origin: try Origin(origin), sources: sources, fallback: fallback, interaction: interaction, timeout: timeout
        )
    }

    /// The same, for an origin that has been read already.
    public init(
        origin: Origin, topOrigin: Origin? = nil, sources: [AuthenticatorSource] = [.usb, .nfc],
        fallback: AuthenticatorSource? = nil, interaction: any UserInteraction = TerminalInteraction(),
        timeout: Duration? = nil
    ) {
        let keys = KeyAccess(sources: sources, fallback: fallback, interaction: interaction, timeout: timeout)
        self.init(origin: origin, topOrigin: topOrigin, keys: keys)
    }

    /// Makes a client for `origin` that reaches keys and the user through `keys`.
    public init(origin: String, keys: KeyAccess) throws { self.init(origin: try Origin(origin), keys: keys) }

    /// Makes a client for `origin`. With `topOrigin`, the client data says that `origin` is embedded in that site.
    public init(origin: Origin, topOrigin: Origin? = nil, keys: KeyAccess) {
        self.origin = origin
        self.topOrigin = topOrigin
        self.keys = keys
    }

    /// Makes a credential: `navigator.credentials.create`.
    public func register(_ options: CreationOptions) async throws -> RegistrationResponse {
        trace(Explanation(options))
        try options.validate()
        let rpID = try await origin.relyingPartyID(for: options.relyingParty.id, relatedOrigins: keys.relatedOrigins)
        try options.extensions.appIDExclude.map(origin.check(appID:))
        let clientData = ClientData(.create, challenge: options.challenge, origin: origin, topOrigin: topOrigin)
        var request = try makeRequest(options, rpID: rpID, clientData: clientData)
        // WebAuthn puts `none` in place of the server's formats when no attestation is wanted.
        if !options.attestation.keepsStatement, !options.attestationFormats.isEmpty {
            request.options.attestationFormats = ["none"]
        }
        let result = try await keys.makeCredential(request)
        return RegistrationResponse(
            id: result.attestation.credential.id.data, clientDataJSON: clientData.json,
            attestationObject: result.attestation.conveyed(as: options.attestation).encoded,
            transports: result.transports, attachment: result.attachment, extensions: result.extensions,
            authenticator: result.authenticator)
    }

    /// Signs the challenge: `navigator.credentials.get`.
    public func assert(_ options: RequestOptions) async throws -> AuthenticationResponse {
        trace(Explanation(options))
        try options.validate()
        let rpID = try await origin.relyingPartyID(for: options.relyingPartyID, relatedOrigins: keys.relatedOrigins)
        try options.extensions.appID.map(origin.check(appID:))
        let clientData = ClientData(.get, challenge: options.challenge, origin: origin, topOrigin: topOrigin)
        let result = try await keys.getAssertion(makeRequest(options, rpID: rpID, clientData: clientData))
        return AuthenticationResponse(
            id: result.credentialID.data, clientDataJSON: clientData.json,
            authenticatorData: result.authenticatorData.raw.data, signature: result.signature.data,
            userHandle: result.account?.id, attachment: result.attachment, extensions: result.extensions,
            authenticator: result.authenticator)
    }

    private func makeRequest<Options: Sendable>(_ options: Options, rpID: String, clientData: ClientData) throws
        -> CeremonyRequest<Options>
    {
        var request = CeremonyRequest(options, rpID: rpID, clientDataHash: try clientData.hash())
        (request.origin, request.topOrigin, request.isChecked) = (origin, topOrigin, !origin.isUnchecked)
        return request
    }

    /// Logs the origin and what was read from the options.
    private func trace(_ options: @autoclosure () -> Explanation) {
        Trace.log("origin: \(origin)\(topOrigin.map { ", in a frame of \($0)" } ?? "")")
        Trace.log(
            "options: " + options().rows.map { $0.isEmpty ? $1 : "\($0) \($1)" }.joined(separator: "; "))
    }
}

extension AttestationConveyance {
    fileprivate var keepsStatement: Bool { [.direct, .indirect, .enterprise].contains(self) }
}

extension AttestationObject {
    /// Replaces the statement with `none` unless the server asked for attestation. As WebAuthn says, a self attestation
    /// with a zero AAGUID is kept, since it identifies nothing.
    fileprivate func conveyed(as preference: AttestationConveyance) -> AttestationObject {
        let isAnonymous = format == "packed" && statement["x5c"] == nil && credential.aaguid.allSatisfy { $0 == 0 }
        guard !preference.keepsStatement, !isAnonymous else { return self }
        var object = self
        (object.format, object.statement) = ("none", [:])
        return object
    }
}
