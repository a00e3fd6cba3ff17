extension VirtualKey.Profile {
    /// The profiles that come with Keyway.
    public static var builtIn: [Self] {
        [standard, u2f, ctap20, alwaysUV, fingerprint, small, platform, ctap21Preview, ctap22]
    }

    /// All of CTAP 2.1 and U2F, with no PIN set and no finger enrolled.
    public static let standard = Self()

    /// A key from before FIDO2: ES256 and a touch, with no PIN and no discoverable credentials.
    public static let u2f = standard.with {
        $0.name = "u2f"
        $0.summary = "a key from before FIDO2: ES256 and a touch, no PIN, no discoverable credentials"
        $0.versions = ["U2F_V2"]
        $0.extensions = []
        $0.options = [:]
        $0.algorithms = [.es256]
        $0.pinProtocols = []
        $0.credentialIDLength = 64
    }

    /// An early FIDO2 key. Once it has a PIN, every registration needs it. Its credentials cannot be listed.
    public static let ctap20 = standard.with {
        $0.name = "ctap2.0"
        $0.summary = "an early FIDO2 key: a PIN, once set, is needed to register; no management; states few limits"
        $0.versions = ["U2F_V2", "FIDO_2_0"]
        $0.extensions = ["hmac-secret"]
        $0.options = ["plat": false, "rk": true, "up": true, "clientPin": false]
        $0.algorithms = [.es256]
        $0.pinProtocols = [1]
        $0.maxMessageSize = 1200
        $0.maxCredentialCountInList = nil
        $0.maxCredentialIDLength = nil
        $0.credentialIDLength = 64
        $0.discoverableSlots = 25
    }

    /// A key that wants its PIN for everything, as FIPS models do. It is of no use until a PIN is set.
    public static let alwaysUV = pinOnly.with {
        $0.name = "always-uv"
        $0.summary = "wants its PIN for everything, as FIPS models do; of no use until a PIN is set"
        $0.options["alwaysUv"] = true
    }

    /// A key with a fingerprint reader and one finger enrolled.
    public static let fingerprint = standard.with {
        $0.name = "fingerprint"
        $0.summary = "the standard key with one finger enrolled"
        $0.options["uv"] = true
    }

    /// A key with little memory: short messages, lists and ids, and 25 discoverable credentials.
    public static let small = pinOnly.with {
        $0.name = "small"
        $0.summary = "little memory: 1,024-byte messages, 4 ids in a list, 64-byte ids, 25 discoverable credentials"
        $0.algorithms = [.es256, .edDSA]
        $0.maxMessageSize = 1024
        $0.maxCredentialCountInList = 4
        $0.maxCredentialIDLength = 64
        $0.maxLargeBlobArraySize = 1024
        $0.maxRPIDsForMinPINLength = 1
        $0.discoverableSlots = 25
    }

    /// A built-in passkey provider: platform attachment, always verified, backed up, and a counter of zero.
    public static let platform = standard.with {
        $0.name = "platform"
        $0.summary = "a built-in passkey provider: platform attachment, always verified, backed up, counter zero"
        $0.versions = ["FIDO_2_0", "FIDO_2_1"]
        $0.extensions = ["credProtect", "hmac-secret", "hmac-secret-mc", "largeBlobKey"]
        $0.options = [
            "plat": true, "rk": true, "up": true, "uv": true, "alwaysUv": true, "pinUvAuthToken": true,
            "credMgmt": true, "credentialMgmtPreview": true, "largeBlobs": true,
        ]
        $0.transports = ["internal"]
        $0.countsSignatures = false
        $0.backupEligible = true
        $0.backedUp = true
        $0.attestation = .none
    }

    /// A widespread kind of key from before CTAP 2.1 was final: both PIN protocols but no token permissions, the
    /// preview form of credential management, and 25 discoverable credentials.
    public static let ctap21Preview = ctap20.with {
        $0.name = "ctap2.1-pre"
        $0.summary = "a key from just before CTAP 2.1: preview credential management, no token permissions, 25 slots"
        $0.versions.append("FIDO_2_1_PRE")
        $0.extensions = ["credProtect", "hmac-secret"]
        $0.options["credentialMgmtPreview"] = true
        $0.algorithms = [.es256, .edDSA]
        $0.transports = ["nfc", "usb"]
        $0.pinProtocols = [2, 1]
        $0.maxCredentialCountInList = 8
        $0.maxCredentialIDLength = 128
        $0.firmwareVersion = 0x05_04_03
    }

    /// The standard key with what CTAP 2.2 adds, and with PS256 and ES256K. With OpenSSL 3.5 or later it has ML-DSA too.
    public static let ctap22 = standard.with {
        $0.name = "ctap2.2"
        $0.summary = "the standard key with CTAP 2.2: prf at registration, a persistent token, more algorithms"
        $0.versions.append("FIDO_2_2")
        $0.extensions += ["hmac-secret-mc", "pinComplexityPolicy", "thirdPartyPayment"]
        $0.options["perCredMgmtRO"] = true
        $0.algorithms += [.ps256, .es256K, .mlDSA44, .mlDSA65, .mlDSA87]
        $0.maxPINLength = 63
        $0.pinComplexityPolicy = false
        $0.longTouchForReset = true
        $0.transportsForReset = ["usb", "nfc"]
    }

    /// The standard key without its fingerprint reader.
    package static let pinOnly = standard.with {
        for option in ["uv", "bioEnroll", "userVerificationMgmtPreview", "uvBioEnroll", "uvAcfg"] {
            $0.options[option] = nil
        }
    }

    /// The built-in profile with this name, such as `ctap2.0`.
    public init(named name: String) throws {
        guard let profile = Self.builtIn.first(where: { $0.name == name }) else {
            throw KeywayError(
                .invalidInput, "there is no profile named \(name.quoted)",
                remedy: "choose one of \(Self.builtIn.map(\.name).joined(separator: ", "))")
        }
        self = profile
    }
}
