extension CTAP2 {
    /// The only credential type that WebAuthn defines.
    package static let publicKeyType = "public-key"

    /// PublicKeyCredentialRpEntity. In a listing, a key may have cut the id short.
    package struct RelyingParty: CTAPMap {
        package var id = ""
        package var name: String?
        package var unknownMembers: CBOR.Map = [:]

        package init() {}

        package init(id: String, name: String? = nil) { (self.id, self.name) = (id, name) }

        package mutating func code(with coder: inout MemberCoder) {
            coder.required("id", &id)
            coder.optional("name", &name)
        }
    }

    /// PublicKeyCredentialUserEntity.
    package struct User: CTAPMap {
        package var id = Bytes()
        package var name: String?
        package var displayName: String?
        package var unknownMembers: CBOR.Map = [:]

        package init() {}

        package init(id: Bytes, name: String? = nil, displayName: String? = nil) {
            (self.id, self.name, self.displayName) = (id, name, displayName)
        }

        package mutating func code(with coder: inout MemberCoder) {
            coder.required("id", &id)
            coder.optional("name", &name)
            coder.optional("displayName", &displayName)
        }
    }

    /// PublicKeyCredentialDescriptor.
    package struct CredentialReference: CTAPMap, CTAPElement {
        package var id = Bytes()
        package var type: String?
        package var unknownMembers: CBOR.Map = [:]

        package init() {}

        package init(id: Bytes) { (self.id, type) = (id, CTAP2.publicKeyType) }

        package mutating func code(with coder: inout MemberCoder) {
            coder.required("id", &id)
            coder.optional("type", &type)
        }
    }

    /// PublicKeyCredentialParameters.
    package struct CredentialParameters: CTAPMap, CTAPElement {
        package var alg = 0
        package var type: String?
        package var unknownMembers: CBOR.Map = [:]

        package init() {}

        package init(_ algorithm: COSEAlgorithm) { (alg, type) = (algorithm.rawValue, CTAP2.publicKeyType) }

        package var algorithm: COSEAlgorithm { COSEAlgorithm(rawValue: alg) }

        package mutating func code(with coder: inout MemberCoder) {
            coder.required("alg", &alg)
            coder.optional("type", &type)
        }
    }

    /// The options of makeCredential and getAssertion.
    package struct Options: CTAPMap {
        package var residentKey: Bool?
        package var userPresence: Bool?
        package var userVerification: Bool?
        package var unknownMembers: CBOR.Map = [:]

        package init() {}

        package mutating func code(with coder: inout MemberCoder) {
            coder.optional("rk", &residentKey)
            coder.optional("up", &userPresence)
            coder.optional("uv", &userVerification)
        }
    }
}
