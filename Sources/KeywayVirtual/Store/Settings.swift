internal import KeywayStorage

/// A key's PIN, tries and configuration.
struct Settings: Equatable {
    static let maximumPINTries = 8
    static let maximumPINBytes = 63

    /// The first half of the PIN's SHA-256, which is all that CTAP gives a key.
    var pinHash: Bytes?
    /// In code points.
    var pinLength = 0
    var pinTries = maximumPINTries
    var fingerTries: Int
    var minPINLength: Int
    /// The sites that may learn ``minPINLength``.
    var minPINLengthRPIDs: [String] = []
    var mustChangePIN = false
    var alwaysUV: Bool
    var enterpriseAttestation: Bool
    // Counted from other tables, and so never saved.
    fileprivate(set) var discoverableCount = 0
    fileprivate(set) var fingerprintCount = 0

    init(factory profile: VirtualKey.Profile) {
        fingerTries = profile.fingerprintTries
        minPINLength = profile.minPINLength
        alwaysUV = profile.enables("alwaysUv")
        enterpriseAttestation = profile.enables("ep")
    }

    fileprivate init(_ row: Row) throws {
        pinHash = try row.optionalBytes("pin_hash")
        pinLength = try row.int("pin_length")
        pinTries = max(try row.int("pin_tries"), 0)
        fingerTries = max(try row.int("finger_tries"), 0)
        minPINLength = try row.int("min_pin_length")
        minPINLengthRPIDs = CBOR(decoding: try row.bytes("min_pin_rp_ids"))?.array?.compactMap(\.text) ?? []
        mustChangePIN = try row.bool("force_pin_change")
        alwaysUV = try row.bool("always_uv")
        enterpriseAttestation = try row.bool("enterprise")
        discoverableCount = max(try row.int("discoverable_count"), 0)
        fingerprintCount = try row.int("fingerprint_count")
    }

    /// Whether built-in user verification is set up.
    func canVerify(_ profile: VirtualKey.Profile) -> Bool {
        profile.hasFingerprintReader ? fingerprintCount > 0 : profile.enables("uv")
    }

    /// CTAP's "protected by some form of user verification".
    func isProtected(_ profile: VirtualKey.Profile) -> Bool { pinHash != nil || canVerify(profile) }

    /// What a key keeps of a PIN.
    static func hash(ofPIN pin: Bytes) throws -> Bytes { Bytes(try Crypto.sha256(pin).prefix(16)) }

    /// Stores the hash of a new PIN. Throws `pinPolicyViolation` for a PIN that the key's rules forbid.
    fileprivate mutating func setPIN(_ pin: Bytes, profile: VirtualKey.Profile, enforcesComplexity: Bool) throws {
        let hash = try Self.hash(ofPIN: pin)
        guard let codePoints = String(validating: pin, as: UTF8.self)?.unicodeScalars.map({ Int($0.value) }),
            codePoints.count >= minPINLength, codePoints.count <= profile.longestPIN, pin.count <= Self.maximumPINBytes,
            !(enforcesComplexity && Self.isTrivial(codePoints)), !(mustChangePIN && hash == pinHash)
        else { throw CTAPStatus.pinPolicyViolation }
        (pinHash, pinLength, pinTries, mustChangePIN) = (hash, codePoints.count, Self.maximumPINTries, false)
    }

    mutating func setStartingPIN(_ pin: String, profile: VirtualKey.Profile) throws {
        guard profile.supports("clientPin") else {
            throw KeywayError(.pinRejected, "a key with the profile \(profile.name) has no PIN")
        }
        let enforcesComplexity = profile.pinComplexityPolicy == true
        do { try setPIN(pin.nfcBytes, profile: profile, enforcesComplexity: enforcesComplexity) } catch is CTAPStatus {
            let limit =
                profile.longestPIN < Self.maximumPINBytes
                ? "\(profile.longestPIN) characters" : "\(Self.maximumPINBytes) bytes"
            let policy = enforcesComplexity ? "; this key also refuses a run such as 1111 or 1234" : ""
            throw KeywayError(
                .pinRejected, "a PIN needs at least \(minPINLength) characters, and at most \(limit)\(policy)")
        }
    }

    /// The complexity policy, which CTAP leaves to each key: a PIN may not be one run, such as 1111, 1234 or dcba.
    private static func isTrivial(_ codePoints: [Int]) -> Bool {
        let steps = Set(zip(codePoints.dropFirst(), codePoints).map { $0 - $1 })
        return steps.count == 1 && steps.isSubset(of: [-1, 0, 1])
    }
}

extension Connection {
    func settings() throws -> Settings {
        try Settings(
            onlyRow(
                """
                SELECT settings.*, discoverable_count, (SELECT count(*) FROM fingerprints) AS fingerprint_count
                FROM settings, identity
                """))
    }

    /// Stores the hash of a new PIN. Throws `pinPolicyViolation` for a PIN that the key's rules forbid.
    func setPIN(_ pin: Bytes, profile: VirtualKey.Profile) throws {
        var settings = try settings()
        try settings.setPIN(
            pin, profile: profile, enforcesComplexity: ctap22State().enforcesPINComplexity)
        try save(settings)
    }

    func save(_ settings: Settings) throws {
        try execute(
            "REPLACE INTO settings VALUES (1, ?, ?, ?, ?, ?, ?, ?, ?, ?)", settings.pinHash, settings.pinLength,
            settings.pinTries, settings.fingerTries, settings.minPINLength,
            CBOR.array(settings.minPINLengthRPIDs.map(CBOR.text)).encoded, settings.mustChangePIN, settings.alwaysUV,
            settings.enterpriseAttestation)
    }
}
