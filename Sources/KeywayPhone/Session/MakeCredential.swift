/// authenticatorMakeCredential for a phone.
struct MakeCredential: PhoneRequest {
    private let request: CreationRequest
    private var options: CreationOptions { request.options }
    var hint: Invitation.Hint { .register }
    var rpID: String { request.rpID }

    /// Refuses what no phone can do, before anyone reaches for one.
    init(_ request: CreationRequest) throws {
        guard request.options.extensions.largeBlob != .required else {
            throw KeywayError.phoneLacks("store a large blob for Keyway, which is required")
        }
        self.request = request
    }

    func encoded(for phone: PhoneInfo) throws -> Bytes {
        guard phone.storesCredentials || options.residentKey != .required else {
            throw KeywayError.phoneLacks("make a discoverable credential, which is required")
        }
        // Android refuses a request that lacks any of the three names.
        let (user, siteName) = (options.user, options.relyingParty.name)
        let site: CBOR = ["id": .text(rpID), "name": .text(siteName.isEmpty ? rpID : siteName)]
        let account: CBOR = [
            "id": .bytes(user.id.octets), "name": .text(user.name),
            "displayName": .text(user.displayName.isEmpty ? user.name : user.displayName),
        ]
        let flags = CBOR.nonEmpty([
            "rk": asksToStore(on: phone) ? true : nil, "uv": try phone.verificationOption(options.userVerification),
        ])
        return CTAPCommand.makeCredential.request(
            .compact([
                1: .bytes(request.clientDataHash), 2: site, 3: account, 4: .parameters(options.effectiveAlgorithms),
                5: .descriptors(options.excludeCredentials.map(\.id.octets)), 6: try extensions(for: phone), 7: flags,
            ]))
    }

    func outcome(of reply: CBOR, from phone: PhoneInfo) -> CreationResult? {
        var result = CreationResult(reply: reply, authenticator: .phone, transports: phone.transports)
        // Unasked, some phones store the credential all the same, and do not say so.
        if asksToStore(on: phone) { result?.extensions.isDiscoverable = true }
        let prf = reply[6]?["prf"]
        result?.extensions.isPRFEnabled = prf?["enabled"]?.bool ?? (prf?.prfResults != nil)
        result?.extensions.prf = prf?.prfResults
        return result
    }

    private func asksToStore(on phone: PhoneInfo) -> Bool {
        phone.storesCredentials && options.residentKey != .discouraged
    }

    private func extensions(for phone: PhoneInfo) throws -> CBOR? {
        let inputs = options.extensions
        let protects = phone.extensions.contains("credProtect")
        if !protects, inputs.enforcesCredentialProtection, let policy = inputs.credentialProtection,
            policy != .userVerificationOptional
        {
            throw KeywayError.phoneLacks("apply the credential protection policy \(policy.name), which is required")
        }
        let prf = CBOR.compact(["eval": try inputs.prfInputs.map(CBOR.salts)])
        return .nonEmpty([
            "prf": inputs.wantsPRF && phone.extensions.contains("prf") ? prf : nil,
            "credProtect": protects ? inputs.credentialProtection.map { CBOR.int($0.rawValue) } : nil,
        ])
    }
}
