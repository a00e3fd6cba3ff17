internal import CFido2
import FoundationEssentials

// Results are read from the key's own replies: libfido2 would encode signed parts anew, and refuses formats and
// algorithms that it does not know after the credential has been made.

extension FidoDevice {
    /// The reply to authenticatorMakeCredential.
    func makeCredential(_ request: CreationRequest, plan: CreationPlan, excluding ids: [Bytes], proof: Proof) throws
        -> CBOR
    {
        try withCredential(request) { credential in
            try Self.set(
                fido_cred_set_rk(credential, plan.isDiscoverable ? FIDO_OPT_TRUE : FIDO_OPT_OMIT),
                fido_cred_set_uv(credential, proof.uvOption),
                fido_cred_set_extensions(credential, plan.extensionFlags),
                fido_cred_set_prot(credential, Int32(plan.protection?.rawValue ?? 0)))
            if let blob = plan.credentialBlob { try Self.set(fido_cred_set_blob(credential, blob, blob.count)) }
            for id in ids { try Self.set(fido_cred_exclude(credential, id, id.count)) }
            var reply: CBOR?
            let outcome = Result {
                try call(
                    relay: { command, message in
                        guard command == .makeCredential, let message else { return try self.forward(command, message) }
                        let completed = Workaround.completing(creation: message, with: plan)
                        reply = try self.forward(command, self.adding(proof, to: completed, at: 0x08))
                        return reply ?? [:]
                    }, { device in proof.withPIN { fido_dev_make_cred(device, credential, $0) } })
            }
            if let reply { return reply }
            try outcome.get()
            throw channel.malformedReply
        }
    }

    /// One assertion for each account, with the key to its large blob if that was asked for.
    func getAssertions(
        rpID: String, clientDataHash: Bytes, allowing ids: [Bytes], plan: AssertionPlan, salts: [Bytes], proof: Proof
    ) throws -> [(result: AssertionResult, largeBlobKey: Bytes?)] {
        try withAssertion(rpID: rpID, clientDataHash: clientDataHash, allowing: ids) { assertion in
            let salt = Bytes(salts.joined())
            let flags = plan.extensionFlags | (salt.isEmpty ? 0 : FIDO_EXT_HMAC_SECRET)
            try Self.set(fido_assert_set_uv(assertion, proof.uvOption), fido_assert_set_extensions(assertion, flags))
            if !salt.isEmpty { try Self.set(fido_assert_set_hmac_salt(assertion, salt, salt.count)) }
            var found: [(result: AssertionResult, largeBlobKey: Bytes?)] = []
            try call(
                relay: { [channel] command, message in
                    guard command != .clientPIN else { return try self.forward(command, message) }
                    let reply = try self.forward(command, message.map { self.adding(proof, to: $0, at: 0x06) })
                    let count = command == .getAssertion && ids.isEmpty ? reply[5]?.int ?? 1 : 1
                    guard let result = AssertionResult(reply: reply, sentIDs: ids, authenticator: channel.key),
                        count <= UInt16.max
                    else { throw channel.malformedReply }
                    found.append((result, reply[7]?.bytes))
                    return Workaround.assertionForLibfido2(result.authenticatorData, count: count > 1 ? count : nil)
                }, { device in proof.withPIN { fido_dev_get_assert(device, assertion, $0) } })
            for index in found.indices
            where !salt.isEmpty && fido_assert_hmac_secret_len(assertion, index) == salt.count {
                let secrets = copy(fido_assert_hmac_secret_ptr(assertion, index), salt.count)
                found[index].result.extensions.prf = PRFValues(
                    first: Data(secrets.prefix(32)), second: salts.count > 1 ? Data(secrets.suffix(32)) : nil)
            }
            return found
        }
    }

    /// A U2F registration, in the shape of a CTAP2 reply.
    func registerU2F(_ request: CreationRequest) throws -> CBOR {
        try withCredential(request) { credential in
            try call { device in
                fido_dev_force_u2f(device)
                return fido_dev_make_cred(device, credential, nil)
            }
            let statement = CBOR(decoding: copy(fido_cred_attstmt_ptr(credential), fido_cred_attstmt_len(credential)))
            let data = copy(fido_cred_authdata_raw_ptr(credential), fido_cred_authdata_raw_len(credential))
            return [1: "fido-u2f", 2: .bytes(data), 3: Workaround.u2fStatement(statement ?? [:])]
        }
    }

    /// A U2F signature, in the shape of a CTAP2 reply.
    func signU2F(rpID: String, clientDataHash: Bytes, id: Bytes) throws -> CBOR {
        try withAssertion(rpID: rpID, clientDataHash: clientDataHash, allowing: [id]) { assertion in
            try call { device in
                fido_dev_force_u2f(device)
                return fido_dev_get_assert(device, assertion, nil)
            }
            let data = copy(fido_assert_authdata_ptr(assertion, 0), fido_assert_authdata_len(assertion, 0))
            let signature = copy(fido_assert_sig_ptr(assertion, 0), fido_assert_sig_len(assertion, 0))
            return .compact([2: CBOR(decoding: data), 3: .bytes(signature)])
        }
    }

    /// Puts an authorization at `key` of a request, and its protocol at the next.
    func adding(_ proof: Proof, to request: CBOR, at key: Int) -> CBOR {
        guard let parameter = proof.authorization else { return request }
        var request = request
        request[.int(key)] = .bytes(parameter)
        request[.int(key + 1)] = .int(info.pinProtocol)
        return request
    }

    /// Empty names are left out, since some keys refuse them.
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
