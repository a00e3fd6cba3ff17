extension CTAP2.GetAssertion {
    package struct Request: AuthenticatedRequest {
        package static let command = CTAPCommand.getAssertion

        package var rpID = ""
        package var clientDataHash = Bytes()
        package var allowList: [CTAP2.CredentialReference] = []
        package var extensions = ExtensionInputs()
        package var options = CTAP2.Options()
        package var pinUvAuthParam: Bytes?
        package var pinUvAuthProtocol: Int?
        package var unknownMembers: CBOR.Map = [:]

        package init() {}

        package var authenticatedMessage: Bytes { clientDataHash }

        package mutating func code(with coder: inout MemberCoder) {
            coder.required(0x01, &rpID)
            coder.required(0x02, &clientDataHash)
            coder.omittedIfEmpty(0x03, &allowList)
            coder.omittedIfEmpty(0x04, &extensions)
            coder.omittedIfEmpty(0x05, &options)
            coder.optional(0x06, &pinUvAuthParam)
            coder.optional(0x07, &pinUvAuthProtocol)
        }
    }

    package struct Response: CTAPMap {
        /// A CTAP 2.0 key may leave it out when the allow list had one entry.
        package var credential: CTAP2.CredentialReference?
        package var authenticatorData = Bytes()
        package var signature = Bytes()
        package var user: CTAP2.User?
        package var numberOfCredentials: Int?
        package var userSelected: Bool?
        package var largeBlobKey: Bytes?
        package var unsignedExtensionOutputs = CTAP2.UnsignedOutputs()
        package var unknownMembers: CBOR.Map = [:]

        package init() {}

        package mutating func code(with coder: inout MemberCoder) {
            coder.optional(0x01, &credential)
            coder.required(0x02, &authenticatorData)
            coder.required(0x03, &signature)
            coder.optional(0x04, &user)
            coder.optional(0x05, &numberOfCredentials)
            coder.optional(0x06, &userSelected)
            coder.optional(0x07, &largeBlobKey)
            coder.omittedIfEmpty(0x08, &unsignedExtensionOutputs)
        }
    }

    package struct ExtensionInputs: CTAPMap {
        package var credBlob: Bool?
        package var hmacSecret: CTAP2.HMACSecretInput?
        package var largeBlobKey: Bool?
        package var thirdPartyPayment: Bool?
        package var prf: CTAP2.PRFInput?
        package var unknownMembers: CBOR.Map = [:]

        package init() {}

        package mutating func code(with coder: inout MemberCoder) {
            coder.input("credBlob", &credBlob)
            coder.input("hmac-secret", &hmacSecret)
            coder.input("largeBlobKey", &largeBlobKey)
            coder.input("thirdPartyPayment", &thirdPartyPayment)
            coder.input("prf", &prf)
        }
    }

    /// The extension outputs in the authenticator data.
    package struct ExtensionOutputs: CTAPMap {
        package var credBlob: Bytes?
        /// The secrets, encrypted under the shared secret.
        package var hmacSecret: Bytes?
        package var thirdPartyPayment: Bool?
        package var unknownMembers: CBOR.Map = [:]

        package init() {}

        package mutating func code(with coder: inout MemberCoder) {
            coder.optional("credBlob", &credBlob)
            coder.optional("hmac-secret", &hmacSecret)
            coder.optional("thirdPartyPayment", &thirdPartyPayment)
        }
    }
}
