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
        try authenticate(&probe, with: verification.token)
        var pending = Array(info.batches(of: ids, overhead: probe.encoded.count + 7).reversed())
        var unexplainedStatus: CTAPStatus?
        // The id that the key named for a batch, while it is being asked about alone.
        var unconfirmed: Bytes?
        while let batch = pending.popLast() {
            probe.allowList = batch.map(CTAP2.CredentialReference.init(id:))
            do {
                let named = CTAP2.GetAssertion.Response(lenient: try send(probe, verification))?.credential?.id
                if let id = batch.count == 1 ? batch.first : named, batch.contains(id) {
                    if batch.count == 1 || info.speaksCTAP21 && id != batch.first { return .found(id) }
                    // Solo names another id, as a rule the first, when it holds one that U2F made. So this is asked alone.
                    unconfirmed = id
                    pending += [batch.filter { $0 != id }, [id]]
                    continue
                }
            } catch CTAPStatus.noCredentials {
                unconfirmed = nil
                continue
            } catch let status as CTAPStatus {
                if Self.refusals.contains(status) || !verification.isVerified && info.demandsVerification(with: status)
                {
                    return unconfirmed.map(SearchResult.found) ?? .unknown
                }
                unconfirmed = nil
                if batch.count == 1, !Self.objectionsToAList.contains(status) { unexplainedStatus = status }
            }
            // The key's real limit is lower than it said, it choked on a foreign id, or it did not name its match.
            if batch.count > 1 { pending += [Array(batch[(batch.count / 2)...]), Array(batch[..<(batch.count / 2)])] }
        }
        return .absent(unexplainedStatus)
    }

    /// Sends an assertion with up=false. Some keys end a token with each assertion, so a spent one is renewed once.
    func send(_ probe: CTAP2.GetAssertion.Request, _ verification: VerificationMethod) throws -> CBOR {
        try verification.renewedIfSpent { verification in
            var probe = probe
            try authenticate(&probe, with: authorize(verification, for: .getAssertion, rpID: probe.rpID).token)
            return try channel.send(.getAssertion, probe.cbor)
        }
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
        return try searchU2FSide(ids, rpID: appID).map { ($0, true) }
    }

    /// A credential that only U2F may see. Before CTAP 2.1, some keys keep the two protocols' credentials apart.
    func searchApart(_ ids: [Bytes], rpID: String) throws -> Bytes? {
        info.speaksCTAP21 ? nil : try searchU2FSide(ids, rpID: rpID)
    }

    /// Asks a CTAP2 key through U2F. A key whose U2F is locked may claim any key handle, for any site, and is not believed.
    private func searchU2FSide(_ ids: [Bytes], rpID: String) throws -> Bytes? {
        guard info.speaksCTAP2, info.versions.contains("U2F_V2") else { return nil }
        do {
            guard let id = try searchU2F(ids, rpID: rpID).id else { return nil }
            return try searchU2F([id], rpID: ".\(rpID)").isAbsent ? id : nil
        } catch is CTAPStatus {
        } catch let error as KeywayError where error.code == .keyFault {}
        return nil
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

    /// The statuses of a key that will not answer a silent assertion at all.
    private static let refusals: Set<CTAPStatus> = [
        .pinRequired, .unsupportedOption, .invalidOption, .presenceRequired, .operationDenied, .pinAuthInvalid,
        .unauthorizedPermission, .pinInvalid,
    ]

    /// The statuses of a key that finds a list too long, or chokes on another key's id in it.
    static let objectionsToAList: Set<CTAPStatus> = [
        .limitExceeded, .requestTooLarge, .invalidLength, .invalidCredential, .invalidParameter,
    ]
}
