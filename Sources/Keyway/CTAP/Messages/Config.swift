extension CTAP2.Config {
    package enum Subcommand: Int, Sendable, CaseIterable {
        case enableEnterpriseAttestation = 1
        case toggleAlwaysUV, setMinPINLength, enableLongTouchForReset
    }

    package struct Request: AuthenticatedRequest {
        package static let command = CTAPCommand.config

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
            let head: Bytes = [Self.command.rawValue, UInt8(clamping: subcommandNumber)]
            return Bytes(repeating: 0xFF, count: 32) + head + (parameters?.cbor.encoded ?? [])
        }

        package mutating func code(with coder: inout MemberCoder) {
            coder.required(0x01, &subcommandNumber)
            coder.optional(0x02, &parameters)
            coder.optional(0x03, &pinUvAuthProtocol)
            coder.optional(0x04, &pinUvAuthParam)
        }
    }

    /// The parameters of setMinPINLength.
    package struct Parameters: CTAPMap {
        package var newMinPINLength: Int?
        package var minPinLengthRPIDs: [String]?
        package var forceChangePin: Bool?
        package var pinComplexityPolicy: Bool?
        package var unknownMembers: CBOR.Map = [:]

        package init() {}

        package mutating func code(with coder: inout MemberCoder) {
            coder.unsigned(0x01, &newMinPINLength)
            coder.optional(0x02, &minPinLengthRPIDs)
            coder.optional(0x03, &forceChangePin)
            coder.optional(0x04, &pinComplexityPolicy, feature: "FIDO_2_2")
        }
    }
}
