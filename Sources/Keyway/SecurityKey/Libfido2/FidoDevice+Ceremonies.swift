internal import CFido2
import FoundationEssentials

extension FidoDevice {
    /// The reply to authenticatorMakeCredential, with the prf results that it held.
    typealias Created = (reply: CTAP2.MakeCredential.Response, prf: PRFValues?)

    func makeCredential(
        _ request: CreationRequest, _ plan: CreationPlan, excluding ids: [Bytes], _ verification: VerificationMethod
    ) throws -> Created {
        try withCredential(request) { credential in
            try Self.set(
                fido_cred_set_rk(credential, plan.isDiscoverable ? FIDO_OPT_TRUE : FIDO_OPT_OMIT),
                fido_cred_set_uv(credential, verification.uvOption),
                fido_cred_set_extensions(credential, plan.extensionFlags),
                fido_cred_set_prot(credential, Int32(plan.protection?.rawValue ?? 0)))
            if let blob = plan.credentialBlob { try Self.set(fido_cred_set_blob(credential, blob, blob.count)) }
            for id in ids { try Self.set(fido_cred_exclude(credential, id, id.count)) }
            return try completeCreation(plan, verification) { fido_dev_make_cred($0, credential, $1) }
        }
    }

    /// One assertion for each account, with the key to its large blob if that was asked for.
    func getAssertions(
        rpID: String, clientDataHash: Bytes, allowing ids: [Bytes], _ plan: AssertionPlan, salts: [Bytes],
        isSilent: Bool = false, _ verification: VerificationMethod
    ) throws -> [AssertionOperation.Candidate] {
        try withAssertion(rpID: rpID, clientDataHash: clientDataHash, allowing: ids) { assertion in
            let salt = Bytes(salts.joined())
            let flags = plan.extensionFlags | (salt.isEmpty ? 0 : FIDO_EXT_HMAC_SECRET)
            try Self.set(
                fido_assert_set_up(assertion, isSilent ? FIDO_OPT_FALSE : FIDO_OPT_OMIT),
                fido_assert_set_uv(assertion, verification.uvOption), fido_assert_set_extensions(assertion, flags))
            if !salt.isEmpty { try Self.set(fido_assert_set_hmac_salt(assertion, salt, salt.count)) }
            let prompt = isSilent ? nil : verification.touchPrompt(info)
            let replies = try assertionReplies(hasAllowList: !ids.isEmpty, prompt: prompt, verification) {
                fido_dev_get_assert($0, assertion, $1)
            }
            return try replies.enumerated().map { index, reply in
                var result = try result(of: reply, sentIDs: ids)
                if !salt.isEmpty, fido_assert_hmac_secret_len(assertion, index) == salt.count {
                    result.extensions.prf = PRFValues(
                        secrets: copy(fido_assert_hmac_secret_ptr(assertion, index), salt.count))
                }
                return (result, reply.largeBlobKey)
            }
        }
    }

    /// A U2F registration, in the shape of a CTAP2 reply.
    func registerU2F(_ request: CreationRequest, prompt: KeyChannel.Prompt = .confirm) throws
        -> CTAP2.MakeCredential.Response
    {
        try withCredential(request) { credential in
            try call(prompt: prompt) { device in
                fido_dev_force_u2f(device)
                return fido_dev_make_cred(device, credential, nil)
            }
            let statement = CBOR(decoding: copy(fido_cred_attstmt_ptr(credential), fido_cred_attstmt_len(credential)))
            return .init {
                ($0.format, $0.attestationStatement) = ("fido-u2f", Self.u2fStatement(statement))
                $0.authenticatorData = copy(
                    fido_cred_authdata_raw_ptr(credential), fido_cred_authdata_raw_len(credential))
            }
        }
    }

    func signU2F(rpID: String, clientDataHash: Bytes, id: Bytes) throws -> AssertionResult {
        try withAssertion(rpID: rpID, clientDataHash: clientDataHash, allowing: [id]) { assertion in
            try call(prompt: .confirm) { device in
                fido_dev_force_u2f(device)
                return fido_dev_get_assert(device, assertion, nil)
            }
            let data = copy(fido_assert_authdata_ptr(assertion, 0), fido_assert_authdata_len(assertion, 0))
            let signature = copy(fido_assert_sig_ptr(assertion, 0), fido_assert_sig_len(assertion, 0))
            return try result(
                of: .init { ($0.authenticatorData, $0.signature) = (CBOR(decoding: data)?.bytes ?? [], signature) },
                sentIDs: [id])
        }
    }

    private func result(of reply: CTAP2.GetAssertion.Response, sentIDs: [Bytes]) throws -> AssertionResult {
        guard let result = AssertionResult(reply, sentIDs: sentIDs, authenticator: channel.key) else {
            throw channel.malformedReply
        }
        return result
    }

    /// Gives libfido2 the account. Empty names are left out, since some keys refuse them.
    static func setUser(_ user: Account, in credential: OpaquePointer) throws {
        func withName(_ name: String, _ body: (UnsafePointer<CChar>?) -> Int32) -> Int32 {
            name.fittedForKey.isEmpty ? body(nil) : name.fittedForKey.withCString(body)
        }
        try set(
            withName(user.name) { name in
                withName(user.displayName) {
                    fido_cred_set_user(credential, user.id.octets, user.id.count, name, $0, nil)
                }
            })
    }

    private func withCredential<Value>(_ request: CreationRequest, _ body: (OpaquePointer) throws -> Value) throws
        -> Value
    {
        try Self.with(fido_cred_new, fido_cred_free) { credential in
            let siteName = request.options.relyingParty.name
            try Self.set(
                fido_cred_set_type(credential, COSE_ES256),
                fido_cred_set_clientdata_hash(credential, request.clientDataHash, request.clientDataHash.count),
                fido_cred_set_rp(credential, request.rpID, (siteName.isEmpty ? request.rpID : siteName).fittedForKey))
            try Self.setUser(request.options.user, in: credential)
            return try body(credential)
        }
    }

    private func withAssertion<Value>(
        rpID: String, clientDataHash: Bytes, allowing ids: [Bytes], _ body: (OpaquePointer) throws -> Value
    ) throws -> Value {
        try Self.with(fido_assert_new, fido_assert_free) { assertion in
            try Self.set(
                fido_assert_set_rp(assertion, rpID),
                fido_assert_set_clientdata_hash(assertion, clientDataHash, clientDataHash.count))
            for id in ids { try Self.set(fido_assert_allow_cred(assertion, id, id.count)) }
            return try body(assertion)
        }
    }

    func copy(_ start: UnsafePointer<UInt8>?, _ count: Int) -> Bytes {
        start.map { Bytes(UnsafeBufferPointer(start: $0, count: count)) } ?? []
    }
}

extension PRFValues {
    /// From hmac-secret's output: one or two secrets of 32 bytes.
    init(secrets: Bytes) {
        self.init(first: Data(secrets.prefix(32)), second: secrets.count > 32 ? Data(secrets.suffix(32)) : nil)
    }
}

extension CreationPlan {
    fileprivate var extensionFlags: Int32 {
        (hmacSecret ? FIDO_EXT_HMAC_SECRET : 0) | (largeBlobKey ? FIDO_EXT_LARGEBLOB_KEY : 0)
            | (minimumPINLength ? FIDO_EXT_MINPINLEN : 0)
    }
}

extension AssertionPlan {
    fileprivate var extensionFlags: Int32 {
        (largeBlobKey ? FIDO_EXT_LARGEBLOB_KEY : 0) | (credentialBlob ? FIDO_EXT_CRED_BLOB : 0)
    }
}
