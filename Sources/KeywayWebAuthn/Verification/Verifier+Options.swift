import FoundationEssentials

extension Verifier {
    /// Checks a registration against the options that were sent for it: their challenge, their algorithms, and user
    /// verification if they require it. The user need not be present if they are conditional. The result records the
    /// account's id.
    ///
    /// Options from JSON count as they were meant, even where a browser would ignore a misspelling. If that is unclear,
    /// they are refused.
    public func verify(_ response: RegistrationResponse, options: CreationOptions) throws -> VerifiedRegistration {
        let options = try options.asMeant()
        var verifier = try following(site: options.relyingParty.id, verification: options.userVerification)
        verifier.requiresUserPresence = !options.isConditional
        return try verifier.verify(
            response, challenge: options.challenge, algorithms: options.effectiveAlgorithms, userHandle: options.user.id
        )
    }

    /// Checks an assertion against the options that were sent for it: their challenge, their allow list, their AppID,
    /// and user verification if they require it. Returns the credential with its new counter and flags. Store it in
    /// place of `credential`, or a cloned key will go unnoticed.
    ///
    /// With no allow list, the assertion must have a user handle. If `credential` has one, it may have no other.
    /// Options from JSON count as they were meant, as for a registration.
    public func verify(_ response: AuthenticationResponse, options: RequestOptions, credential: VerifiedRegistration)
        throws -> VerifiedRegistration
    {
        let verifier = try following(options, for: response)
        try response.requireCredential(credential.credentialID)
        try response.requireAccount(credential.userHandle)
        let state = try verifier.verify(
            response, challenge: options.challenge, publicKey: credential.publicKey,
            signCount: credential.state.signCount, wasBackupEligible: credential.state.wasBackupEligible)
        return credential.with(state)
    }

    /// This verifier with the demands of `options` added. Throws if their allow list leaves out the response's
    /// credential, or if they have none and the response names no account (WebAuthn 7.2, step 6).
    package func following(_ options: RequestOptions, for response: AuthenticationResponse) throws -> Verifier {
        let options = try options.asMeant()
        var verifier = try following(site: options.relyingPartyID, verification: options.userVerification)
        verifier.appID = appID ?? options.extensions.appID
        let allowed = options.allowCredentials.map(\.id)
        guard allowed.isEmpty || allowed.contains(response.id) else {
            let shown = allowed.prefix(3).map(\.base64URL.quoted).joined(separator: ", ")
            throw KeywayError(
                .credentialMismatch,
                "the credential \(response.id.base64URL.quoted) is not in the options' allow list: \(shown)"
                    + (allowed.count > 3 ? " and \(allowed.count - 3) more" : "")
            ).comparing(expected: allowed.map(\.base64URL).jsonValue, actual: .base64URL(response.id))
        }
        guard !allowed.isEmpty || response.userHandle != nil else {
            throw KeywayError(
                .credentialMismatch, "the assertion has no user handle, which options with no allow list need",
                remedy: "if the account was known beforehand, list its credentials in allowCredentials")
        }
        return verifier
    }

    private func following(site: String?, verification: Requirement) throws -> Verifier {
        if let site, try DomainName.relyingPartyID(site) != relyingPartyID {
            throw KeywayError(.invalidInput, "the options are for the rp id \(site.quoted), not \(relyingPartyID)")
        }
        var verifier = self
        if verification == .required { verifier.requiresUserVerification = true }
        return verifier
    }
}

extension COSEAlgorithm {
    /// Throws unless `offered` is nil or holds this algorithm.
    func requireOffered(in offered: [COSEAlgorithm]?) throws {
        guard let offered, !offered.contains(self) else { return }
        let names = offered.prefix(20).map(\.description).joined(separator: ", ")
        throw KeywayError(
            .algorithmMismatch, "the credential's algorithm is \(self), and the options offer only \(names)"
        )
        .comparing(expected: offered.map(\.rawValue).jsonValue, actual: JSONValue(rawValue))
    }
}

extension AuthenticationResponse {
    /// Throws unless the assertion comes from that credential.
    package func requireCredential(_ credentialID: Data) throws {
        try require(id, toBe: credentialID, "the assertion comes from another credential than the registration's")
    }

    /// Throws if the assertion names another account. A user handle is not signed, so it must never be taken on trust.
    package func requireAccount(_ accountID: Data?) throws {
        guard let userHandle, let accountID else { return }
        try require(userHandle, toBe: accountID, "the assertion's user handle is not that of the credential's account")
    }

    private func require(_ actual: Data, toBe expected: Data, _ fault: String) throws {
        guard actual != expected else { return }
        throw KeywayError(.credentialMismatch, "\(fault): \(actual.base64URL.quoted), not \(expected.base64URL.quoted)")
            .comparing(expected: .base64URL(expected), actual: .base64URL(actual))
    }
}
