extension Firmware {
    /// CTAP 2.1, 6.1.2; the numbers are its steps.
    func makeCredential(_ parameters: Parameters) throws -> CBOR {
        let clientDataHash = try parameters.required(1, \.bytes)
        let rp = try parameters.nested(2)
        _ = try rp.optional("name", \.text)
        let user = try Credential.User(parameters.nested(3))
        guard let offered = try parameters.publicKeyEntries(4, member: "alg", \.int) else {
            throw CTAPStatus.missingParameter
        }
        let excluded = try credentialList(5, in: parameters) ?? []
        // 1, 2
        var request = try ceremony(
            rpID: rp.required("id", \.text), clientDataHash: clientDataHash, in: parameters, from: 7)
        // 3
        guard let kind = offered.map(COSEAlgorithm.init).first(where: profile.algorithms.contains)?.keyKind else {
            throw CTAPStatus.unsupportedAlgorithm
        }
        // 5
        let isDiscoverable = try request.options.optional("rk", \.bool) == true
        if isDiscoverable, !profile.enables("rk") { throw CTAPStatus.unsupportedOption }
        if try request.options.optional("up", \.bool) == false { throw CTAPStatus.invalidOption }
        // 6 to 8
        try applyAlwaysUV(to: &request)
        if isProtected, request.proof == nil, !request.wantsBuiltInVerification,
            isDiscoverable || !profile.enables("makeCredUvNotRqd")
        {
            throw hasPIN ? verificationMissing : .operationDenied
        }
        // 9, and the inputs of 15, which are checked before the user is troubled
        let isEnterprise = try grantsEnterpriseAttestation(parameters.optional(10, \.unsigned), to: request.rpID)
        let extensions = try creationExtensions(
            parameters.nested(6), rpID: request.rpID, isDiscoverable: isDiscoverable)
        // 11 to 14
        var flags = try verify(request, for: .makeCredential)
        try refuse(excluded, rpIDHash: request.rpIDHash, flags: flags)
        try confirmPresence(&flags)
        // 16 to 18
        if isDiscoverable, controls.takeFullStore() { throw CTAPStatus.keyStoreFull }
        let flaws = controls.takeFlaws(of: CTAPCommand.makeCredential.name, isAssertion: false)
        let (credential, key) = try store.makeCredential(
            kind, rpIDHash: request.rpIDHash, idLength: profile.credentialIDLength
        ) { credential, secret in
            credential.rpID = request.rpID
            credential.isDiscoverable = isDiscoverable
            credential.user = isDiscoverable ? user : nil
            credential.protection = extensions.protection
            credential.credBlob = extensions.credBlob
            credential.backupFlags = flaws.backupFlags ?? credential.backupFlags
            if extensions.wantsLargeBlobKey { credential.largeBlobKey = try Credential.largeBlobKey(from: secret) }
        }
        // 19
        let idLength = Bytes(bigEndian: UInt16(clamping: credential.id.count))
        let data = authenticatorData(
            rpIDHash: request.rpIDHash, flags: flaws.flags(flags, of: credential),
            signCount: flaws.signCount ?? credential.signCount ?? 0,
            credential: [KeyInfo.virtualAAGUID, idLength, credential.id, try key.publicKey.cose().encoded].flatMap {
                $0
            },
            extensions: extensions.outputs)
        let statement = try attest(data + clientDataHash, credentialKey: key, isEnterprise: isEnterprise, flaws: flaws)
        return .compact([
            1: statement == nil ? "none" : "packed", 2: .bytes(data), 3: statement ?? [:], 4: isEnterprise ? true : nil,
            5: credential.largeBlobKey.map(CBOR.bytes),
        ])
    }

    private func grantsEnterpriseAttestation(_ kind: Int?, to rpID: String) throws -> Bool {
        guard let kind, profile.speaksCTAP21 else { return false }
        guard settings.enterpriseAttestation else { throw CTAPStatus.invalidParameter }
        // 1 leaves the choice to the key's own list; with 2, the client has chosen.
        guard kind == 1 || kind == 2 else { throw CTAPStatus.invalidOption }
        return kind == 2 || profile.enterpriseRPIDs.contains(rpID)
    }

    /// Admits to an excluded credential only after asking for a touch, and to a protected one only after verification.
    private func refuse(_ excluded: [Bytes], rpIDHash: Bytes, flags: AuthenticatorData.Flags) throws {
        guard !excluded.isEmpty else { return }
        let held = try store.read { try $0.credentials(ids: excluded, rpIDHash: rpIDHash) }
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
        let signer = kind == .certificate ? try Attestation.signingKey() : credentialKey
        let certificate = isEnterprise ? Attestation.enterpriseCertificate : Attestation.certificate
        return .compact([
            "alg": .int(signer.kind.algorithm.rawValue), "sig": .bytes(try flaws.sign(message, with: signer)),
            "x5c": kind == .certificate ? [.bytes(certificate)] : nil,
        ])
    }
}

extension Credential {
    static func largeBlobKey(from secret: Bytes) throws -> Bytes { try derive("largeBlobKey", from: secret, count: 32) }
}
