/// What asking a key silently about a list of credential ids has shown.
enum SearchResult: Equatable {
    case found(Bytes)
    /// None is visible, though some may be hidden until the user is verified. A status is the key's unexplained
    /// answer to one id, which may have been the one.
    case absent(CTAPStatus?)
    /// The key was not asked, or would not say.
    case unknown

    var id: Bytes? { if case .found(let id) = self { id } else { nil } }
    var isAbsent: Bool { if case .absent = self { true } else { false } }
}

extension FidoDevice {
    /// Finds one of `ids` on the key by assertions with up=false, in batches that fit the key's limits.
    func search(_ ids: [Bytes], rpID: String, clientDataHash: Bytes, _ verification: VerificationMethod = .none) throws
        -> SearchResult
    {
        guard info.speaksCTAP2 else { return try searchU2F(ids, rpID: rpID) }
        var probe = CTAP2.GetAssertion.Request { ($0.rpID, $0.clientDataHash) = (rpID, clientDataHash) }
        probe.options.userPresence = false
        try authenticate(&probe, verification)
        var pending = Array(info.batches(of: ids, overhead: probe.encoded.count + 7).reversed())
        var unexplainedStatus: CTAPStatus?
        while let batch = pending.popLast() {
            probe.allowList = batch.map(CTAP2.CredentialReference.init(id:))
            do {
                let named = CTAP2.GetAssertion.Response(lenient: try channel.send(.getAssertion, probe.cbor))?
                    .credential?.id
                if let id = batch.count == 1 ? batch.first : named, batch.contains(id) { return .found(id) }
            } catch CTAPStatus.noCredentials {
                continue
            } catch let status as CTAPStatus {
                if Self.refusals.contains(status) || !verification.isVerified && info.demandsVerification(with: status)
                {
                    return .unknown
                }
                if batch.count == 1, !Self.objectionsToAList.contains(status) { unexplainedStatus = status }
            }
            // The key's real limit is lower than it said, it choked on a foreign id, or it did not name its match.
            if batch.count > 1 { pending += [Array(batch[(batch.count / 2)...]), Array(batch[..<(batch.count / 2)])] }
        }
        return .absent(unexplainedStatus)
    }

    /// Searches a list of several ids with the user verified, which shows hidden credentials too. The token that it
    /// gets takes the place of `verification`, so that the request itself need not verify the user again.
    func search(
        _ ids: [Bytes], rpID: String, clientDataHash hash: Bytes, authorizing verification: inout VerificationMethod,
        for permissions: CTAP2.ClientPIN.Permissions
    ) throws -> SearchResult {
        guard ids.count > 1 else { return .unknown }
        verification = try authorize(verification, for: permissions, rpID: rpID)
        guard verification.token != nil else { return .unknown }
        return try search(ids, rpID: rpID, clientDataHash: hash, verification)
    }

    /// A credential made under a U2F AppID. Most keys also show it to CTAP2; the others, only to U2F.
    func searchLegacy(_ ids: [Bytes], appID: String, clientDataHash: Bytes) throws -> (id: Bytes, needsU2F: Bool)? {
        if let id = try search(ids, rpID: appID, clientDataHash: clientDataHash).id { return (id, !info.speaksCTAP2) }
        guard info.speaksCTAP2, info.versions.contains("U2F_V2") else { return nil }
        do { return try searchU2F(ids, rpID: appID).id.map { ($0, true) } } catch is CTAPStatus { return nil }
    }

    /// U2F's "check only", one key handle at a time.
    func searchU2F(_ ids: [Bytes], rpID: String) throws -> SearchResult {
        let prefix = try Bytes(zeros: 32) + Crypto.sha256(Bytes(rpID.utf8))
        let match = try ids.first { id in
            guard let length = UInt8(exactly: id.count) else { return false }
            let check = APDU(cla: 0, ins: 0x02, p1: 0x07, data: prefix + [length] + id)
            return try channel.sendU2F(check.extended).status == StatusWord.conditionsNotSatisfied
        }
        return match.map(SearchResult.found) ?? .absent(nil)
    }

    private static let refusals: Set<CTAPStatus> = [
        .pinRequired, .unsupportedOption, .invalidOption, .presenceRequired, .operationDenied, .pinAuthInvalid,
        .unauthorizedPermission,
    ]

    static let objectionsToAList: Set<CTAPStatus> = [
        .limitExceeded, .requestTooLarge, .invalidLength, .invalidCredential, .invalidParameter,
    ]
}
