extension KeywayError {
    package static func removed(_ key: AuthenticatorDescription) -> KeywayError {
        KeywayError(.keyRemoved, "\(key) was removed", remedy: "plug it in again, and leave it in until the end")
    }

    static func busy(_ key: AuthenticatorDescription) -> KeywayError {
        KeywayError(
            .keyBusy, "\(key) is in use by another program",
            remedy: "finish or close that program's prompt, then try again")
    }

    static func silent(_ key: AuthenticatorDescription) -> KeywayError {
        KeywayError(
            .timedOut, "\(key) did not answer in time",
            remedy: Remedy(
                "plug it in again, or allow more time", hint: "plug it in again, or allow longer with --timeout"))
    }

    static func fault(in key: AuthenticatorDescription, _ what: String) -> KeywayError {
        KeywayError(.keyFault, "\(key) \(what)", remedy: .checkKey(key))
    }

    static func lacks(_ capability: String, _ key: AuthenticatorDescription, remedy: Remedy? = nil) -> KeywayError {
        KeywayError(.missingCapability, "\(key) lacks \(capability)", remedy: remedy ?? Remedy("use another key"))
    }

    static func pinNotSet(on key: AuthenticatorDescription) -> KeywayError {
        KeywayError(.pinNotSet, "\(key) has no PIN, and one must be set for this", remedy: .setPIN(key))
    }

    static func pinChangeRequired(on key: AuthenticatorDescription) -> KeywayError {
        KeywayError(.pinChangeRequired, "\(key) demands a PIN change first", remedy: .changePIN(key))
    }

    static func noCredential(
        on key: AuthenticatorDescription, for site: String?, remedy: Remedy = .useRegisteredKey, fact: Fact? = nil
    ) -> KeywayError {
        KeywayError(
            .noCredential, "\(key) holds no matching credential\(site.map { " for \($0)" } ?? "")",
            remedy: remedy, fact: fact)
    }

    /// Whether the key's PIN could not be had, or the key would have taken none.
    var meansUntriedPIN: Bool {
        [.pinRequired, .pinBlocked, .pinTemporarilyBlocked, .pinChangeRequired].contains(code)
    }

    /// What a CTAP status means to the user.
    package init(_ status: CTAPStatus, from key: AuthenticatorDescription, info: KeyInfo? = nil, site: String?) {
        switch status {
        case .credentialExcluded:
            self.init(
                .alreadyRegistered, "\(key) is already registered for this account\(site.map { " at \($0)" } ?? "")",
                remedy: "sign in with it, or register another key")
        case .noCredentials, .invalidCredential: self = .noCredential(on: key, for: site)
        case .userActionTimeout, .actionTimeout, .presenceRequired:
            self.init(.timedOut, "\(key) was not touched in time", remedy: "try again, and touch it when it blinks")
        case .operationDenied, .keepAliveCancel: self.init(.declined, "the request was declined on \(key)")
        case .unsupportedAlgorithm: self.init(.noSharedAlgorithm, "\(key) supports none of the server's algorithms")
        case .unsupportedOption, .invalidOption: self = .lacks("an option that the request needs", key)
        case .invalidCommand, .invalidSubcommand: self = .lacks("this command", key)
        case .keyStoreFull:
            self.init(
                .keyFull, "\(key) is full: it has no room for another credential",
                remedy: info?.managesCredentials == false ? .resetToClear(key) : .deleteCredential(key))
        case .fingerprintStoreFull:
            self.init(
                .keyFull, "\(key) has no room for another fingerprint",
                remedy: Remedy(
                    "delete a fingerprint from the key", hint: "delete one: keyway fingerprints delete ID \(key.flag)"))
        case .pinInvalid: self.init(.wrongPIN, "wrong PIN for \(key)")
        case .pinAuthBlocked:
            self.init(
                .pinTemporarilyBlocked, "three wrong PINs in a row: \(key) takes no more for now",
                remedy: key.transport == .nfc ? "lift it off the reader and tap it again" : "unplug it and reinsert it")
        case .pinBlocked:
            self.init(
                .pinBlocked, "the PIN of \(key) is blocked: no tries are left",
                remedy: Remedy(
                    "only a reset helps, and it erases all credentials on the key",
                    adding: ": keyway reset \(key.flag)"))
        case .pinNotSet: self = .pinNotSet(on: key)
        case .pinPolicyViolation: self = .pinChangeRequired(on: key)
        case .pinRequired:
            self.init(
                .pinRequired, "\(key) demands a PIN for this",
                remedy: info?.hasPIN == true ? .checkKey(key) : .setPIN(key))
        case .uvInvalid where info?.hasFingerprintReader == false, .uvBlocked where info?.hasFingerprintReader == false:
            self.init(.verificationFailed, "\(key) did not verify the user", remedy: "unlock the key, and try again")
        case .uvInvalid: self.init(.verificationFailed, "\(key) did not recognise the finger", remedy: "try again")
        case .uvBlocked:
            self.init(
                .verificationFailed, "the fingerprint reader of \(key) is blocked after too many misses",
                remedy: "using the key's PIN once unblocks it")
        case .pinAuthInvalid, .pinTokenExpired, .unauthorizedPermission:
            self.init(.verificationFailed, "\(key) did not accept the verification", remedy: "try again")
        case .channelBusy, .lockRequired: self = .busy(key)
        default: self = .fault(in: key, "failed with CTAP error 0x\([status.rawValue].hex)")
        }
    }
}
