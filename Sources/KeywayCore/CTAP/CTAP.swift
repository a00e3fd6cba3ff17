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
