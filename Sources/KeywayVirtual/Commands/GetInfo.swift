extension CommandHandler {
    /// The reply to getInfo, as the profile edits it.
    func encodedInfo() throws -> Bytes {
        var reply = try getInfo().cbor
        profile.editInfo?(&reply)
        return reply.encoded
    }

    /// CTAP 2.2, 6.4.
    private func getInfo() throws -> CTAP2.GetInfo.Response {
        var info = CTAP2.GetInfo.Response()
        info.versions = profile.versions.filter { $0 != "U2F_V2" || allowsU2F }
        info.extensions = profile.extensions
        info.aaguid = KeyInfo.virtualAAGUID
        info.options = options
        info.maxMsgSize = profile.maxMessageSize
        info.pinUvAuthProtocols = profile.pinProtocols
        info.maxCredentialCountInList = profile.maxCredentialCountInList
        if profile.maxCredentialIDLength != nil { info.maxCredentialIdLength = profile.longestCredentialID }
        if profile.speaksCTAP21 || profile.versions.contains("FIDO_2_1_PRE") {
            if !profile.transports.isEmpty { info.transports = profile.transports }
            info.algorithms = profile.algorithms.filter { profile.keyKind(for: $0) != nil }.map { .init($0) }
        }
        // Late firmware for the CTAP 2.1 preview already has these two members.
        info.firmwareVersion = profile.firmwareVersion ?? (profile.speaksCTAP21 ? 1 : nil)
        if info.firmwareVersion != nil, profile.supports("clientPin") { info.minPINLength = settings.minPINLength }
        if profile.speaksCTAP21 { addCTAP21Members(to: &info) }
        try addCTAP22Members(to: &info)
        return info
    }

    var freeSlots: Int { max(profile.discoverableSlots - settings.discoverableCount, 0) }

    /// The profile's options, with the current values of those that can change.
    private var options: [String: Bool] {
        let hasFinger = settings.fingerprintCount > 0
        let current: KeyValuePairs = [
            "clientPin": hasPIN, "uv": canVerify, "bioEnroll": hasFinger, "userVerificationMgmtPreview": hasFinger,
            "ep": settings.enterpriseAttestation, "alwaysUv": settings.alwaysUV,
            "makeCredUvNotRqd": profile.enables("makeCredUvNotRqd") && !settings.alwaysUV,
        ]
        var options = profile.options
        for (name, value) in current { options[name]? = value }
        if profile.claimsUV { options["uv"] = true }
        return options
    }

    private func addCTAP21Members(to info: inout CTAP2.GetInfo.Response) {
        if profile.enables("largeBlobs") { info.maxSerializedLargeBlobArray = profile.maxLargeBlobArraySize }
        if profile.supports("clientPin") { info.forcePINChange = settings.mustChangePIN }
        if profile.extensions.contains("credBlob") { info.maxCredBlobLength = profile.maxCredBlobLength }
        if profile.enables("setMinPINLength") { info.maxRPIDsForSetMinPINLength = profile.maxRPIDsForMinPINLength }
        if profile.supports("uv") {
            info.preferredPlatformUvAttempts = profile.fingerprintTries
            // The FIDO registry's code for a fingerprint.
            if profile.hasFingerprintReader || profile.enables("plat") { info.uvModality = 2 }
        }
        if profile.enables("rk") { info.remainingDiscoverableCredentials = freeSlots }
    }

    private func addCTAP22Members(to info: inout CTAP2.GetInfo.Response) throws {
        info.transportsForReset = profile.transportsForReset
        info.maxPINLength = profile.maxPINLength
        if profile.speaksCTAP22 {
            if profile.attestation != .none { info.attestationFormats = ["packed"] }
            if profile.enables("authnrCfg") {
                info.authenticatorConfigCommands = CTAP2.Config.Subcommand.allCases.filter(implements).map(\.rawValue)
            }
        }
        let state = try store.ctap22State()
        if profile.longTouchForReset != nil { info.longTouchForReset = state.needsLongTouchForReset }
        if profile.pinComplexityPolicy != nil { info.pinComplexityPolicy = state.enforcesPINComplexity }
        guard profile.hasPersistentToken else { return }
        info.encIdentifier = try encrypt(state.identifier, as: "encIdentifier", token: state.persistentToken)
        info.encCredStoreState = try encrypt(state.storeState, as: "encCredStoreState", token: state.persistentToken)
    }

    /// Encrypts a member under a new IV, so that only a holder of the persistent token can recognise the key by it.
    private func encrypt(_ value: Bytes, as member: String, token: Bytes) throws -> Bytes {
        // An absent HKDF salt equals the 32 zero bytes that CTAP gives.
        let (key, iv) = (try Crypto.hkdf(key: token, info: Bytes(member.utf8), count: 16), try Crypto.random(16))
        return try iv + AES.cbc(encrypting: true, value, key: key, iv: iv)
    }
}
