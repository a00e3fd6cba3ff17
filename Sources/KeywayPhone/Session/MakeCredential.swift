/// authenticatorMakeCredential for a phone.
struct MakeCredential: PhoneRequest {
    private let request: CreationRequest
    private var options: CreationOptions { request.options }
    var hint: Invitation.Hint { .register }
    var rpID: String { request.rpID }

    /// Prepares a registration on a phone. Throws, before a QR code is shown, if the options require what no phone can
    /// do.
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
        // Send the site's name and both of the user's names: Android refuses a request that lacks any of them.
        let (user, siteName) = (options.user, options.relyingParty.name)
        return try CTAP2.MakeCredential.Request {
            $0.clientDataHash = request.clientDataHash
            $0.rp = .init(id: rpID, name: siteName.isEmpty ? rpID : siteName)
            $0.user = .init(
                id: user.id.octets, name: user.name,
                displayName: user.displayName.isEmpty ? user.name : user.displayName)
            $0.pubKeyCredParams = options.effectiveAlgorithms.map { .init($0) }
            $0.excludeList = options.excludeCredentials.map { .init(id: $0.id.octets) }
            $0.options.residentKey = asksToStore(on: phone) ? true : nil
            $0.options.userVerification = try phone.verificationOption(options.userVerification)
            $0.extensions = try extensions(for: phone)
        }.encoded
    }

    func outcome(of reply: CBOR, from phone: PhoneInfo) -> CreationResult? {
        guard let reply = CTAP2.MakeCredential.Response(lenient: reply) else { return nil }
        var result = CreationResult(reply, authenticator: .phone, transports: phone.transports)
        // credProps.rk is known only if rk was asked for: some phones make every credential discoverable.
        if asksToStore(on: phone) { result?.extensions.isDiscoverable = true }
        let prf = reply.unsignedExtensionOutputs.prf
        result?.extensions.isPRFEnabled = prf?.enabled ?? (prf?.results?.secrets != nil)
        result?.extensions.prf = prf?.results?.secrets
        return result
    }

    private func asksToStore(on phone: PhoneInfo) -> Bool {
        phone.storesCredentials && options.residentKey != .discouraged
    }

    private func extensions(for phone: PhoneInfo) throws -> CTAP2.MakeCredential.ExtensionInputs {
        let inputs = options.extensions
        let protects = phone.extensions.contains("credProtect")
        if !protects, inputs.enforcesCredentialProtection, let policy = inputs.credentialProtection,
            policy != .userVerificationOptional
        {
            throw KeywayError.phoneLacks("apply the credential protection policy \(policy.name), which is required")
        }
        let prf = try CTAP2.PRFInput { $0.eval = try inputs.prfInputs.map(CTAP2.PRFValues.init(hashing:)) }
        return .init {
            if inputs.wantsPRF, phone.extensions.contains("prf") { $0.prf = prf }
            if protects { $0.credProtect = inputs.credentialProtection?.rawValue }
        }
    }
}
