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

    package let maxMessageSize: Int
    package let pinProtocols: [Int]
    package let maxCredentialCountInList: Int?
    package let maxCredentialIDLength: Int?
    let maxCredentialBlobLength: Int
    let maxLargeBlobArraySize: Int
    let fingerprintAttempts: Int

    /// The model number of Keyway's software authenticator.
    package static let virtualAAGUID = Bytes("keyway-virtual-1".utf8)

    static let u2fOnly = KeyInfo(.init { $0.versions = ["U2F_V2"] })

    init(_ reply: CTAP2.GetInfo.Response) {
        func positive(_ number: Int?) -> Int? { number.flatMap { $0 > 0 ? $0 : nil } }
        (versions, extensions, options) = (reply.versions, reply.extensions, reply.options ?? [:])
        aaguid = UUID(aaguid: reply.aaguid ?? [])
        maxMessageSize = max(positive(reply.maxMsgSize) ?? 1024, 128)
        pinProtocols = reply.pinUvAuthProtocols
        maxCredentialCountInList = positive(reply.maxCredentialCountInList)
        maxCredentialIDLength = positive(reply.maxCredentialIdLength)
        transports = reply.transports?.map(Transport.init) ?? []
        algorithms = reply.algorithms.map(\.algorithm)
        maxLargeBlobArraySize = positive(reply.maxSerializedLargeBlobArray) ?? 1024
        requiresPINChange = reply.forcePINChange == true
        minimumPINLength = max(reply.minPINLength ?? 4, 4)
        firmwareVersion = reply.firmwareVersion
        maxCredentialBlobLength = positive(reply.maxCredBlobLength) ?? 32
        fingerprintAttempts = min(positive(reply.preferredPlatformUvAttempts) ?? 3, 10)
        remainingDiscoverableCredentials = reply.remainingDiscoverableCredentials
    }

    /// Whether a PIN is set.
    public var hasPIN: Bool { options["clientPin"] == true }
    /// Whether the key can verify the user by itself: a finger is enrolled, as a rule.
    public var hasBuiltInVerification: Bool { options["uv"] == true }

    package var supportsPIN: Bool { options["clientPin"] != nil }
    package var speaksCTAP2: Bool { versions.contains { $0 != "U2F_V2" } }
    package var isVirtual: Bool { aaguid == UUID(aaguid: Self.virtualAAGUID) }
    var speaksCTAP21: Bool { ["FIDO_2_1", "FIDO_2_2", "FIDO_2_3"].contains(where: versions.contains) }
    var isProtected: Bool { hasPIN || hasBuiltInVerification }
    var hasTokenPermissions: Bool { has("pinUvAuthToken") }
    var hasLargeBlobs: Bool { has("largeBlobs") && extensions.contains("largeBlobKey") }
    /// Whether some credentials may be invisible until the user is verified.
    var mayHideCredentials: Bool { isProtected && extensions.contains("credProtect") }
    var attachment: AuthenticatorAttachment { has("plat") ? .platform : .crossPlatform }
    /// The newest PIN protocol that both sides know, as libfido2 picks it.
    var pinProtocol: Int { pinProtocols.contains(2) ? 2 : 1 }

    package func has(_ option: String) -> Bool { options[option] == true }
}
