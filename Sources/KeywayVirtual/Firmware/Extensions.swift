/// What a registration's extensions add to the credential, and their outputs.
struct CreationExtensionWork {
    var protection = Credential.Protection.optional
    var credBlob: Bytes?
    var wantsLargeBlobKey = false
    var isThirdPartyPayment = false
    /// From hmac-secret-mc. Its output needs the new credential, and so is not yet in ``outputs``.
    var hmacSecret: HMACSecretRequest?
    var outputs = CTAP2.MakeCredential.ExtensionOutputs()
}

/// What an assertion's extensions ask of each credential.
struct AssertionExtensionWork {
    var hmacSecret: HMACSecretRequest?
    var wantsCredBlob = false
    var wantsLargeBlobKey = false
    var wantsThirdPartyPayment = false
}

/// The decrypted salts of hmac-secret or hmac-secret-mc, and the secret to encrypt the results with.
struct HMACSecretRequest {
    let salts: Bytes
    let secret: CTAP2.SharedSecret

    /// Nil for a credential that has no secrets.
    func output(for credential: Credential, isVerified: Bool) throws -> Bytes? {
        guard !credential.hmacSecrets.isEmpty else { return nil }
        let key = Bytes(isVerified ? credential.hmacSecrets.suffix(32) : credential.hmacSecrets.prefix(32))
        return try secret.encrypt(salts.chunks(of: 32).flatMap { try Crypto.hmacSHA256(key: key, $0) })
    }
}

/// CTAP 2.2, section 12. The inputs of an extension that the profile lacks were not decoded, and so are nil here.
extension CommandHandler {
    func creationExtensions(_ inputs: CTAP2.MakeCredential.ExtensionInputs, rpID: String, isDiscoverable: Bool) throws
        -> CreationExtensionWork
    {
        var work = CreationExtensionWork()
        if let level = inputs.credProtect {
            guard let protection = Credential.Protection(rawValue: level) else { throw CTAPStatus.invalidOption }
            (work.protection, work.outputs.credProtect) = (protection, level)
        }
        if let blob = inputs.credBlob {
            work.credBlob = blob.count <= profile.maxCredBlobLength ? blob : nil
            work.outputs.credBlob = work.credBlob != nil
        }
        if inputs.hmacSecret == true { work.outputs.hmacSecret = true }
        if let input = inputs.hmacSecretMC {
            guard inputs.hmacSecret == true else { throw CTAPStatus.missingParameter }
            work.hmacSecret = try decrypt(input)
        }
        if settings.minPINLengthRPIDs.contains(rpID) {
            if inputs.minPinLength == true { work.outputs.minPinLength = settings.minPINLength }
            if inputs.pinComplexityPolicy == true {
                work.outputs.pinComplexityPolicy = try store.ctap22State().enforcesPINComplexity
            }
        }
        work.isThirdPartyPayment = inputs.thirdPartyPayment == true
        work.wantsLargeBlobKey = try wantsLargeBlobKey(inputs.largeBlobKey)
        if work.wantsLargeBlobKey, !isDiscoverable { throw CTAPStatus.invalidOption }
        return work
    }

    func assertionExtensions(_ inputs: CTAP2.GetAssertion.ExtensionInputs, wantsPresence: Bool) throws
        -> AssertionExtensionWork
    {
        var work = AssertionExtensionWork()
        work.wantsCredBlob = inputs.credBlob == true
        work.wantsThirdPartyPayment = inputs.thirdPartyPayment == true
        work.wantsLargeBlobKey = try wantsLargeBlobKey(inputs.largeBlobKey)
        if let input = inputs.hmacSecret {
            guard wantsPresence else { throw CTAPStatus.unsupportedOption }
            work.hmacSecret = try decrypt(input)
        }
        return work
    }

    func outputs(of work: AssertionExtensionWork, for credential: Credential, isVerified: Bool) throws
        -> CTAP2.GetAssertion.ExtensionOutputs
    {
        try .init { outputs in
            if work.wantsCredBlob { outputs.credBlob = credential.credBlob ?? [] }
            if work.wantsThirdPartyPayment { outputs.thirdPartyPayment = try store.isThirdPartyPayment(credential) }
            outputs.hmacSecret = try work.hmacSecret?.output(for: credential, isVerified: isVerified)
        }
    }

    private func decrypt(_ input: CTAP2.HMACSecretInput) throws -> HMACSecretRequest {
        let secret = try sharedSecret(pinProtocol(input.pinUvAuthProtocol ?? 1), peer: input.keyAgreement)
        try secret.check(input.saltAuth, message: input.saltEnc)
        guard let salts = try secret.decrypt(input.saltEnc), salts.count == 32 || salts.count == 64 else {
            throw CTAPStatus.invalidParameter
        }
        return HMACSecretRequest(salts: salts, secret: secret)
    }

    /// CTAP allows this input to be true or absent, but not false.
    private func wantsLargeBlobKey(_ input: Bool?) throws -> Bool {
        if input == false { throw CTAPStatus.invalidOption }
        return input == true
    }
}
