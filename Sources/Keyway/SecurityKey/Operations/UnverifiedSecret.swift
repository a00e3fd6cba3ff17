extension AssertionRequest {
    /// Whether prf is to be evaluated without user verification. It holds for a key only after ``narrowed(to:)``.
    var wantsUnverifiedSecret: Bool { !unverifiedIDs.isEmpty }

    /// The request for one key: for the one of `unverifiedIDs` that it holds, or else for the other credentials.
    ///
    /// hmac-secret gives a credential two secrets, one with user verification and one without. So whoever began with
    /// the second must keep to it after a PIN is set.
    func narrowed(to device: FidoDevice) throws -> Self {
        guard wantsUnverifiedSecret else { return self }
        var request = self
        let others = options.allowCredentials.filter { !unverifiedIDs.contains($0.id.octets) }
        let match = try device.search(unverifiedIDs, rpID: rpID, clientDataHash: clientDataHash)
        guard match.id != nil || others.isEmpty || !device.info.isProtected else {
            request.unverifiedIDs = []
            if match.isAbsent { request.options.allowCredentials = others }
            return request
        }
        guard !match.isAbsent else { throw KeywayError.noCredential(on: device.channel.key, for: rpID) }
        guard !device.info.has("alwaysUv") else { throw KeywayError.verifiesUnasked(device.channel.key) }
        request.options.allowCredentials = (match.id.map { [$0] } ?? unverifiedIDs).map { .init(id: $0.data) }
        request.options.userVerification = .discouraged
        return request
    }
}

extension KeywayError {
    package static func verifiesUnasked(_ key: AuthenticatorDescription) -> KeywayError {
        KeywayError(
            .verificationFailed,
            "\(key) was added before it had a PIN, and under always-UV it would give another secret",
            remedy: Remedy(
                "use another of the keys, or turn always-UV off", adding: ": keyway config always-uv off \(key.flag)"))
    }
}
