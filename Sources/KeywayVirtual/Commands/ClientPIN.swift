internal import KeywayStorage

typealias ClientPIN = CTAP2.ClientPIN

extension CommandHandler {
    private var needsPowerCycle: Bool { power.wrongPINsInARow >= 3 }

    /// CTAP 2.2, 6.5.5.
    func clientPIN(_ request: ClientPIN.Request) throws -> ClientPIN.Response? {
        guard let subcommand = request.subcommand, implements(subcommand) else { throw CTAPStatus.invalidSubcommand }
        func secret() throws -> CTAP2.SharedSecret {
            try sharedSecret(pinProtocol(request.pinUvAuthProtocol), peer: required(request.keyAgreement))
        }
        switch subcommand {
        case .getPINRetries:
            // CTAP does not say what a key without a PIN answers. python-fido2's suite expects this, as real keys do it.
            guard hasPIN else { throw CTAPStatus.pinNotSet }
            let state =
                needsPowerCycle || profile.keepsPowerCycleState && settings.pinTries <= Settings.maximumPINTries - 3
            return .init {
                ($0.pinRetries, $0.powerCycleState) = (settings.pinTries, profile.speaksCTAP21 ? state : nil)
            }
        case .getUVRetries: return .init { $0.uvRetries = settings.pinTries > 0 ? settings.fingerTries : 0 }
        case .getKeyAgreement:
            let key = try session.agreementKey(for: pinProtocol(request.pinUvAuthProtocol))
            return try .init { $0.keyAgreement = try key.keyAgreementCOSE() }
        case .setPIN: try setPIN(request, under: secret())
        case .changePIN: try changePIN(request, under: secret())
        case .getPINToken:
            guard request.permissions == nil, request.rpID == nil else { throw CTAPStatus.invalidParameter }
            let (secret, permitted) = (try secret(), allowsPINInCeremonies ? Token.Permissions.ceremonies : [])
            try checkPIN(required(request.pinHashEnc), under: secret)
            if settings.mustChangePIN { throw CTAPStatus.pinInvalid }
            return try issueToken(
                tokensHavePermissions ? permitted : .all, rpID: nil, carriesPresence: false, under: secret)
        case .getTokenUsingPIN, .getTokenUsingUV:
            return try getToken(request, usingPIN: subcommand == .getTokenUsingPIN, under: secret())
        }
        return nil
    }

    func sharedSecret(_ pinProtocol: CTAP2.PINProtocol, peer: CBOR) throws -> CTAP2.SharedSecret {
        guard peer.map != nil else { throw CTAPStatus.cborUnexpectedType }
        return try CTAP2.SharedSecret(pinProtocol, own: session.agreementKey(for: pinProtocol), peer: peer)
    }

    private func implements(_ subcommand: ClientPIN.Subcommand) -> Bool {
        switch subcommand {
        case .getKeyAgreement: true
        case .getPINRetries, .setPIN, .changePIN, .getPINToken: profile.supports("clientPin")
        case .getTokenUsingPIN: profile.supports("clientPin") && tokensHavePermissions
        case .getTokenUsingUV: profile.supports("uv") && tokensHavePermissions
        case .getUVRetries: profile.supports("uv")
        }
    }

    private func setPIN(_ request: ClientPIN.Request, under secret: CTAP2.SharedSecret) throws {
        let (tag, encrypted) = (try required(request.pinUvAuthParam), try required(request.newPinEnc))
        try secret.check(tag, message: encrypted)
        try store.write { tables in
            guard try tables.settings().pinHash == nil else { throw CTAPStatus.pinAuthInvalid }
            try tables.setPIN(newPIN(encrypted, under: secret), profile: profile)
        }
    }

    private func changePIN(_ request: ClientPIN.Request, under secret: CTAP2.SharedSecret) throws {
        let (tag, encrypted) = (try required(request.pinUvAuthParam), try required(request.newPinEnc))
        let current = try required(request.pinHashEnc)
        try secret.check(tag, message: encrypted + current)
        try checkPIN(current, under: secret)
        try store.write { tables in
            try tables.setPIN(newPIN(encrypted, under: secret), profile: profile)
            try tables.changeCTAP22State { try $0.revokePersistentToken() }
        }
        power.tokenGeneration += 1
    }

