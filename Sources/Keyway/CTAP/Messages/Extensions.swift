extension CTAP2 {
    /// The input of hmac-secret in an assertion, and of hmac-secret-mc in a registration.
    package struct HMACSecretInput: CTAPMap {
        /// The platform's COSE key.
        package var keyAgreement = CBOR.null
        /// One or two salts of 32 bytes, encrypted under the shared secret.
        package var saltEnc = Bytes()
        package var saltAuth = Bytes()
        /// Absent means 1.
        package var pinUvAuthProtocol: Int?
        package var unknownMembers: CBOR.Map = [:]

        package init() {}

        package mutating func code(with coder: inout MemberCoder) {
            coder.required(1, &keyAgreement)
            coder.required(2, &saltEnc)
            coder.required(3, &saltAuth)
            coder.optional(4, &pinUvAuthProtocol)
        }
    }

    /// A pair of salts or of results in the prf extension, which phones have in place of hmac-secret.
    package struct PRFValues: CTAPMap {
        package var first = Bytes()
        package var second: Bytes?
        package var unknownMembers: CBOR.Map = [:]

        package init() {}

        package init(first: Bytes, second: Bytes?) { (self.first, self.second) = (first, second) }

        package mutating func code(with coder: inout MemberCoder) {
            coder.required("first", &first)
            coder.optional("second", &second)
        }
    }

    package struct PRFInput: CTAPMap {
        package var eval: PRFValues?
        /// By credential id.
        package var evalByCredential: [Bytes: PRFValues] = [:]
        package var unknownMembers: CBOR.Map = [:]

        package init() {}

        package mutating func code(with coder: inout MemberCoder) {
            coder.optional("eval", &eval)
            coder.omittedIfEmpty("evalByCredential", &evalByCredential)
        }
    }

    package struct PRFOutput: CTAPMap {
        package var enabled: Bool?
        package var results: PRFValues?
        package var unknownMembers: CBOR.Map = [:]

        package init() {}

        package mutating func code(with coder: inout MemberCoder) {
            coder.optional("enabled", &enabled)
            coder.optional("results", &results)
        }
    }

    /// The extension outputs that travel beside the authenticator data, and so are not signed.
    package struct UnsignedOutputs: CTAPMap {
        package var prf: PRFOutput?
        package var unknownMembers: CBOR.Map = [:]

        package init() {}

        package mutating func code(with coder: inout MemberCoder) {
            coder.optional("prf", &prf)
        }
    }
}
