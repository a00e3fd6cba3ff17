extension CTAP2.CredentialManagement {
    package enum Subcommand: Int, Sendable {
        case getMetadata = 1
        case firstRelyingParty, nextRelyingParty, firstCredential, nextCredential, delete, updateUser
    }

    package struct Request: AuthenticatedRequest {
        package static let command = CTAPCommand.credentialManagement

        package var subcommandNumber = 0
        package var parameters: Parameters?
        package var pinUvAuthProtocol: Int?
        package var pinUvAuthParam: Bytes?
        package var unknownMembers: CBOR.Map = [:]

        package init() {}

        /// The subcommand. Nil if CTAP defines none with that number.
        package var subcommand: Subcommand? { Subcommand(rawValue: subcommandNumber) }

        package init(_ subcommand: Subcommand) { subcommandNumber = subcommand.rawValue }

        package var authenticatedMessage: Bytes {
            [UInt8(clamping: subcommandNumber)] + (parameters?.cbor.encoded ?? [])
        }

        package mutating func code(with coder: inout MemberCoder) {
            coder.required(0x01, &subcommandNumber)
            coder.optional(0x02, &parameters)
            coder.optional(0x03, &pinUvAuthProtocol)
            coder.optional(0x04, &pinUvAuthParam)
        }
    }

    package struct Parameters: CTAPMap {
        package var rpIDHash: Bytes?
        package var credential: CTAP2.CredentialReference?
        package var user: CTAP2.User?
        package var unknownMembers: CBOR.Map = [:]

        package init() {}

        package mutating func code(with coder: inout MemberCoder) {
            coder.optional(0x01, &rpIDHash)
            coder.optional(0x02, &credential)
            coder.optional(0x03, &user)
        }
    }

    package struct Response: CTAPMap {
        package var existingCredentialCount: Int?
        package var remainingCredentialCount: Int?
        package var rp: CTAP2.RelyingParty?
        package var rpIDHash: Bytes?
        package var totalRPs: Int?
        package var user: CTAP2.User?
        package var credential: CTAP2.CredentialReference?
        /// A COSE key.
        package var publicKey: CBOR?
        package var totalCredentials: Int?
        package var credProtect: Int?
        package var largeBlobKey: Bytes?
        package var thirdPartyPayment: Bool?
        package var unknownMembers: CBOR.Map = [:]

        package init() {}

        package mutating func code(with coder: inout MemberCoder) {
            coder.optional(0x01, &existingCredentialCount)
            coder.optional(0x02, &remainingCredentialCount)
            coder.optional(0x03, &rp)
            coder.optional(0x04, &rpIDHash)
            coder.optional(0x05, &totalRPs)
            coder.optional(0x06, &user)
            coder.optional(0x07, &credential)
            coder.optional(0x08, &publicKey)
            coder.optional(0x09, &totalCredentials)
            coder.optional(0x0A, &credProtect)
            coder.optional(0x0B, &largeBlobKey)
            coder.optional(0x0C, &thirdPartyPayment)
        }
    }
}
