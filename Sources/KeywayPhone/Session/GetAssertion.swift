/// authenticatorGetAssertion for a phone, which gets the whole allow list and lets the user pick the account.
struct GetAssertion: PhoneRequest {
    let request: AssertionRequest
    var hint: Invitation.Hint { .signIn }
    var rpID: String { request.rpID }
    private var allowed: [Bytes] { request.options.allowCredentials.map(\.id.octets) }

    func encoded(for phone: PhoneInfo) throws -> Bytes {
        try CTAP2.GetAssertion.Request {
            ($0.rpID, $0.clientDataHash) = (rpID, request.clientDataHash)
            $0.allowList = allowed.map(CTAP2.CredentialReference.init(id:))
            $0.options.userVerification = try phone.verificationOption(request.options.userVerification)
            if phone.extensions.contains("prf") { $0.extensions.prf = try prf() }
        }.encoded
    }

    func outcome(of reply: CBOR, from phone: PhoneInfo) -> AssertionResult? {
        guard let reply = CTAP2.GetAssertion.Response(lenient: reply) else { return nil }
        var result = AssertionResult(reply, sentIDs: allowed, authenticator: .phone)
        result?.extensions.prf = reply.unsignedExtensionOutputs.prf?.results?.secrets
        return result
    }

    private func prf() throws -> CTAP2.PRFInput? {
        let inputs = request.options.extensions
        guard inputs.prf != nil || !inputs.prfByCredential.isEmpty else { return nil }
        return try CTAP2.PRFInput {
            $0.eval = try inputs.prf.map(CTAP2.PRFValues.init(hashing:))
            for (id, values) in inputs.prfByCredential { $0.evalByCredential[id.octets] = try .init(hashing: values) }
        }
    }
}
