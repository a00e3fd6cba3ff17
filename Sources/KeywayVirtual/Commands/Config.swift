internal import KeywayStorage

extension CommandHandler {
    /// CTAP 2.2, 6.11.
    func config(_ request: CTAP2.Config.Request) throws {
        guard let subcommand = request.subcommand, implements(subcommand) else { throw CTAPStatus.invalidParameter }
        // A key with no PIN lets alwaysUv be turned off without a token, or nothing could be done with it.
        if isProtected || settings.alwaysUV && subcommand != .toggleAlwaysUV { try authorize(request, for: .config) }
        switch subcommand {
        case .enableEnterpriseAttestation: try store.changeSettings { $0.enterpriseAttestation = true }
        case .toggleAlwaysUV: if !profile.ignoresAlwaysUVToggle { try store.changeSettings { $0.alwaysUV.toggle() } }
        case .setMinPINLength: try setMinPINLength(request.parameters ?? .init())
        case .enableLongTouchForReset:
            try store.write { try $0.changeCTAP22State { $0.needsLongTouchForReset = true } }
        }
    }

    func implements(_ subcommand: CTAP2.Config.Subcommand) -> Bool {
        switch subcommand {
        case .enableEnterpriseAttestation: profile.supports("ep")
        case .toggleAlwaysUV: profile.supports("alwaysUv")
        case .setMinPINLength: profile.enables("setMinPINLength")
        case .enableLongTouchForReset: profile.longTouchForReset != nil
        }
    }

    private func setMinPINLength(_ parameters: CTAP2.Config.Parameters) throws {
        let (rpIDs, forcesChange) = (parameters.minPinLengthRPIDs, parameters.forceChangePin == true)
        let enablesComplexity = parameters.pinComplexityPolicy == true
        if rpIDs != nil, !profile.extensions.contains("minPinLength") { throw CTAPStatus.invalidParameter }
        if enablesComplexity, profile.pinComplexityPolicy == nil { throw CTAPStatus.invalidParameter }
        let mustChangePIN = try store.write { tables in
            var settings = try tables.settings()
            let length = parameters.newMinPINLength ?? settings.minPINLength
            guard length >= settings.minPINLength, length <= profile.longestPIN else {
                throw CTAPStatus.pinPolicyViolation
            }
            if forcesChange, settings.pinHash == nil { throw CTAPStatus.pinNotSet }
            if profile.forgetsMinPINLengthRPIDs { settings.minPINLengthRPIDs = [] }
            if let rpIDs, !rpIDs.isEmpty {
                guard rpIDs.count <= profile.maxRPIDsForMinPINLength else { throw CTAPStatus.keyStoreFull }
                settings.minPINLengthRPIDs = rpIDs
            }
            settings.minPINLength = length
            if forcesChange || settings.pinHash != nil && settings.pinLength < length { settings.mustChangePIN = true }
            try tables.save(settings)
            try tables.changeCTAP22State { state in
                if enablesComplexity { state.enforcesPINComplexity = true }
                if settings.mustChangePIN { try state.revokePersistentToken() }
            }
            return settings.mustChangePIN
        }
        if mustChangePIN { power.tokenGeneration += 1 }
    }
}
