extension CommandHandler {
    /// CTAP 2.1, 6.1.2; the numbers are its steps.
    func makeCredential(_ request: CTAP2.MakeCredential.Request) throws -> CTAP2.MakeCredential.Response {
        let user = try request.user.fittedToStore()
        let offered = try request.pubKeyCredParams.filter { try required($0.type) == CTAP2.publicKeyType }
        let excluded = try credentialIDs(in: request.excludeList) ?? []
        // 1, 2
        var ceremony = try beginCeremony(request)
        // 3
        guard let kind = offered.lazy.compactMap({ profile.keyKind(for: $0.algorithm) }).first else {
            throw CTAPStatus.unsupportedAlgorithm
        }
        // 5
        let isDiscoverable = request.options.residentKey == true
        if isDiscoverable, !profile.enables("rk") { throw CTAPStatus.unsupportedOption }
        // CTAP forbids up=false. A passkey provider takes it as WebAuthn's conditional create, which asks nobody.
        let isUnasked = request.options.userPresence == false
        if isUnasked, !profile.enables("plat") { throw CTAPStatus.invalidOption }
        // 6 to 8
        if !isUnasked { try applyAlwaysUV(to: &ceremony) }
        if !isUnasked, isProtected, ceremony.auth == nil, !ceremony.wantsBuiltInVerification,
            isDiscoverable || !profile.enables("makeCredUvNotRqd")
        {
            throw hasPIN ? verificationMissing : .operationDenied
        }
        // 9, and the inputs of 15, which are checked before asking for a touch
        let isEnterprise = try grantsEnterpriseAttestation(request.enterpriseAttestation, to: request.rpID)
        var extensions = try creationExtensions(request.extensions, rpID: request.rpID, isDiscoverable: isDiscoverable)
        // 11 to 14
        var flags = try verify(ceremony, for: .makeCredential)
        try checkExcludeList(
            excluded, rpIDHash: ceremony.rpIDHash, flags: isUnasked ? flags.union(.userPresent) : flags)
        if !isUnasked { try confirmPresence(&flags) }
        // 16 to 18
        if isDiscoverable, controls.takeFullStore() { throw CTAPStatus.keyStoreFull }
        let flaws = controls.takeFlaws(of: CTAPCommand.makeCredential.name, isAssertion: false)
        let (credential, key) = try store.makeCredential(
            kind, rpIDHash: ceremony.rpIDHash, idLength: profile.credentialIDLength,
            isThirdPartyPayment: extensions.isThirdPartyPayment
        ) { credential, secret in
            credential.rpID = request.rpID
            credential.isDiscoverable = isDiscoverable
            credential.user = isDiscoverable ? user : nil
            credential.protection = extensions.protection
            credential.credBlob = extensions.credBlob
            credential.backupFlags = flaws.backupFlags ?? credential.backupFlags
            if extensions.wantsLargeBlobKey { credential.largeBlobKey = try Credential.largeBlobKey(from: secret) }
        }
        extensions.outputs.hmacSecretMC = try extensions.hmacSecret?
            .output(for: credential, isVerified: flags.contains(.userVerified))
        // 19
        let attested = AuthenticatorData.attested(id: credential.id, key: try key.publicKey.cose())
        let data = AuthenticatorData.encode(
            rpIDHash: ceremony.rpIDHash, flags: flaws.flags(flags, of: credential),
            signCount: flaws.signCount ?? credential.signCount ?? 0, credential: attested,
            extensions: extensions.outputs.cbor)
        let statement =
            request.attestationFormatsPreference == ["none"]
            ? nil
            : try attest(data + request.clientDataHash, credentialKey: key, isEnterprise: isEnterprise, flaws: flaws)
        return .init {
            ($0.format, $0.attestationStatement) = (statement == nil ? "none" : "packed", statement ?? [:])
            ($0.authenticatorData, $0.largeBlobKey) = (data, credential.largeBlobKey)
            if isEnterprise, statement != nil { $0.isEnterpriseAttestation = true }
        }
    }

    private func grantsEnterpriseAttestation(_ kind: Int?, to rpID: String) throws -> Bool {
        guard let kind, profile.speaksCTAP21 else { return false }
        guard settings.enterpriseAttestation else { throw CTAPStatus.invalidParameter }
        // 1 leaves the choice to the key's own list; with 2, the client has chosen.
        guard kind == 1 || kind == 2 else { throw CTAPStatus.invalidOption }
        return kind == 2 || profile.enterpriseRPIDs.contains(rpID)
    }

    /// Throws `credentialExcluded` if the key holds a listed credential. It asks for a touch first, so that a site cannot
    /// test for credentials silently. A credential with credProtect level 3 counts only after user verification.
    private func checkExcludeList(_ excluded: [Bytes], rpIDHash: Bytes, flags: AuthenticatorData.Flags) throws {
        guard !excluded.isEmpty else { return }
        let held = try credentials(listed: excluded, rpIDHash: rpIDHash)
        guard held.contains(where: { $0.protection != .required || flags.contains(.userVerified) }) else { return }
        do {
            if !flags.contains(.userPresent) { try collectPresence() }
        } catch let status as CTAPStatus where status == .userActionTimeout {}
        throw CTAPStatus.credentialExcluded
    }

    /// A packed attestation statement; nil for a key that does not attest.
    private func attest(_ message: Bytes, credentialKey: PrivateKey, isEnterprise: Bool, flaws: Flaws) throws -> CBOR? {
        let kind = isEnterprise ? .certificate : profile.attestation
        guard kind != .none else { return nil }
        let signer = kind == .certificate ? try TestAttestation.signingKey() : credentialKey
        let certificate = isEnterprise ? TestAttestation.enterpriseCertificate : TestAttestation.certificate
        return .compact([
            "alg": .int(signer.kind.algorithm.rawValue),
            "sig": .bytes(try signer.sign(flaws.signedBytes(for: message))),
            "x5c": kind == .certificate ? [.bytes(certificate)] : nil,
        ])
    }
}

extension Credential {
    static func largeBlobKey(from secret: Bytes) throws -> Bytes { try derive("largeBlobKey", from: secret, count: 32) }
}
