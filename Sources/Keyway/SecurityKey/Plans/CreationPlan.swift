import FoundationEssentials

/// What to ask of one key for a registration: a pure function of its getInfo and the options.
struct CreationPlan: Equatable {
    let usesU2F: Bool
    /// Whether U2F would make the same credential without the PIN that the key demands of a CTAP2 registration.
    let canAvoidPINThroughU2F: Bool
    let algorithms: [COSEAlgorithm]
    let isDiscoverable: Bool
    /// Whether it is a conditional create on the virtual passkey provider, which needs no gesture and verifies nobody.
    let isUnasked: Bool
    let verification: VerificationPlan
    let excludedIDs: [Bytes]
    let protection: CredentialProtection?
    let hmacSecret: Bool
    /// The salts for hmac-secret-mc, joined; empty unless prf is to be evaluated during the registration.
    let prfSalts: Bytes
    let largeBlobKey: Bool
    let credentialBlob: Bytes?
    let minimumPINLength: Bool
    let wantsEnterpriseAttestation: Bool
    let attestationFormats: [String]

    /// With `storesOnlyIfRequired`, residentKey=preferred is treated as discouraged.
    init(_ request: CreationRequest, info: KeyInfo, key: AuthenticatorDescription, storesOnlyIfRequired: Bool = false)
        throws
    {
        let (options, inputs) = (request.options, request.options.extensions)
        try Self.checkCapabilities(for: options, info: info, key: key)
        usesU2F = !info.speaksCTAP2
        algorithms = try Self.sharedAlgorithms(options.effectiveAlgorithms, info: info, key: key)
        excludedIDs = info.usableIDs(in: options.excludeCredentials)

        let mustStore = options.residentKey == .required || inputs.largeBlob == .required
        let mayStore =
            options.residentKey == .preferred && !storesOnlyIfRequired && info.remainingDiscoverableCredentials != 0
        isDiscoverable = mustStore || mayStore && info.has("rk")

        // A credential that only a verified user may use would be useless on a key that cannot verify one.
        let wantsStrictProtection = inputs.credentialProtection == .userVerificationRequired
        let canProtect =
            info.extensions.contains("credProtect")
            && (!wantsStrictProtection || info.isProtected || inputs.enforcesCredentialProtection)
        protection = canProtect ? inputs.credentialProtection : nil
        hmacSecret = (inputs.wantsPRF || inputs.hmacCreateSecret) && info.extensions.contains("hmac-secret")
        let evaluatesPRF = hmacSecret && info.extensions.contains("hmac-secret-mc") && info.isProtected
        prfSalts = evaluatesPRF ? Bytes(try (inputs.prfInputs?.salts() ?? []).joined()) : []
        largeBlobKey = inputs.largeBlob != .discouraged && isDiscoverable && info.hasLargeBlobs
        credentialBlob = inputs.credentialBlob.flatMap { blob in
            let fits = info.extensions.contains("credBlob") && (1...info.maxCredentialBlobLength).contains(blob.count)
            return fits ? blob.octets : nil
        }
        minimumPINLength = inputs.minimumPINLength && info.extensions.contains("minPinLength")
        wantsEnterpriseAttestation = options.attestation == .enterprise && info.has("ep")
        // A format's name has at most 32 bytes, and the list must fit the key's message size.
        let formats = options.attestationFormats.filter { $0.utf8.count <= 32 }.prefix(8)
        attestationFormats = info.takesAttestationFormats ? Array(formats) : []

        // Before CTAP 2.1 a key with a PIN wants it for every registration; since, for every discoverable one.
        let keyInsists = info.isProtected && (mustStore || !info.has("makeCredUvNotRqd"))
        var wanted = options.userVerification
        if isDiscoverable || !prfSalts.isEmpty, wanted == .discouraged { wanted = .preferred }
        if keyInsists || protection == .userVerificationRequired { wanted = .required }
        isUnasked =
            options.isConditional && info.isVirtual && info.attachment == .platform
            && options.userVerification != .required
        verification =
            try isUnasked ? .nobody : VerificationPlan(wanted, info: info, key: key, allowsPIN: request.allowsPIN)

        let isPlainSecondFactor =
            options.userVerification == .discouraged && !isDiscoverable && protection == nil && !hmacSecret
            && credentialBlob == nil && !minimumPINLength && !wantsEnterpriseAttestation
            && options.effectiveAlgorithms.contains(.es256)
        canAvoidPINThroughU2F =
            keyInsists && isPlainSecondFactor && info.versions.contains("U2F_V2") && !info.speaksCTAP21
            && !info.has("alwaysUv") && !info.hasBuiltInVerification
    }

