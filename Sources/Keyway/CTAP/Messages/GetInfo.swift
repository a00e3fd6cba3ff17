extension CTAP2.GetInfo {
    /// No member is required here, so that a client can use what it understands of any key's answer.
    package struct Response: CTAPMap {
        package var versions: [String] = []
        package var extensions: [String] = []
        package var aaguid: Bytes?
        package var options: [String: Bool]?
        package var maxMsgSize: Int?
        package var pinUvAuthProtocols: [Int] = []
        package var maxCredentialCountInList: Int?
        package var maxCredentialIdLength: Int?
        package var transports: [String]?
        package var algorithms: [CTAP2.CredentialParameters] = []
        package var maxSerializedLargeBlobArray: Int?
        package var forcePINChange: Bool?
        package var minPINLength: Int?
        package var firmwareVersion: Int?
        package var maxCredBlobLength: Int?
        package var maxRPIDsForSetMinPINLength: Int?
        package var preferredPlatformUvAttempts: Int?
        package var uvModality: Int?
        package var certifications: [String: Int]?
        package var remainingDiscoverableCredentials: Int?
        package var vendorPrototypeConfigCommands: [Int]?
        package var attestationFormats: [String] = []
        package var uvCountSinceLastPinEntry: Int?
        package var longTouchForReset: Bool?
        /// Differs in every reply.
        package var encIdentifier: Bytes?
        /// The transports over which a reset is taken. Empty means any.
        package var transportsForReset: [String] = []
        package var pinComplexityPolicy: Bool?
        package var pinComplexityPolicyURL: Bytes?
        package var maxPINLength: Int?
        /// Differs in every reply.
        package var encCredStoreState: Bytes?
        package var authenticatorConfigCommands: [Int]?
        package var unknownMembers: CBOR.Map = [:]

        package init() {}

        package mutating func code(with coder: inout MemberCoder) {
            coder.omittedIfEmpty(0x01, &versions)
            coder.omittedIfEmpty(0x02, &extensions)
            coder.optional(0x03, &aaguid)
            coder.optional(0x04, &options)
            coder.optional(0x05, &maxMsgSize)
            coder.omittedIfEmpty(0x06, &pinUvAuthProtocols)
            coder.optional(0x07, &maxCredentialCountInList)
            coder.optional(0x08, &maxCredentialIdLength)
            coder.optional(0x09, &transports)
            coder.omittedIfEmpty(0x0A, &algorithms)
            coder.optional(0x0B, &maxSerializedLargeBlobArray)
            coder.optional(0x0C, &forcePINChange)
            coder.optional(0x0D, &minPINLength)
            coder.optional(0x0E, &firmwareVersion)
            coder.optional(0x0F, &maxCredBlobLength)
            coder.optional(0x10, &maxRPIDsForSetMinPINLength)
            coder.optional(0x11, &preferredPlatformUvAttempts)
            coder.optional(0x12, &uvModality)
            coder.optional(0x13, &certifications)
            coder.optional(0x14, &remainingDiscoverableCredentials)
            coder.optional(0x15, &vendorPrototypeConfigCommands)
            coder.omittedIfEmpty(0x16, &attestationFormats)
            coder.optional(0x17, &uvCountSinceLastPinEntry)
            coder.optional(0x18, &longTouchForReset)
            coder.optional(0x19, &encIdentifier)
            coder.omittedIfEmpty(0x1A, &transportsForReset)
            coder.optional(0x1B, &pinComplexityPolicy)
            coder.optional(0x1C, &pinComplexityPolicyURL)
            coder.optional(0x1D, &maxPINLength)
            coder.optional(0x1E, &encCredStoreState)
            coder.optional(0x1F, &authenticatorConfigCommands)
        }
    }
}
