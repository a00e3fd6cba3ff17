/// The parameters that makeCredential and getAssertion have in common.
protocol CeremonyCommand: AuthenticatedRequest {
    var rpID: String { get }
    var clientDataHash: Bytes { get }
    var options: CTAP2.Options { get }
}

extension CTAP2.GetAssertion.Request: CeremonyCommand {}

extension CTAP2.MakeCredential.Request: CeremonyCommand {
    var rpID: String { rp.id }
}

/// A ``CeremonyCommand`` that has passed the checks which both commands begin with.
struct CeremonyParameters {
    let rpIDHash: Bytes
    /// The command, if it has a pinUvAuthParam.
    let auth: (any AuthenticatedRequest)?
    /// The `uv` option. It is ignored when there is a pinUvAuthParam.
    var wantsBuiltInVerification: Bool
}

/// The steps that makeCredential (CTAP 2.1, 6.1.2) and getAssertion (6.2.2) share.
extension CommandHandler {
    /// Checks the client data hash, the pinUvAuthParam's protocol and the `uv` option.
    func beginCeremony(_ request: some CeremonyCommand) throws -> CeremonyParameters {
        guard request.clientDataHash.count == 32 else { throw CTAPStatus.invalidLength }
        // An empty pinUvAuthParam asks only for a touch. It is how a CTAP 2.0 client has the user pick a key.
        if !profile.pinProtocols.isEmpty, request.pinUvAuthParam?.isEmpty == true {
            try collectPresence(spendingTap: false)
            throw profile.selectionStatus ?? (hasPIN ? .pinInvalid : .pinNotSet)
        }
        let auth = try pinProtocol(of: request) == nil ? nil : request
        let wantsVerification = request.options.userVerification == true && auth == nil
        if wantsVerification, !canVerify { throw profile.speaksCTAP21 ? CTAPStatus.invalidOption : .unsupportedOption }
        return CeremonyParameters(
            rpIDHash: try Crypto.sha256(Bytes(request.rpID.utf8)), auth: auth,
            wantsBuiltInVerification: wantsVerification)
    }

    /// The ids of the public-key credentials in an allow or exclude list; nil if the list is empty.
    func credentialIDs(in list: [CTAP2.CredentialReference]) throws -> [Bytes]? {
        guard !list.isEmpty else { return nil }
        guard list.count <= profile.maxCredentialCountInList ?? .max else { throw CTAPStatus.limitExceeded }
        return try list.filter { try required($0.type) == CTAP2.publicKeyType }.map(\.id)
    }

    /// The site's credentials among those of an allow or exclude list.
    func credentials(listed ids: [Bytes], rpIDHash: Bytes) throws -> [Credential] {
        try store.read { try $0.credentials(ids: ids, rpIDHash: rpIDHash) }
            .filter { $0.rpID != nil || !profile.keepsU2FCredentialsApart }
    }

    /// The status for a request that needs user verification and has none.
    var verificationMissing: CTAPStatus { allowsPINInCeremonies ? profile.pinRequiredStatus : .operationDenied }

    /// With alwaysUv on, demands a pinUvAuthParam, or else turns the `uv` option on.
    func applyAlwaysUV(to request: inout CeremonyParameters) throws {
        guard settings.alwaysUV else { return }
        guard isProtected, request.auth != nil || canVerify else { throw verificationMissing }
        request.wantsBuiltInVerification = request.auth == nil
    }

    /// Verifies the user as the request asks, and returns the UV and UP flags. A fingerprint proves presence too.
    func verify(_ request: CeremonyParameters, for permission: Token.Permissions) throws -> AuthenticatorData.Flags {
        // CTAP 2.1 has a key with no PIN or finger ignore a pinUvAuthParam. An earlier key checks it all the same.
        if isProtected || !profile.speaksCTAP21, let auth = request.auth {
            try authorize(auth, for: permission)
            try checkTokenScope(rpIDHash: request.rpIDHash)
            if tokensHavePermissions { session.token?.rpIDHash = request.rpIDHash }
            return tokenCarriesPresence ? [.userVerified, .userPresent] : .userVerified
        }
        guard request.wantsBuiltInVerification else { return [] }
        do {
            try verifyUser()
        } catch let status as CTAPStatus where status == .uvInvalid || status == .uvBlocked {
            if hasPIN, allowsPINInCeremonies { throw CTAPStatus.pinRequired }
            throw status == .uvBlocked ? CTAPStatus.pinBlocked : .operationDenied
        }
        return [.userVerified, .userPresent]
    }

    /// Sets the UP flag, after waiting for a touch unless a fingerprint has already proved presence.
    func confirmPresence(_ flags: inout AuthenticatorData.Flags) throws {
        if !flags.contains(.userPresent) { try collectPresence() }
        flags.insert(.userPresent)
        spendToken()
    }
}
