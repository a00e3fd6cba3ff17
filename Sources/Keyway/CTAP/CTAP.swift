/// The first byte of a CTAP2 request.
package enum CTAPCommand: UInt8, Sendable, CaseIterable {
    case makeCredential = 0x01
    case getAssertion = 0x02
    case getInfo = 0x04
    case clientPIN = 0x06
    case reset = 0x07
    case getNextAssertion = 0x08
    case bioEnrollment = 0x09
    case credentialManagement = 0x0A
    case selection = 0x0B
    case largeBlobs = 0x0C
    case config = 0x0D
    case bioEnrollmentPreview = 0x40
    case credentialManagementPreview = 0x41

    package func request(_ parameters: CBOR? = nil) -> Bytes { [rawValue] + (parameters?.encoded ?? []) }

    /// CTAP's name without "authenticator". A preview command has the name of its final form.
    package var name: String {
        switch self {
        case .makeCredential: "makeCredential"
        case .getAssertion: "getAssertion"
        case .getInfo: "getInfo"
        case .clientPIN: "clientPIN"
        case .reset: "reset"
        case .getNextAssertion: "getNextAssertion"
        case .bioEnrollment, .bioEnrollmentPreview: "bioEnrollment"
        case .credentialManagement, .credentialManagementPreview: "credentialManagement"
        case .selection: "selection"
        case .largeBlobs: "largeBlobs"
        case .config: "config"
        }
    }
}

/// The first byte of a CTAP2 reply, and the payload of a CTAPHID error.
package struct CTAPStatus: Error, Sendable, Hashable {
    package let rawValue: UInt8

    package init(_ rawValue: UInt8) { self.rawValue = rawValue }

    /// Lets `catch` name a status.
    package static func ~= (status: CTAPStatus, error: any Error) -> Bool { error as? CTAPStatus == status }

    package static let ok = Self(0x00)
    package static let invalidCommand = Self(0x01)
    package static let invalidParameter = Self(0x02)
    package static let invalidLength = Self(0x03)
    package static let invalidSequence = Self(0x04)
    package static let timeout = Self(0x05)
    package static let channelBusy = Self(0x06)
    package static let lockRequired = Self(0x0A)
    package static let invalidChannel = Self(0x0B)
    package static let cborUnexpectedType = Self(0x11)
    package static let invalidCBOR = Self(0x12)
    package static let missingParameter = Self(0x14)
    package static let limitExceeded = Self(0x15)
    package static let fingerprintStoreFull = Self(0x17)
    package static let largeBlobStoreFull = Self(0x18)
    package static let credentialExcluded = Self(0x19)
    package static let invalidCredential = Self(0x22)
    package static let unsupportedAlgorithm = Self(0x26)
    package static let operationDenied = Self(0x27)
    package static let keyStoreFull = Self(0x28)
    package static let unsupportedOption = Self(0x2B)
    package static let invalidOption = Self(0x2C)
    package static let keepAliveCancel = Self(0x2D)
    package static let noCredentials = Self(0x2E)
    package static let userActionTimeout = Self(0x2F)
    package static let notAllowed = Self(0x30)
    package static let pinInvalid = Self(0x31)
    package static let pinBlocked = Self(0x32)
    package static let pinAuthInvalid = Self(0x33)
    package static let pinAuthBlocked = Self(0x34)
    package static let pinNotSet = Self(0x35)
    package static let pinRequired = Self(0x36)
    package static let pinPolicyViolation = Self(0x37)
    package static let pinTokenExpired = Self(0x38)
    package static let requestTooLarge = Self(0x39)
    package static let actionTimeout = Self(0x3A)
    package static let presenceRequired = Self(0x3B)
    package static let uvBlocked = Self(0x3C)
    package static let integrityFailure = Self(0x3D)
    package static let invalidSubcommand = Self(0x3E)
    package static let uvInvalid = Self(0x3F)
    package static let unauthorizedPermission = Self(0x40)
    package static let other = Self(0x7F)
}

extension CTAPStatus {
    /// CTAP's name without its prefix, such as `PIN_INVALID`; for a status that has none here, its number in hex.
    package var name: String { Self.names[self] ?? "0x\([rawValue].hex)" }

    private static let names: [CTAPStatus: String] = [
        .ok: "OK", .invalidCommand: "INVALID_COMMAND", .invalidParameter: "INVALID_PARAMETER",
        .invalidLength: "INVALID_LENGTH", .invalidSequence: "INVALID_SEQ", .timeout: "TIMEOUT",
        .channelBusy: "CHANNEL_BUSY", .lockRequired: "LOCK_REQUIRED", .invalidChannel: "INVALID_CHANNEL",
        .cborUnexpectedType: "CBOR_UNEXPECTED_TYPE", .invalidCBOR: "INVALID_CBOR",
        .missingParameter: "MISSING_PARAMETER", .limitExceeded: "LIMIT_EXCEEDED",
        .fingerprintStoreFull: "FP_DATABASE_FULL", .largeBlobStoreFull: "LARGE_BLOB_STORAGE_FULL",
        .credentialExcluded: "CREDENTIAL_EXCLUDED", .invalidCredential: "INVALID_CREDENTIAL",
        .unsupportedAlgorithm: "UNSUPPORTED_ALGORITHM", .operationDenied: "OPERATION_DENIED",
        .keyStoreFull: "KEY_STORE_FULL", .unsupportedOption: "UNSUPPORTED_OPTION", .invalidOption: "INVALID_OPTION",
        .keepAliveCancel: "KEEPALIVE_CANCEL", .noCredentials: "NO_CREDENTIALS",
        .userActionTimeout: "USER_ACTION_TIMEOUT", .notAllowed: "NOT_ALLOWED", .pinInvalid: "PIN_INVALID",
        .pinBlocked: "PIN_BLOCKED", .pinAuthInvalid: "PIN_AUTH_INVALID", .pinAuthBlocked: "PIN_AUTH_BLOCKED",
        .pinNotSet: "PIN_NOT_SET", .pinRequired: "PUAT_REQUIRED", .pinPolicyViolation: "PIN_POLICY_VIOLATION",
        .pinTokenExpired: "PIN_TOKEN_EXPIRED", .requestTooLarge: "REQUEST_TOO_LARGE", .actionTimeout: "ACTION_TIMEOUT",
        .presenceRequired: "UP_REQUIRED", .uvBlocked: "UV_BLOCKED", .integrityFailure: "INTEGRITY_FAILURE",
        .invalidSubcommand: "INVALID_SUBCOMMAND", .uvInvalid: "UV_INVALID",
        .unauthorizedPermission: "UNAUTHORIZED_PERMISSION", .other: "OTHER",
    ]
}
