import FoundationEssentials

/// What a key says that it can do: its answer to authenticatorGetInfo. What Keyway does not know is skipped.
public struct KeyInfo: Sendable, Equatable {
    /// The protocol versions, such as `FIDO_2_1` and `U2F_V2`.
    public let versions: [String]
    /// The extensions, by CTAP's names, such as `hmac-secret`.
    public let extensions: [String]
    /// The model; zeros for a U2F key.
    public let aaguid: UUID
    /// CTAP's options, such as `rk`. For most, false means supported but not set up, and absence means unsupported.
    public let options: [String: Bool]
    /// The signature algorithms; empty if the key does not say.
    public let algorithms: [COSEAlgorithm]
    /// The ways to reach it; empty if the key does not say.
    public let transports: [Transport]
    /// The firmware version, in the maker's own numbering.
    public let firmwareVersion: Int?
    /// The shortest PIN that may be set, in code points.
    public let minimumPINLength: Int
    /// Whether the key takes nothing more until its PIN is changed.
    public let requiresPINChange: Bool
    /// Roughly how many more discoverable credentials fit, if the key says.
    public let remainingDiscoverableCredentials: Int?
    /// The longest PIN that may be set, in code points. No PIN has more than 63 bytes of UTF-8.
    package var maximumPINLength: Int {
        reply.maxPINLength.flatMap { (minimumPINLength...max(minimumPINLength, 63)).contains($0) ? $0 : nil } ?? 63
    }
    /// The address of a page that explains the key's PIN complexity policy, if the key names one.
    package var pinComplexityPolicyURL: String? {
        reply.pinComplexityPolicyURL.flatMap { String(validating: $0, as: UTF8.self) }
    }
    /// Whether the touch that confirms a reset must be held for some seconds.
    package var needsLongTouchForReset: Bool { reply.longTouchForReset == true }
    /// The transports over which the key takes a reset; empty means any.
    package var transportsForReset: [Transport] { reply.transportsForReset.map(Transport.init(stated:)) }
    /// The certifications that the key claims, such as `FIDO`, each with its level.
    public var certifications: [String: Int] { reply.certifications ?? [:] }

    /// The answer as it came, with the two encrypted members emptied, since they differ in every answer.
    package let reply: CTAP2.GetInfo.Response
    package var maxMessageSize: Int { max(positive(reply.maxMsgSize) ?? 1024, 128) }
    package var maxCredentialCountInList: Int? { positive(reply.maxCredentialCountInList) }
    package var maxCredentialIDLength: Int? { positive(reply.maxCredentialIdLength) }
    var maxCredentialBlobLength: Int { positive(reply.maxCredBlobLength) ?? 32 }
    var maxLargeBlobArraySize: Int { positive(reply.maxSerializedLargeBlobArray) ?? 1024 }
    var fingerprintAttempts: Int { min(positive(reply.preferredPlatformUvAttempts) ?? 3, 10) }

    /// The model number of Keyway's software authenticator.
    package static let virtualAAGUID = TestAttestation.aaguid

    static let u2fOnly = KeyInfo(.init { $0.versions = ["U2F_V2"] })

    init(_ reply: CTAP2.GetInfo.Response) {
        var stable = reply
        stable.encIdentifier?.removeAll()
        stable.encCredStoreState?.removeAll()
        self.reply = stable
        versions = reply.versions.map { $0.uppercased() }
        (extensions, options) = (reply.extensions, reply.options ?? [:])
        aaguid = UUID(aaguid: reply.aaguid ?? [])
        transports = reply.transports?.map(Transport.init(stated:)) ?? []
        algorithms = reply.algorithms.map(\.algorithm)
        requiresPINChange = reply.forcePINChange == true
        minimumPINLength = max(reply.minPINLength ?? 4, 4)
        firmwareVersion = reply.firmwareVersion
        remainingDiscoverableCredentials = reply.remainingDiscoverableCredentials
    }

    /// Whether the key is a CanoKey and `algorithm` the number that it takes for SM2.
    func meansSM2(by algorithm: COSEAlgorithm) -> Bool {
        algorithm == .mlDSA44 && aaguid == UUID(uuidString: "244eb29e-e090-4e49-81fe-1f20f8d3b8f4")
    }

    /// The names of ``algorithms``, as this key means them.
    package var algorithmNames: [String] {
        algorithms.map { meansSM2(by: $0) ? COSEAlgorithm.canoKeySM2 : $0.description }
    }

    /// Whether a PIN is set.
    public var hasPIN: Bool { options["clientPin"] == true }
    /// Whether the key can verify the user by itself: a finger is enrolled, as a rule.
    public var hasBuiltInVerification: Bool { options["uv"] == true }

    /// Whether it says that it has a fingerprint reader. Built-in verification may also be a PIN typed on the key itself.
    package var hasFingerprintReader: Bool {
        let fingerprintModality = 2
        return options["bioEnroll"] ?? options["userVerificationMgmtPreview"] != nil
            || (reply.uvModality ?? 0) & fingerprintModality != 0
    }
    package var supportsPIN: Bool { options["clientPin"] != nil }
    package var speaksCTAP2: Bool { versions.contains { $0 != "U2F_V2" } }
    package var isVirtual: Bool { aaguid == UUID(aaguid: Self.virtualAAGUID) }
    package var speaksCTAP21: Bool { ["FIDO_2_1", "FIDO_2_2", "FIDO_2_3"].contains(where: versions.contains) }
    var takesAttestationFormats: Bool {
        !reply.attestationFormats.isEmpty || ["FIDO_2_2", "FIDO_2_3"].contains(where: versions.contains)
    }
    package var isProtected: Bool { hasPIN || hasBuiltInVerification }
    var hasTokenPermissions: Bool { has("pinUvAuthToken") }
    package var managesCredentials: Bool { has("credMgmt") || has("credentialMgmtPreview") }
    var hasLargeBlobs: Bool { has("largeBlobs") && extensions.contains("largeBlobKey") }
    /// Whether some credentials may be invisible until the user is verified.
    var mayHideCredentials: Bool { isProtected && extensions.contains("credProtect") }
    var attachment: AuthenticatorAttachment { has("plat") ? .platform : .crossPlatform }
    /// The newest PIN protocol that both sides know, as libfido2 picks it.
    var pinProtocol: Int { reply.pinUvAuthProtocols.contains(2) ? 2 : 1 }

    /// Whether a request failed for want of verification. FIPS models say MISSING_PARAMETER where they want the PIN.
    func demandsVerification(with status: CTAPStatus) -> Bool {
        status == .pinRequired || status == .missingParameter && hasPIN
    }

    package func has(_ option: String) -> Bool { options[option] == true }

    /// A limit that is zero or negative counts as not stated.
    private func positive(_ limit: Int?) -> Int? { limit.flatMap { $0 > 0 ? $0 : nil } }
}

extension Transport {
    /// A transport as getInfo names it. Some keys write capitals, which a server would not recognise.
    package init(stated name: String) { self.init(rawValue: name.lowercased()) }
}
