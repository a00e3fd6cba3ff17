extension CTAP2.ClientPIN {
    package enum Subcommand: Int, Sendable {
        case getPINRetries = 1
        case getKeyAgreement, setPIN, changePIN, getPINToken, getTokenUsingUV, getUVRetries
        case getTokenUsingPIN = 9
    }

    /// What a pinUvAuthToken may be used for.
    package struct Permissions: OptionSet, Sendable {
        package let rawValue: Int

        package init(rawValue: Int) { self.rawValue = rawValue }

        package static let makeCredential = Self(rawValue: 0x01)
        package static let getAssertion = Self(rawValue: 0x02)
        package static let credentialManagement = Self(rawValue: 0x04)
        package static let bioEnrollment = Self(rawValue: 0x08)
        package static let largeBlobWrite = Self(rawValue: 0x10)
        package static let config = Self(rawValue: 0x20)
        /// Asks for the persistent token, which can only list credentials (`pcmr`).
        package static let persistentCredentialListing = Self(rawValue: 0x40)
    }

    package struct Request: CTAPRequest {
        package static let command = CTAPCommand.clientPIN

        package var pinUvAuthProtocol: Int?
        package var subcommandNumber = 0
        /// The platform's COSE key.
        package var keyAgreement: CBOR?
        package var pinUvAuthParam: Bytes?
        package var newPinEnc: Bytes?
        package var pinHashEnc: Bytes?
        package var permissionBits: Int?
        package var rpID: String?
        package var unknownMembers: CBOR.Map = [:]

        package init() {}

        /// The subcommand. Nil if CTAP defines none with that number.
        package var subcommand: Subcommand? { Subcommand(rawValue: subcommandNumber) }

        package init(_ subcommand: Subcommand) { subcommandNumber = subcommand.rawValue }

        package var permissions: Permissions? {
            get { permissionBits.map(Permissions.init) }
            set { permissionBits = newValue?.rawValue }
        }

        package mutating func code(with coder: inout MemberCoder) {
            coder.optional(0x01, &pinUvAuthProtocol)
            coder.required(0x02, &subcommandNumber)
            coder.optional(0x03, &keyAgreement)
            coder.optional(0x04, &pinUvAuthParam)
            coder.optional(0x05, &newPinEnc)
            coder.optional(0x06, &pinHashEnc)
            coder.unsigned(0x09, &permissionBits)
            coder.optional(0x0A, &rpID)
        }
    }

    package struct Response: CTAPMap {
        /// The authenticator's COSE key.
        package var keyAgreement: CBOR?
        /// Encrypted under the shared secret.
        package var pinUvAuthToken: Bytes?
        package var pinRetries: Int?
        package var powerCycleState: Bool?
        package var uvRetries: Int?
        package var unknownMembers: CBOR.Map = [:]

        package init() {}

        package mutating func code(with coder: inout MemberCoder) {
            coder.optional(0x01, &keyAgreement)
            coder.optional(0x02, &pinUvAuthToken)
            coder.optional(0x03, &pinRetries)
            coder.optional(0x04, &powerCycleState)
            coder.optional(0x05, &uvRetries)
        }
    }
}
