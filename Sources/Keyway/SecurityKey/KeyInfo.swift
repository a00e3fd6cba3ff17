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

    static let u2fOnly = KeyInfo([1: ["U2F_V2"]])

    init(_ reply: CBOR) {
        func texts(_ key: CBOR) -> [String] { reply[key]?.array?.compactMap(\.text) ?? [] }
        func positive(_ key: CBOR) -> Int? { reply[key]?.int.flatMap { $0 > 0 ? $0 : nil } }
        versions = texts(0x01)
        extensions = texts(0x02)
        aaguid = UUID(aaguid: reply[0x03]?.bytes ?? [])
        options = (reply[0x04]?.map ?? [:]).reduce(into: [:]) { options, entry in
            if let name = entry.key.text { options[name] = entry.value.bool }
        }
        maxMessageSize = max(positive(0x05) ?? 1024, 128)
        pinProtocols = reply[0x06]?.array?.compactMap(\.int) ?? []
        maxCredentialCountInList = positive(0x07)
        maxCredentialIDLength = positive(0x08)
        transports = texts(0x09).map(Transport.init)
        algorithms = reply[0x0A]?.array?.compactMap { $0["alg"]?.int.map(COSEAlgorithm.init) } ?? []
        maxLargeBlobArraySize = positive(0x0B) ?? 1024
        requiresPINChange = reply[0x0C] == true
        minimumPINLength = max(positive(0x0D) ?? 4, 4)
        firmwareVersion = reply[0x0E]?.int
        maxCredentialBlobLength = positive(0x0F) ?? 32
        fingerprintAttempts = min(positive(0x11) ?? 3, 10)
        remainingDiscoverableCredentials = reply[0x14]?.int
    }

    /// Whether a PIN is set.
    public var hasPIN: Bool { options["clientPin"] == true }
    /// Whether the key can verify the user by itself: a finger is enrolled, as a rule.
    public var hasBuiltInVerification: Bool { options["uv"] == true }

    package var supportsPIN: Bool { options["clientPin"] != nil }
    package var speaksCTAP2: Bool { versions.contains { $0 != "U2F_V2" } }
    package var isVirtual: Bool { aaguid == UUID(aaguid: Self.virtualAAGUID) }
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
