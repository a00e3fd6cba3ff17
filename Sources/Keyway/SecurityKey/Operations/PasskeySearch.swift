/// A discoverable credential that a key holds.
struct HeldPasskey {
    let id: Bytes
    let account: Account

    init?(_ credential: CTAP2.CredentialReference?, _ user: CTAP2.User?) {
        guard let id = credential?.id, let user else { return nil }
        (self.id, account) = (id, Account(user))
    }
}

extension FidoDevice {
    /// The site's passkeys, found by an assertion with up=false and no allow list, which takes no touch. It ends at the
    /// first that `isLast`. A key that will not say shows none, and credProtect hides some without a token.
    func passkeys(
        at rpID: String, clientDataHash: Bytes, _ verification: VerificationMethod,
        until isLast: (HeldPasskey) -> Bool = { _ in false }
    ) throws -> [HeldPasskey] {
        var probe = CTAP2.GetAssertion.Request { ($0.rpID, $0.clientDataHash) = (rpID, clientDataHash) }
        probe.options.userPresence = false
        var found: [HeldPasskey] = []
        do {
            guard let first = CTAP2.GetAssertion.Response(lenient: try send(probe, verification)) else { return [] }
            for index in 0..<UInt16(clamping: first.numberOfCredentials ?? 1) {
                let reply = try index == 0 ? first : channel.ask(.getNextAssertion)
                guard let passkey = HeldPasskey(reply.credential, reply.user) else { continue }
                found.append(passkey)
                if isLast(passkey) { break }
            }
        } catch let status as CTAPStatus where status != .noCredentials && found.isEmpty {
            guard verification.token != nil else { return [] }
            return try passkeys(at: rpID, clientDataHash: clientDataHash, .none, until: isLast)
        } catch is CTAPStatus, is KeyTimer.Expired {
        } catch let error as KeywayError where error.code == .keyFault {}
        return found
    }

    /// The site's passkeys, with their names if the user is verified. Credential management is preferred, because CTAP
    /// lets an assertion leave out the name of a site's only account.
    func namedPasskeys(at rpID: String, clientDataHash hash: Bytes, _ verification: VerificationMethod) throws
        -> [HeldPasskey]
    {
        guard info.managesCredentials, verification.isVerified, !verification.isFingerOnRequest(info) else {
            return try passkeys(at: rpID, clientDataHash: hash, authorize(verification, for: .getAssertion, rpID: rpID))
        }
        let rpIDHash = try Crypto.sha256(Bytes(rpID.utf8))
        return try listCredentials(verification).filter { $0.site.rpIDHash == rpIDHash }
            .flatMap(\.credentials).compactMap { HeldPasskey($0.credential, $0.user) }
    }
}
