/// A request that has passed every check, ready to be signed by each credential that fits.
struct PendingAssertion {
    let clientDataHash: Bytes
    let flags: AuthenticatorData.Flags
    let extensions: AssertionExtensionWork
    let flaws: Flaws
    /// Whether to return user names. CTAP allows that only after user verification, and with no allow list.
    let showsNames: Bool
}

extension CommandHandler {
    /// CTAP 2.1, 6.2.2; the numbers are its steps.
    func getAssertion(_ request: CTAP2.GetAssertion.Request) throws -> CTAP2.GetAssertion.Response {
        let allowed = try credentialIDs(in: request.allowList)
        // 1, 2
        var ceremony = try beginCeremony(request)
        // 4, 5, and the inputs of 10, which are checked before asking for a touch
        if request.options.residentKey != nil { throw CTAPStatus.unsupportedOption }
        let wantsPresence = request.options.userPresence ?? true
        if wantsPresence { try applyAlwaysUV(to: &ceremony) }
        let extensions = try assertionExtensions(request.extensions, wantsPresence: wantsPresence)
        // 6, 7
        var flags = try verify(ceremony, for: .getAssertion)
        defer { if profile.assertionEndsToken { session.token = nil } }
        let isVerified = flags.contains(.userVerified)
        let credentials = try applicableCredentials(allowed, rpIDHash: ceremony.rpIDHash, isVerified: isVerified)
        // 9. CTAP 2.0 has the touch come first, even when no credential matches.
        if !wantsPresence {
            flags.remove(.userPresent)
        } else if !credentials.isEmpty || profile.touchesBeforeNoCredentials ?? !profile.speaksCTAP21 {
            try confirmPresence(&flags)
        }
        guard !credentials.isEmpty else { throw CTAPStatus.noCredentials }
        // 11 to 13
        let assertion = PendingAssertion(
            clientDataHash: request.clientDataHash, flags: flags, extensions: extensions,
            flaws: wantsPresence ? controls.takeFlaws(of: CTAPCommand.getAssertion.name, isAssertion: true) : Flaws(),
            showsNames: isVerified && allowed == nil)
        var response = try sign(assertion, withNextOf: AccountQueue(credentials))
        if credentials.count > 1 { response.numberOfCredentials = credentials.count }
        return response
    }

    /// CTAP 2.1, 6.3.
    func getNextAssertion(_ sequence: ClientSession.Sequence?) throws -> CTAP2.GetAssertion.Response {
        guard case .assertions(let assertion, let accounts) = sequence else { throw CTAPStatus.notAllowed }
        return try sign(assertion, withNextOf: accounts)
    }

    private func applicableCredentials(_ allowed: [Bytes]?, rpIDHash: Bytes, isVerified: Bool) throws -> [Credential] {
        guard let allowed else {
            return try store.read { try $0.discoverableCredentials(rpIDHash: rpIDHash) }
                .filter { isVerified || $0.protection == .optional }
        }
        let held = try credentials(listed: allowed, rpIDHash: rpIDHash)
        return Array(held.filter { isVerified || $0.protection != .required }.prefix(1))
    }

    private func sign(_ assertion: PendingAssertion, withNextOf accounts: AccountQueue) throws
        -> CTAP2.GetAssertion.Response
    {
        var accounts = accounts
        let (credential, signCount) = try accounts.next(from: store)
        expectNext(.assertions(assertion, accounts))
        let isVerified = assertion.flags.contains(.userVerified)
        let data = AuthenticatorData.encode(
            rpIDHash: credential.rpIDHash, flags: assertion.flaws.flags(assertion.flags, of: credential),
            signCount: assertion.flaws.signCount ?? signCount,
            extensions: try outputs(of: assertion.extensions, for: credential, isVerified: isVerified).cbor)
        var response = CTAP2.GetAssertion.Response()
        response.credential = .init(id: credential.id)
        response.authenticatorData = data
        response.signature = try session.signingKey(of: credential).sign(
            assertion.flaws.signedBytes(for: data + assertion.clientDataHash))
        response.user = credential.user.map { assertion.showsNames ? $0 : .init(id: $0.id) }
        if assertion.extensions.wantsLargeBlobKey { response.largeBlobKey = credential.largeBlobKey }
        return response
    }
}
