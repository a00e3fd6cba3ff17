/// What makeCredential and getAssertion ask for alike.
struct CeremonyParameters {
    let rpID: String
    let rpIDHash: Bytes
    let clientDataHash: Bytes
    let options: Parameters
    let proof: Proof?
    /// The `uv` option, which a proof overrides.
    var wantsBuiltInVerification: Bool
}

/// The steps that makeCredential (CTAP 2.1, 6.1.2) and getAssertion (6.2.2) share.
extension Firmware {
    /// Reads the options at the key `first`, and the pinUvAuthParam and its protocol at the two keys after it.
    func ceremony(rpID: String, clientDataHash: Bytes, in parameters: Parameters, from first: Int) throws
        -> CeremonyParameters
    {
        guard clientDataHash.count == 32 else { throw CTAPStatus.invalidLength }
        // An empty pinUvAuthParam is how a CTAP 2.0 client has the user pick a key.
        if !profile.pinProtocols.isEmpty, try parameters.optional(.int(first + 1), \.bytes)?.isEmpty == true {
            try collectPresence(spendingTap: false)
            throw hasPIN ? CTAPStatus.pinInvalid : .pinNotSet
        }
        let options = try parameters.nested(.int(first))
        let proof = try proof(in: parameters, tag: .int(first + 1), protocol: .int(first + 2))
        let wantsVerification = try options.optional("uv", \.bool) == true && proof == nil
        if wantsVerification, !canVerify { throw profile.speaksCTAP21 ? CTAPStatus.invalidOption : .unsupportedOption }
        return CeremonyParameters(
            rpID: rpID, rpIDHash: try Crypto.sha256(Bytes(rpID.utf8)), clientDataHash: clientDataHash, options: options,
            proof: proof, wantsBuiltInVerification: wantsVerification)
    }

    /// The ids in an allow or exclude list; nil if there is none, or it is empty.
    func credentialList(_ key: CBOR, in parameters: Parameters) throws -> [Bytes]? {
        guard let count = try parameters.optional(key, \.array)?.count, count > 0 else { return nil }
        guard count <= profile.maxCredentialCountInList ?? .max else { throw CTAPStatus.limitExceeded }
        return try parameters.publicKeyEntries(key, member: "id", \.bytes)
    }

    /// An extension's input, if the key has that extension.
    func input<Value>(of name: String, in extensions: Parameters, _ view: (CBOR) -> Value?) throws -> Value? {
        profile.extensions.contains(name) ? try extensions.optional(.text(name), view) : nil
    }

    /// The refusal of a request that lacks verification.
    var verificationMissing: CTAPStatus { allowsPINInCeremonies ? .pinRequired : .operationDenied }

    func applyAlwaysUV(to request: inout CeremonyParameters) throws {
        guard settings.alwaysUV else { return }
        guard isProtected, request.proof != nil || canVerify else { throw verificationMissing }
        request.wantsBuiltInVerification = request.proof == nil
    }

    /// The flags that the request's verification earns. A finger on the reader is presence too.
    func verify(_ request: CeremonyParameters, for permission: Token.Permissions) throws -> AuthenticatorData.Flags {
        if isProtected, let proof = request.proof {
            try authorize(proof, message: request.clientDataHash, for: permission)
            try checkTokenScope(rpIDHash: request.rpIDHash)
            if tokensHavePermissions { session.token?.rpIDHash = request.rpIDHash }
            return tokenCarriesPresence ? [.userVerified, .userPresent] : .userVerified
        }
        guard request.wantsBuiltInVerification else { return [] }
        do {
            try verifyUser()
        } catch let status as CTAPStatus where status == .uvInvalid || status == .uvBlocked {
            if hasPIN, allowsPINInCeremonies { throw CTAPStatus.pinRequired }
            throw status == .uvBlocked ? CTAPStatus.pinBlocked : .operationDenied
        }
        return [.userVerified, .userPresent]
    }

    /// Gets a touch unless the verification was one.
    func confirmPresence(_ flags: inout AuthenticatorData.Flags) throws {
        if !flags.contains(.userPresent) { try collectPresence() }
        flags.insert(.userPresent)
        spendToken()
    }

    func authenticatorData(
        rpIDHash: Bytes, flags: AuthenticatorData.Flags, signCount: UInt32, credential: Bytes = [],
        extensions: CBOR = [:]
    ) -> Bytes {
        var (flags, tail) = (flags, credential)
        if !credential.isEmpty { flags.insert(.attestedCredential) }
        if extensions != [:] {
            flags.insert(.extensions)
            tail += extensions.encoded
        }
        return [rpIDHash, [flags.rawValue], Bytes(bigEndian: signCount), tail].flatMap { $0 }
    }
}
