extension CTAP2.MakeCredential {
    package struct Request: AuthenticatedRequest {
        package static let command = CTAPCommand.makeCredential

        package var clientDataHash = Bytes()
        package var rp = CTAP2.RelyingParty()
        package var user = CTAP2.User()
        package var pubKeyCredParams: [CTAP2.CredentialParameters] = []
        package var excludeList: [CTAP2.CredentialReference] = []
        package var extensions = ExtensionInputs()
        package var options = CTAP2.Options()
        package var pinUvAuthParam: Bytes?
        package var pinUvAuthProtocol: Int?
        /// 1 leaves the choice of sites to the key; with 2, the platform has chosen.
        package var enterpriseAttestation: Int?
        /// Format names, the most wanted first.
        package var attestationFormatsPreference: [String] = []
        package var unknownMembers: CBOR.Map = [:]

        package init() {}

        package var authenticatedMessage: Bytes { clientDataHash }

        package mutating func code(with coder: inout MemberCoder) {
            coder.required(0x01, &clientDataHash)
            coder.required(0x02, &rp)
            coder.required(0x03, &user)
            coder.required(0x04, &pubKeyCredParams)
            coder.omittedIfEmpty(0x05, &excludeList)
            coder.omittedIfEmpty(0x06, &extensions)
            coder.omittedIfEmpty(0x07, &options)
            coder.optional(0x08, &pinUvAuthParam)
            coder.optional(0x09, &pinUvAuthProtocol)
            coder.unsigned(0x0A, &enterpriseAttestation)
            coder.omittedIfEmpty(0x0B, &attestationFormatsPreference, feature: "FIDO_2_2")
        }
    }

    package struct Response: CTAPMap {
        package var format = ""
        package var authenticatorData = Bytes()
        /// Since CTAP 2.2 a key may leave an empty one out.
        package var attestationStatement: CBOR?
        package var isEnterpriseAttestation: Bool?
        package var largeBlobKey: Bytes?
        package var unsignedExtensionOutputs = CTAP2.UnsignedOutputs()
        package var unknownMembers: CBOR.Map = [:]

        package init() {}

        package mutating func code(with coder: inout MemberCoder) {
            coder.required(0x01, &format)
            coder.required(0x02, &authenticatorData)
            coder.optional(0x03, &attestationStatement)
            coder.optional(0x04, &isEnterpriseAttestation)
            coder.optional(0x05, &largeBlobKey)
            coder.omittedIfEmpty(0x06, &unsignedExtensionOutputs)
        }
    }

    package struct ExtensionInputs: CTAPMap {
        package var credProtect: Int?
        package var credBlob: Bytes?
        package var hmacSecret: Bool?
        package var hmacSecretMC: CTAP2.HMACSecretInput?
        package var largeBlobKey: Bool?
        package var minPinLength: Bool?
        package var pinComplexityPolicy: Bool?
        package var thirdPartyPayment: Bool?
        package var prf: CTAP2.PRFInput?
        package var unknownMembers: CBOR.Map = [:]

        package init() {}

        package mutating func code(with coder: inout MemberCoder) {
            coder.input("credProtect", &credProtect)
            coder.input("credBlob", &credBlob)
            coder.input("hmac-secret", &hmacSecret)
            coder.input("hmac-secret-mc", &hmacSecretMC)
            coder.input("largeBlobKey", &largeBlobKey)
            coder.input("minPinLength", &minPinLength)
            coder.input("pinComplexityPolicy", &pinComplexityPolicy)
            coder.input("thirdPartyPayment", &thirdPartyPayment)
            coder.input("prf", &prf)
        }
    }

    /// The extension outputs in the authenticator data.
    package struct ExtensionOutputs: CTAPMap {
        package var credProtect: Int?
        /// Whether the blob was stored.
        package var credBlob: Bool?
        package var hmacSecret: Bool?
        /// The secrets, encrypted under the shared secret.
        package var hmacSecretMC: Bytes?
        package var minPinLength: Int?
        package var pinComplexityPolicy: Bool?
        package var unknownMembers: CBOR.Map = [:]

        package init() {}

        package mutating func code(with coder: inout MemberCoder) {
            coder.optional("credProtect", &credProtect)
            coder.optional("credBlob", &credBlob)
            coder.optional("hmac-secret", &hmacSecret)
            coder.optional("hmac-secret-mc", &hmacSecretMC)
            coder.optional("minPinLength", &minPinLength)
            coder.optional("pinComplexityPolicy", &pinComplexityPolicy)
        }
    }
}
