import FoundationEssentials

// libfido2 checks nothing of what a key returns. These checks catch a result that the server would refuse, while the
// cause can still be named. They are skipped for a request that is not `isChecked`.

extension CreationResult {
    /// The result, with only the extension results that were asked for. Throws if it does not answer `request`.
    func checked(against request: CreationRequest) throws -> CreationResult {
        if request.isChecked {
            try attestation.authenticatorData.check(
                rpID: request.rpID, verification: request.options.userVerification, from: authenticator,
                needsPresence: !request.options.isConditional)
            guard (1...Limit.credentialIDBytes).contains(attestation.credential.id.count),
                let algorithm = attestation.credential.algorithm,
                request.options.effectiveAlgorithms.contains(algorithm),
                !COSEAlgorithm.isSM2(key: attestation.credential.key)
            else { throw KeywayError.fault(in: authenticator, "made a credential of a kind that was not asked for") }
        }

        let inputs = request.options.extensions
        var results = ExtensionResults()
        if inputs.appIDExclude != nil { results.checkedAppIDExclude = true }
        if inputs.credentialProperties { results.isDiscoverable = extensions.isDiscoverable }
        if inputs.wantsPRF {
            (results.mentionsPRF, results.isPRFEnabled) = (true, extensions.isPRFEnabled ?? false)
            results.prf = extensions.prf
        }
        if inputs.largeBlob != .discouraged {
            (results.mentionsLargeBlob, results.supportsLargeBlob) = (true, extensions.supportsLargeBlob ?? false)
        }
        if inputs.credentialBlob != nil { results.storedCredentialBlob = extensions.storedCredentialBlob ?? false }
        if inputs.hmacCreateSecret { results.hmacCreateSecret = extensions.isPRFEnabled ?? false }
        var result = self
        result.extensions = results
        return result
    }
}

extension AssertionResult {
    /// The result, with only the extension results that were asked for. Throws if it does not answer `request`.
    func checked(against request: AssertionRequest) throws -> AssertionResult {
        let (inputs, allowed) = (request.options.extensions, request.options.allowCredentials)
        if request.isChecked {
            try authenticatorData.check(
                rpID: (extensions.usedAppID == true ? inputs.appID : nil) ?? request.rpID,
                verification: request.unverifiedIDs.contains(credentialID)
                    ? .discouraged : request.options.userVerification, from: authenticator)
            guard allowed.isEmpty || allowed.contains(where: { $0.id.elementsEqual(credentialID) }) else {
                throw KeywayError.fault(in: authenticator, "answered with a credential that is not in the allow list")
            }
        }

        // A credential that is not discoverable has no account but the one whose allow list names it.
        if let name = request.account, let account, try [account].matching(name).isEmpty {
            throw KeywayError(
                .noCredential,
                "\(authenticator) answered as \(account.label), and does not show that this is \(name.quoted)",
                remedy: "choose the account there; if it gives no names, name the account by its user id")
        }

        var results = ExtensionResults()
        if inputs.appID != nil { results.usedAppID = extensions.usedAppID ?? false }
        if inputs.wantsPRF { (results.mentionsPRF, results.prf) = (true, extensions.prf) }
        results.mentionsLargeBlob = inputs.wantsLargeBlob
        if inputs.readsLargeBlob { results.largeBlob = extensions.largeBlob }
        if inputs.largeBlobToWrite != nil { results.wroteLargeBlob = extensions.wroteLargeBlob ?? false }
        if inputs.readsCredentialBlob { results.credentialBlob = extensions.credentialBlob }
        var result = self
        result.extensions = results
        return result
    }
}

extension AuthenticatorData {
    fileprivate func check(
        rpID: String, verification: Requirement, from key: AuthenticatorDescription, needsPresence: Bool = true
    ) throws {
        guard try isScoped(to: rpID) else { throw KeywayError.fault(in: key, "answered for another rp id") }
        guard flags.contains(.userPresent) || !needsPresence else {
            throw KeywayError.fault(in: key, "answered without the user presence flag")
        }
        guard flags.contains(.userVerified) || verification != .required else {
            throw KeywayError(.verificationFailed, "\(key) did not verify the user, which the options require")
        }
    }
}
