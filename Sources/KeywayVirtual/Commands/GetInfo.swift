extension Firmware {
    /// CTAP 2.1, 6.4.
    func getInfo() -> CBOR {
        var info = CBOR.compact([
            0x01: Self.list(profile.versions.filter { $0 != "U2F_V2" || allowsU2F }.map(CBOR.text)),
            0x02: Self.list(profile.extensions.map(CBOR.text)),
            0x03: .bytes(KeyInfo.virtualAAGUID),
            0x04: .map(Dictionary(uniqueKeysWithValues: options.map { (CBOR.text($0), CBOR.bool($1)) })),
            0x05: profile.maxMessageSize.map(CBOR.int),
            0x06: Self.list(profile.pinProtocols.map(CBOR.int)),
        ])
        info[0x07] = profile.maxCredentialCountInList.map(CBOR.int)
        if profile.maxCredentialIDLength != nil { info[0x08] = .int(profile.longestCredentialID) }
        if profile.speaksCTAP21 || profile.versions.contains("FIDO_2_1_PRE") {
            info[0x09] = Self.list(profile.transports.map(CBOR.text))
            if !profile.algorithms.isEmpty { info[0x0A] = .parameters(profile.algorithms) }
        }
        if profile.speaksCTAP21 { addCTAP21Members(to: &info) }
        profile.editInfo?(&info)
        return info
    }

    private var options: [String: Bool] {
        let hasFinger = settings.fingerprintCount > 0
        let current = [
            "clientPin": hasPIN, "uv": canVerify, "bioEnroll": hasFinger, "userVerificationMgmtPreview": hasFinger,
            "ep": settings.enterpriseAttestation, "alwaysUv": settings.alwaysUV,
            "makeCredUvNotRqd": profile.enables("makeCredUvNotRqd") && !settings.alwaysUV,
        ]
        return profile.options.merging(current.filter { profile.supports($0.key) }) { $1 }
    }

    private func addCTAP21Members(to info: inout CBOR) {
        if profile.enables("largeBlobs") { info[0x0B] = .int(profile.maxLargeBlobArraySize) }
        if profile.supports("clientPin") {
            info[0x0C] = .bool(settings.mustChangePIN)
            info[0x0D] = .int(settings.minPINLength)
        }
        info[0x0E] = 1  // The firmware version.
        if profile.extensions.contains("credBlob") { info[0x0F] = .int(profile.maxCredBlobLength) }
        if profile.enables("setMinPINLength") { info[0x10] = .int(profile.maxRPIDsForMinPINLength) }
        if profile.supports("uv") {
            info[0x11] = .int(profile.fingerprintTries)
            info[0x12] = 2  // The FIDO registry's code for a fingerprint.
        }
        if profile.enables("rk") { info[0x14] = .int(freeSlots) }
    }

    var freeSlots: Int { max(profile.discoverableSlots - settings.discoverableCount, 0) }

    private static func list(_ elements: [CBOR]) -> CBOR? { elements.isEmpty ? nil : .array(elements) }
}
