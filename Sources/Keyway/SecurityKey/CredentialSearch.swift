/// What asking a key silently about a list of credential ids has shown.
enum SearchResult: Equatable {
    case found(Bytes)
    /// None is visible. Some may yet be hidden until the user is verified.
    case absent
    /// The key was not asked, or would not say.
    case unknown
}

extension FidoDevice {
    /// Finds one of `ids` on the key without a touch, in batches that fit it.
    func search(_ ids: [Bytes], rpID: String, clientDataHash: Bytes, proof: Proof = .none) throws -> SearchResult {
        guard info.speaksCTAP2 else { return try searchU2F(ids, rpID: rpID) }
        var probe = adding(proof, to: [1: .text(rpID), 2: .bytes(clientDataHash), 5: ["up": false]], at: 0x06)
        var pending = Array(info.batches(of: ids, overhead: probe.encoded.count + 8).reversed())

        while let batch = pending.popLast() {
            probe[3] = .descriptors(batch)
            do {
                let named = try channel.send(.getAssertion, probe)[1]?["id"]?.bytes
                if let id = batch.count == 1 ? batch.first : named, batch.contains(id) { return .found(id) }
            } catch CTAPStatus.noCredentials {
                continue
            } catch let status as CTAPStatus {
                if Self.refusals.contains(status) { return .unknown }
                if batch.count == 1, !Self.objectionsToAList.contains(status) { unexplainedStatus = status }
            }
            // The key's real limit is lower than it said, it choked on a foreign id, or it did not name its match.
            if batch.count > 1 { pending += [Array(batch[(batch.count / 2)...]), Array(batch[..<(batch.count / 2)])] }
        }

        return .absent
    }

    /// U2F's "check only", one key handle at a time.
    func searchU2F(_ ids: [Bytes], rpID: String) throws -> SearchResult {
        let prefix = try Bytes(zeros: 32) + Crypto.sha256(Bytes(rpID.utf8))
        let match = try ids.first { id in
            guard let length = UInt8(exactly: id.count) else { return false }
            let check = APDU(cla: 0, ins: 0x02, p1: 0x07, data: prefix + [length] + id)
            return try channel.sendU2F(check.extended).status == StatusWord.conditionsNotSatisfied
        }
        return match.map(SearchResult.found) ?? .absent
    }

    private static let refusals: Set<CTAPStatus> = [
        .pinRequired, .unsupportedOption, .invalidOption, .presenceRequired, .operationDenied, .pinAuthInvalid,
        .unauthorizedPermission,
    ]

    static let objectionsToAList: Set<CTAPStatus> = [
        .limitExceeded, .requestTooLarge, .invalidLength, .invalidCredential, .invalidParameter,
    ]
}
