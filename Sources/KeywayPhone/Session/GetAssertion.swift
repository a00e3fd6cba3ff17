/// authenticatorGetAssertion for a phone, which gets the whole allow list and lets the user pick the account.
struct GetAssertion: PhoneRequest {
    let request: AssertionRequest
    var hint: Invitation.Hint { .signIn }
    var rpID: String { request.rpID }
    private var allowed: [Bytes] { request.options.allowCredentials.map(\.id.octets) }

    func encoded(for phone: PhoneInfo) throws -> Bytes {
        let extensions = CBOR.nonEmpty(["prf": phone.extensions.contains("prf") ? try prf() : nil])
        let flags = CBOR.nonEmpty(["uv": try phone.verificationOption(request.options.userVerification)])
        return CTAPCommand.getAssertion.request(
            .compact([
                1: .text(rpID), 2: .bytes(request.clientDataHash), 3: .descriptors(allowed), 4: extensions, 5: flags,
            ]))
    }

    func outcome(of reply: CBOR, from phone: PhoneInfo) -> AssertionResult? {
        var result = AssertionResult(reply: reply, sentIDs: allowed, authenticator: .phone)
        result?.extensions.prf = reply[8]?["prf"]?.prfResults
        return result
    }

    private func prf() throws -> CBOR? {
        let inputs = request.options.extensions
        let table = try inputs.prfByCredential.map { (CBOR.bytes($0.key.octets), try CBOR.salts($0.value)) }
        return .nonEmpty([
            "eval": try inputs.prf.map(CBOR.salts),
            "evalByCredential": table.isEmpty ? nil : .map(Dictionary(uniqueKeysWithValues: table)),
        ])
    }
}
