internal import KeywayStorage

extension Firmware {
    private enum Subcommand: Int {
        case getPINRetries = 1
        case getKeyAgreement, setPIN, changePIN, getPINToken, getTokenUsingUV, getUVRetries
        case getTokenUsingPIN = 9
    }

    private var needsPowerCycle: Bool { power.wrongPINsInARow >= 3 }

    /// CTAP 2.1, 6.5.5.
    func clientPIN(_ parameters: Parameters) throws -> CBOR? {
        guard let subcommand = Subcommand(rawValue: try parameters.required(2, \.int)), implements(subcommand) else {
            throw CTAPStatus.invalidSubcommand
        }
        func chosenProtocol() throws -> PINProtocol { try pinProtocol(parameters.optional(1, \.int)) }
        func secret() throws -> SharedSecret { try sharedSecret(chosenProtocol(), peerIn: parameters, at: 3) }
        switch subcommand {
        case .getPINRetries:
            // The specification is silent here; this is what YubiKeys answer, and python-fido2's suite expects.
            guard hasPIN else { throw CTAPStatus.pinNotSet }
            return .compact([3: .int(settings.pinTries), 4: profile.speaksCTAP21 ? .bool(needsPowerCycle) : nil])
        case .getUVRetries: return [5: .int(settings.pinTries > 0 ? settings.fingerTries : 0)]
        case .getKeyAgreement:
            var key = try session.agreementKey(for: chosenProtocol()).publicKey.cose()
            key[3] = -25  // ECDH-ES+HKDF-256, which CTAP has keys name although it is not what they do.
            return [1: key]
        case .setPIN: try setPIN(parameters, under: secret())
        case .changePIN: try changePIN(parameters, under: secret())
        case .getPINToken:
            guard parameters[9] == nil, parameters[10] == nil else { throw CTAPStatus.invalidParameter }
            let (secret, permitted) = (try secret(), allowsPINInCeremonies ? Token.Permissions.ceremonies : [])
            try checkPIN(parameters.required(6, \.bytes), under: secret)
            if settings.mustChangePIN { throw CTAPStatus.pinInvalid }
            return try issueToken(
                tokensHavePermissions ? permitted : .all, rpID: nil, carriesPresence: false, under: secret)
        case .getTokenUsingPIN, .getTokenUsingUV:
            return try getToken(parameters, usingPIN: subcommand == .getTokenUsingPIN, under: secret())
        }
        return nil
    }

    func sharedSecret(_ pinProtocol: PINProtocol, peerIn parameters: Parameters, at key: CBOR) throws -> SharedSecret {
        let peer = CBOR.map(try parameters.required(key, \.map))
        return try SharedSecret(pinProtocol, own: session.agreementKey(for: pinProtocol), peer: peer)
    }

    private func implements(_ subcommand: Subcommand) -> Bool {
        switch subcommand {
        case .getKeyAgreement: true
        case .getPINRetries, .setPIN, .changePIN, .getPINToken: profile.supports("clientPin")
        case .getTokenUsingPIN: profile.supports("clientPin") && tokensHavePermissions
        case .getTokenUsingUV: profile.supports("uv") && tokensHavePermissions
        case .getUVRetries: profile.supports("uv")
        }
    }

    private func setPIN(_ parameters: Parameters, under secret: SharedSecret) throws {
        let (tag, encrypted) = (try parameters.required(4, \.bytes), try parameters.required(5, \.bytes))
        try secret.check(tag, message: encrypted)
        try store.changeSettings { settings in
            guard settings.pinHash == nil else { throw CTAPStatus.pinAuthInvalid }
            try settings.setPIN(newPIN(encrypted, under: secret))
        }
    }

    private func changePIN(_ parameters: Parameters, under secret: SharedSecret) throws {
        let (tag, encrypted) = (try parameters.required(4, \.bytes), try parameters.required(5, \.bytes))
        let current = try parameters.required(6, \.bytes)
        try secret.check(tag, message: encrypted + current)
        try checkPIN(current, under: secret)
        try store.changeSettings { try $0.setPIN(newPIN(encrypted, under: secret)) }
        power.tokenGeneration += 1
    }

    private func newPIN(_ encrypted: Bytes, under secret: SharedSecret) throws -> Bytes {
        guard var pin = try secret.decrypt(encrypted) else { throw CTAPStatus.pinAuthInvalid }
        guard pin.count == 64 else { throw CTAPStatus.invalidParameter }
        while pin.last == 0 { pin.removeLast() }
        return pin
    }

    private func getToken(_ parameters: Parameters, usingPIN: Bool, under secret: SharedSecret) throws -> CBOR {
        let requested = try parameters.required(9, \.unsigned)
        let rpID = try parameters.optional(10, \.text)
        let encryptedHash = usingPIN ? try parameters.required(6, \.bytes) : nil
        guard requested != 0 else { throw CTAPStatus.invalidParameter }
        let permissions = Token.Permissions(rawValue: requested).intersection(.all)
        guard permissions.isSubset(of: grantable(usingPIN: usingPIN)) else { throw CTAPStatus.unauthorizedPermission }
        if let encryptedHash {
            try checkPIN(encryptedHash, under: secret)
            if settings.mustChangePIN { throw CTAPStatus.pinPolicyViolation }
        } else {
            guard canVerify else { throw CTAPStatus.notAllowed }
            try verifyUser()
        }
        return try issueToken(permissions, rpID: rpID, carriesPresence: !usingPIN, under: secret)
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

    /// Spends a try, then compares. Both are one transaction, on disk before the verdict leaves the key: were they
    /// two, eight processes that gave the right PIN at once would find the key blocked.
    private func checkPIN(_ encryptedHash: Bytes, under secret: SharedSecret) throws {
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
