// libfido2 fetches a token for each request, and with it checks the PIN or asks for a finger (mended in 1.17). So a token
// that is to serve several requests is fetched here.

extension FidoDevice {
    var pinProtocol: CTAP2.PINProtocol { info.pinProtocol == 2 ? .two : .one }

    /// A secret shared with the key, and the public key that it needs to derive the same (CTAP 2.1, 6.5.5.4).
    func agreeOnSecret() throws -> (secret: CTAP2.SharedSecret, platformKey: CBOR) {
        let own = try PrivateKey.generate(.p256)
        guard let peer = try clientPIN(.getKeyAgreement).keyAgreement,
            let secret = try? CTAP2.SharedSecret(pinProtocol, own: own, peer: peer)
        else { throw channel.malformedReply }
        return (secret, try own.keyAgreementCOSE())
    }

    /// A pinUvAuthToken (CTAP 2.1, 6.5.5.7): the one that `verification` holds, or else a new one.
    func token(for permissions: CTAP2.ClientPIN.Permissions, rpID: String? = nil, _ verification: VerificationMethod)
        throws -> Secret
    {
        if let token = verification.token { return token }
        let (secret, platformKey) = try agreeOnSecret()
        var (subcommand, pinHash): (CTAP2.ClientPIN.Subcommand, Bytes?) = (.getTokenUsingUV, nil)
        if case .pin(let pin) = verification {
            subcommand = info.hasTokenPermissions ? .getTokenUsingPIN : .getPINToken
            pinHash = try secret.encrypt(Bytes(Crypto.sha256(pin.exposed).prefix(16)))
        }
        let reply = try clientPIN(subcommand) {
            ($0.keyAgreement, $0.pinHashEnc) = (platformKey, pinHash)
            if info.hasTokenPermissions { ($0.permissions, $0.rpID) = (permissions, rpID) }
        }
        guard let token = try reply.pinUvAuthToken.flatMap(secret.decrypt) else { throw channel.malformedReply }
        return Secret(token)
    }

    /// Verifies the user once for several requests. It does nothing if the key has no token to give for `verification`.
    func authorize(_ verification: VerificationMethod, for permissions: CTAP2.ClientPIN.Permissions, rpID: String)
        throws -> VerificationMethod
    {
        guard verification.isVerified, verification.token == nil, !verification.isFingerOnRequest(info) else {
            return verification
        }
        return .token(try token(for: permissions, rpID: rpID, verification), from: verification)
    }

    /// Adds the pinUvAuthParam, if there is a token.
    func authenticate(_ request: inout some AuthenticatedRequest, with token: Secret?) throws {
        guard let token else { return }
        request.pinUvAuthProtocol = info.pinProtocol
        request.pinUvAuthParam = try pinProtocol.authenticate(request.authenticatedMessage, key: token.exposed)
    }
}

extension CTAPStatus {
    /// Whether the key no longer takes the token: it has expired, was used up, or has been replaced by a newer one.
    var meansSpentToken: Bool { [.pinAuthInvalid, .pinTokenExpired, .unauthorizedPermission].contains(self) }
}