    private static func checkCapabilities(for options: CreationOptions, info: KeyInfo, key: AuthenticatorDescription)
        throws
    {
        if options.authenticatorAttachment == .platform, info.attachment != .platform {
            throw KeywayError(
                .missingCapability, "the server demands a platform authenticator, and \(key) is a security key",
                remedy: "have the server allow cross-platform authenticators")
        }
        if options.authenticatorAttachment == .crossPlatform, info.attachment == .platform {
            throw KeywayError(
                .missingCapability, "the server demands a security key, and \(key) is a platform authenticator")
        }
        let inputs = options.extensions
        let mustProtect = inputs.enforcesCredentialProtection && inputs.credentialProtection?.rawValue ?? 0 > 1
        let demands: KeyValuePairs = [
            "discoverable credentials": options.residentKey == .required && !info.has("rk"),
            "user verification": options.userVerification == .required && !info.speaksCTAP2,
            "credProtect": mustProtect && !info.extensions.contains("credProtect"),
            "large blobs": inputs.largeBlob == .required && !(info.hasLargeBlobs && info.has("rk")),
        ]
        let missing = demands.filter(\.value).map(\.key)
        guard !missing.isEmpty else { return }
        let reason = info.speaksCTAP2 ? "" : ": it speaks only U2F"
        throw KeywayError.lacks(
            "\(missing.joined(separator: " and ")), which the options require\(reason)", key,
            remedy: missing.contains("user verification") ? .useVerifyingKey(key) : nil)
    }

    /// These come before any other that the server lists earlier, because some keys put other numbers to their own use:
    /// CanoKey takes ML-DSA-44's for SM2.
    private static let preferredAlgorithms: [COSEAlgorithm] = [.es256, .es384, .es512, .edDSA, .ed448, .rs256]

    /// The algorithms to offer the key, in the server's order but with the preferred ones first.
    private static func sharedAlgorithms(_ offered: [COSEAlgorithm], info: KeyInfo, key: AuthenticatorDescription)
        throws -> [COSEAlgorithm]
    {
        let supported = info.speaksCTAP2 ? info.algorithms : [.es256]
        var seen = Set<COSEAlgorithm>()
        let shared = offered.filter { seen.insert($0).inserted && (supported.isEmpty || supported.contains($0)) }
            .filter { !info.meansSM2(by: $0) }
        guard !shared.isEmpty else {
            let names = info.speaksCTAP2 ? info.algorithmNames : supported.map(\.description)
            throw noSharedAlgorithm(offered, supported: names, key: key)
        }
        let ranked = shared.filter(preferredAlgorithms.contains) + shared.filter { !preferredAlgorithms.contains($0) }
        // A key that lists none picks for itself, from few enough to fit its message size.
        return Array(ranked.prefix(supported.isEmpty ? 8 : 1))
    }

    static func noSharedAlgorithm(_ offered: [COSEAlgorithm], supported: [String], key: AuthenticatorDescription)
        -> KeywayError
    {
        func list(_ names: [String]) -> String { names.prefix(16).joined(separator: ", ") }
        return KeywayError(
            .noSharedAlgorithm,
            "no algorithm in common: the server accepts \(list(offered.map(\.description))), and \(key) has "
                + (supported.isEmpty ? "none of them" : list(supported)),
            remedy: "have the server accept ES256, which every security key has")
    }
}
