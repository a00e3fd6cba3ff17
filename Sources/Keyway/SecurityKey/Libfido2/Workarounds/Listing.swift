// libfido2 fetches a token for each site, which costs a PIN check or a finger (mended in 1.17). It lists a site by its
// id, which a key may have cut short, and fails a whole listing on one algorithm that it lacks (neither mended). So
// credentials are listed here, by rp id hash and under one token.

extension FidoDevice {
    typealias Listed = CTAP2.CredentialManagement.Response

    /// The key's reply for each site, with its replies for that site's credentials.
    func listCredentials(_ verification: VerificationMethod) throws -> [(site: Listed, credentials: [Listed])] {
        let token = try token(for: .credentialManagement, verification)
        return try enumerate(.firstRelyingParty, .nextRelyingParty, count: \.totalRPs, token: token).map { site in
            guard let hash = site.rpIDHash else { throw channel.malformedReply }
            return (
                site, try enumerate(.firstCredential, .nextCredential, count: \.totalCredentials, hash, token: token)
            )
        }
    }

    /// An empty key answers "no credentials", or with a count of zero.
    private func enumerate(
        _ first: CTAP2.CredentialManagement.Subcommand, _ next: CTAP2.CredentialManagement.Subcommand,
        count: (Listed) -> Int?, _ rpIDHash: Bytes? = nil, token: Secret
    ) throws -> [Listed] {
        var request = CTAP2.CredentialManagement.Request(first)
        request.parameters = rpIDHash.map { hash in .init { $0.rpIDHash = hash } }
        request.pinUvAuthProtocol = info.pinProtocol
        request.pinUvAuthParam = try pinProtocol.authenticate(request.authenticatedMessage, key: token.exposed)
        let command = supportedForm(of: .credentialManagement)
        let head: Listed
        do { head = try channel.ask(command, request.cbor) } catch CTAPStatus.noCredentials { return [] }
        guard let total = UInt16(exactly: count(head) ?? 0) else { throw channel.malformedReply }
        let following = CTAP2.CredentialManagement.Request(next).cbor
        return try (0..<total).map { try $0 == 0 ? head : channel.ask(command, following) }
    }

    var pinProtocol: CTAP2.PINProtocol { info.pinProtocol == 2 ? .two : .one }

    /// A secret shared with the key, and the public key that it needs to derive the same (CTAP 2.1, 6.5.5.4).
    func agreeOnSecret() throws -> (secret: CTAP2.SharedSecret, platformKey: CBOR) {
        let own = try PrivateKey.generate(.p256)
        guard let peer = try clientPIN(.getKeyAgreement).keyAgreement,
            let secret = try? CTAP2.SharedSecret(pinProtocol, own: own, peer: peer)
        else { throw channel.malformedReply }
        return (secret, try own.keyAgreementCOSE())
    }

    /// A pinUvAuthToken (CTAP 2.1, 6.5.5.7).
    func token(for permissions: CTAP2.ClientPIN.Permissions, _ verification: VerificationMethod) throws -> Secret {
        let (secret, platformKey) = try agreeOnSecret()
        var (subcommand, pinHash): (CTAP2.ClientPIN.Subcommand, Bytes?) = (.getTokenUsingUV, nil)
        if case .pin(let pin) = verification {
            subcommand = info.hasTokenPermissions ? .getTokenUsingPIN : .getPINToken
            pinHash = try secret.encrypt(Bytes(Crypto.sha256(pin.exposed).prefix(16)))
        }
        let reply = try clientPIN(subcommand) {
            ($0.keyAgreement, $0.pinHashEnc) = (platformKey, pinHash)
            if info.hasTokenPermissions { $0.permissions = permissions }
        }
        guard let token = try reply.pinUvAuthToken.flatMap(secret.decrypt) else { throw channel.malformedReply }
        return Secret(token)
    }
}
