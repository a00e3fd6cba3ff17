/// A request that has passed every check, ready to be signed by each credential that fits.
struct Assertion {
    let clientDataHash: Bytes
    let flags: AuthenticatorData.Flags
    let extensions: AssertionExtensionWork
    let flaws: Flaws
    /// A key names accounts only to a verified user who has to choose between them.
    let showsNames: Bool
}

extension Firmware {
    /// CTAP 2.1, 6.2.2; the numbers are its steps.
    func getAssertion(_ parameters: Parameters) throws -> CBOR {
        let allowed = try credentialList(3, in: parameters)
        // 1, 2
        var request = try ceremony(
            rpID: parameters.required(1, \.text), clientDataHash: parameters.required(2, \.bytes), in: parameters,
            from: 5)
        // 4, 5, and the inputs of 10, which are checked before the user is troubled
        if request.options["rk"] != nil { throw CTAPStatus.unsupportedOption }
        let wantsPresence = try request.options.optional("up", \.bool) ?? true
        if wantsPresence { try applyAlwaysUV(to: &request) }
        let extensions = try assertionExtensions(parameters.nested(4), wantsPresence: wantsPresence)
        // 6, 7
        var flags = try verify(request, for: .getAssertion)
        let isVerified = flags.contains(.userVerified)
        let credentials = try applicableCredentials(allowed, rpIDHash: request.rpIDHash, isVerified: isVerified)
        // 9. CTAP 2.0 has the touch come first, even when there is nothing to sign with.
        if !wantsPresence {
            flags.remove(.userPresent)
        } else if !credentials.isEmpty || !profile.speaksCTAP21 {
            try confirmPresence(&flags)
        }
        guard let first = credentials.first else { throw CTAPStatus.noCredentials }
        // 11 to 13
        let assertion = Assertion(
            clientDataHash: request.clientDataHash, flags: flags, extensions: extensions,
            flaws: wantsPresence ? controls.takeFlaws(of: CTAPCommand.getAssertion.name, isAssertion: true) : Flaws(),
            showsNames: isVerified && allowed == nil)
        var reply = try sign(assertion, with: first)
        if credentials.count > 1 {
            reply[5] = .int(credentials.count)
            expectNext(.assertions(assertion, remaining: credentials.dropFirst()))
        }
        return reply
    }

    /// CTAP 2.1, 6.3.
    func getNextAssertion(_ sequence: Session.Sequence?) throws -> CBOR {
        guard case .assertions(let assertion, let remaining) = sequence, let next = remaining.first else {
            throw CTAPStatus.notAllowed
        }
        expectNext(.assertions(assertion, remaining: remaining.dropFirst()))
        return try sign(assertion, with: next)
    }

    private func applicableCredentials(_ allowed: [Bytes]?, rpIDHash: Bytes, isVerified: Bool) throws -> [Credential] {
        guard let allowed else {
            return try store.read { try $0.discoverableCredentials(rpIDHash: rpIDHash) }
                .filter { isVerified || $0.protection == .optional }
        }
        let held = try store.read { try $0.credentials(ids: allowed, rpIDHash: rpIDHash) }
        return Array(held.filter { isVerified || $0.protection != .required }.prefix(1))
    }

    private func sign(_ assertion: Assertion, with credential: Credential) throws -> CBOR {
        let key = try store.signingKey(of: credential)
        let count = try store.countSignature(by: credential)
        let isVerified = assertion.flags.contains(.userVerified)
        let data = authenticatorData(
            rpIDHash: credential.rpIDHash, flags: assertion.flaws.flags(assertion.flags, of: credential),
            signCount: assertion.flaws.signCount ?? count,
            extensions: try assertion.extensions.outputs(for: credential, isVerified: isVerified))
        let user = credential.user.map { assertion.showsNames ? $0 : Credential.User(id: $0.id) }
        return .compact([
            1: credential.descriptor, 2: .bytes(data),
            3: .bytes(try assertion.flaws.sign(data + assertion.clientDataHash, with: key)), 4: user?.entity,
            7: assertion.extensions.wantsLargeBlobKey ? credential.largeBlobKey.map(CBOR.bytes) : nil,
        ])
    }
}