    private func newPIN(_ encrypted: Bytes, under secret: CTAP2.SharedSecret) throws -> Bytes {
        guard var pin = try secret.decrypt(encrypted) else { throw CTAPStatus.pinAuthInvalid }
        guard pin.count == 64 else { throw CTAPStatus.invalidParameter }
        while pin.last == 0 { pin.removeLast() }
        return pin
    }

    private func getToken(_ request: ClientPIN.Request, usingPIN: Bool, under secret: CTAP2.SharedSecret) throws
        -> ClientPIN.Response
    {
        let requested = try required(request.permissions)
        let encryptedHash = usingPIN ? try required(request.pinHashEnc) : nil
        guard !requested.isEmpty else { throw CTAPStatus.invalidParameter }
        // Permissions that the key does not know are ignored. The persistent token's cannot be combined with another.
        let permissions = requested.intersection(.all)
        let isPersistent = profile.hasPersistentToken && requested.contains(.persistentCredentialListing)
        guard permissions.isSubset(of: isPersistent ? [] : grantable(usingPIN: usingPIN)) else {
            throw CTAPStatus.unauthorizedPermission
        }
        if let encryptedHash {
            try checkPIN(encryptedHash, under: secret)
            if settings.mustChangePIN { throw CTAPStatus.pinPolicyViolation }
        } else {
            guard canVerify else { throw CTAPStatus.notAllowed }
            try verifyUser()
        }
        if isPersistent {
            let token = try store.ctap22State().persistentToken
            return try .init { $0.pinUvAuthToken = try secret.encrypt(token) }
        }
        return try issueToken(permissions, rpID: request.rpID, carriesPresence: !usingPIN, under: secret)
    }

    private func grantable(usingPIN: Bool) -> Token.Permissions {
        var permissions: Token.Permissions = !usingPIN || allowsPINInCeremonies ? .ceremonies : []
        if profile.managesCredentials { permissions.insert(.credentialManagement) }
        if profile.enables("largeBlobs") { permissions.insert(.largeBlobWrite) }
        if usingPIN ? profile.hasFingerprintReader : profile.enables("uvBioEnroll") {
            permissions.insert(.bioEnrollment)
        }
        if profile.enables(usingPIN ? "authnrCfg" : "uvAcfg") { permissions.insert(.config) }
        return permissions
    }

    /// Spends a PIN try, compares the hash, and restores the tries if it is right.
    ///
    /// It is one transaction, on disk before the key answers. With two, eight processes that gave the right PIN at once
    /// could spend all the tries before any restored them.
    private func checkPIN(_ encryptedHash: Bytes, under secret: CTAP2.SharedSecret) throws {
        let (isRight, triesLeft) = try store.write { tables in
            var settings = try tables.settings()
            guard let hash = settings.pinHash else { throw CTAPStatus.pinNotSet }
            guard settings.pinTries > 0 else { throw CTAPStatus.pinBlocked }
            guard !needsPowerCycle else { throw CTAPStatus.pinAuthBlocked }
            settings.pinTries -= 1
            try tables.save(settings)
            guard Crypto.equalInConstantTime(try secret.decrypt(encryptedHash) ?? [], hash) else {
                return (false, settings.pinTries)
            }
            (settings.pinTries, settings.fingerTries) = (Settings.maximumPINTries, profile.fingerprintTries)
            try tables.save(settings)
            return (true, settings.pinTries)
        }
        controls.change { $0.counts.pinChecks += 1 }
        power.wrongPINsInARow = isRight ? 0 : power.wrongPINsInARow + 1
        guard !isRight else { return }
        session.forgetAgreementKey(for: secret.pinProtocol)
        throw triesLeft == 0 ? CTAPStatus.pinBlocked : needsPowerCycle ? .pinAuthBlocked : .pinInvalid
    }
}
