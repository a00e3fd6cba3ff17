extension Firmware {
    private enum Subcommand: UInt8 {
        case enableEnterpriseAttestation = 1
        case toggleAlwaysUV, setMinPINLength
    }

    /// CTAP 2.1, 6.11.
    func config(_ parameters: Parameters) throws {
        guard let subcommand = UInt8(exactly: try parameters.required(1, \.int)).flatMap(Subcommand.init),
            implements(subcommand)
        else { throw CTAPStatus.invalidParameter }
        // A key with no PIN lets alwaysUv be turned off, or nothing could be done with it.
        if isProtected || settings.alwaysUV && subcommand != .toggleAlwaysUV {
            var message = Bytes(repeating: 0xFF, count: 32)
            message += [CTAPCommand.config.rawValue, subcommand.rawValue]
            message += parameters[2]?.encoded ?? []
            try authorize(proof(in: parameters, tag: 4, protocol: 3), message: message, for: .config)
        }
        switch subcommand {
        case .enableEnterpriseAttestation: try store.changeSettings { $0.enterpriseAttestation = true }
        case .toggleAlwaysUV: try store.changeSettings { $0.alwaysUV.toggle() }
        case .setMinPINLength: try setMinPINLength(parameters.nested(2))
        }
    }

    private func implements(_ subcommand: Subcommand) -> Bool {
        switch subcommand {
        case .enableEnterpriseAttestation: profile.supports("ep")
        case .toggleAlwaysUV: profile.supports("alwaysUv")
        case .setMinPINLength: profile.enables("setMinPINLength")
        }
    }

    private func setMinPINLength(_ arguments: Parameters) throws {
        let (length, rpIDs) = (try arguments.optional(1, \.unsigned), try arguments.optional(2, \.texts))
        let forcesChange = try arguments.optional(3, \.bool) == true
        if rpIDs != nil, !profile.extensions.contains("minPinLength") { throw CTAPStatus.invalidParameter }
        var mustChangePIN = false
        try store.changeSettings { settings in
            let length = length ?? settings.minPINLength
            guard length >= settings.minPINLength, length <= Settings.maximumPINBytes else {
                throw CTAPStatus.pinPolicyViolation
            }
            if forcesChange, settings.pinHash == nil { throw CTAPStatus.pinNotSet }
            if let rpIDs, !rpIDs.isEmpty {
                guard rpIDs.count <= profile.maxRPIDsForMinPINLength else { throw CTAPStatus.keyStoreFull }
                settings.minPINLengthRPIDs = rpIDs
            }
            settings.minPINLength = length
            if forcesChange || settings.pinHash != nil && settings.pinLength < length { settings.mustChangePIN = true }
            mustChangePIN = settings.mustChangePIN
        }
        if mustChangePIN { power.tokenGeneration += 1 }
    }
}
