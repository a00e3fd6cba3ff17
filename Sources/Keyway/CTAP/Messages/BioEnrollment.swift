extension CTAP2.BioEnrollment {
    /// The only modality that CTAP defines.
    package static let fingerprintModality = 1

    package enum Subcommand: Int, Sendable {
        case begin = 1
        case captureNextSample, cancel, enumerate, rename, remove, getSensorInfo
    }

    package struct Request: AuthenticatedRequest {
        package static let command = CTAPCommand.bioEnrollment

        package var modality: Int?
        package var subcommandNumber: Int?
        package var parameters: Parameters?
        package var pinUvAuthProtocol: Int?
        package var pinUvAuthParam: Bytes?
        package var getModality: Bool?
        package var unknownMembers: CBOR.Map = [:]

        package init() {}

        /// The subcommand. Nil if CTAP defines none with that number.
        package var subcommand: Subcommand? { subcommandNumber.flatMap(Subcommand.init) }

        package var authenticatedMessage: Bytes {
            [UInt8(clamping: modality ?? 0), UInt8(clamping: subcommandNumber ?? 0)] + (parameters?.cbor.encoded ?? [])
        }

        package mutating func code(with coder: inout MemberCoder) {
            coder.optional(0x01, &modality)
            coder.optional(0x02, &subcommandNumber)
            coder.optional(0x03, &parameters)
            coder.optional(0x04, &pinUvAuthProtocol)
            coder.optional(0x05, &pinUvAuthParam)
            coder.optional(0x06, &getModality)
        }
    }

    package struct Parameters: CTAPMap {
        package var templateID: Bytes?
        package var name: String?
        package var timeoutMilliseconds: Int?
        package var unknownMembers: CBOR.Map = [:]

        package init() {}

        package mutating func code(with coder: inout MemberCoder) {
            coder.optional(0x01, &templateID)
            coder.optional(0x02, &name)
            coder.unsigned(0x03, &timeoutMilliseconds)
        }
    }

    /// An enrolled finger.
    package struct Template: CTAPMap, CTAPElement {
        package var id = Bytes()
        package var name: String?
        package var unknownMembers: CBOR.Map = [:]

        package init() {}

        package init(id: Bytes, name: String?) { (self.id, self.name) = (id, name) }

        package mutating func code(with coder: inout MemberCoder) {
            coder.required(0x01, &id)
            coder.optional(0x02, &name)
        }
    }

    package struct Response: CTAPMap {
        package var modality: Int?
        /// 1 for a sensor that is touched, 2 for one that is swiped.
        package var fingerprintKind: Int?
        package var samplesRequired: Int?
        package var templateID: Bytes?
        package var lastSampleStatus: Int?
        package var remainingSamples: Int?
        package var templates: [Template] = []
        package var maxNameLength: Int?
        package var unknownMembers: CBOR.Map = [:]

        package init() {}

        package mutating func code(with coder: inout MemberCoder) {
            coder.optional(0x01, &modality)
            coder.optional(0x02, &fingerprintKind)
            coder.optional(0x03, &samplesRequired)
            coder.optional(0x04, &templateID)
            coder.optional(0x05, &lastSampleStatus)
            coder.optional(0x06, &remainingSamples)
            coder.omittedIfEmpty(0x07, &templates)
            coder.optional(0x08, &maxNameLength)
        }
    }
}
