import FoundationEssentials

extension KeySession {
    func makeCredential(_ request: CreationRequest) async throws -> CreationResult {
        let device = try device
        var plan = try CreationPlan(request, info: device.info, key: description)
        let visible = try searchExcluded(request, plan: plan)
        enter(as: .eligible)
        let reply: CBOR
        if plan.usesU2F {
            reply = try device.registerU2F(request)
        } else {
            let frugalPlan = try CreationPlan(request, info: device.info, key: description, frugal: true)
            reply = try await verifying(plan.verification) { proof in
                if !proof.isVerified, device.info.isProtected { plan = frugalPlan }
                do {
                    return try create(request, plan: plan, visible: visible, proof: proof)
                } catch CTAPStatus.keyStoreFull where plan != frugalPlan {
                    plan = frugalPlan
                    device.channel.touchPrompt = .touch
                    return try create(request, plan: plan, visible: visible, proof: proof)
                }
            }
        }
        let reached = device.info.attachment == .platform ? Transport.internal : description.transport
        let transports = Set(device.info.transports + [reached]).sorted { $0.rawValue < $1.rawValue }
        guard var result = CreationResult(reply: reply, authenticator: description, transports: transports) else {
            throw device.channel.malformedReply
        }
        let outputs = result.attestation.authenticatorData.extensions
        if request.options.extensions.wantsPRF { try mentionThatPRFNeedsAPIN() }
        result.attachment = device.info.attachment
        result.extensions.isDiscoverable = plan.isDiscoverable
        result.extensions.isPRFEnabled = outputs?["hmac-secret"] == true
        result.extensions.supportsLargeBlob = reply[5]?.bytes != nil
        result.extensions.storedCredentialBlob = outputs?["credBlob"] == true
        return result
    }

    /// Looks for an excluded credential. Where the key cannot be left to refuse it, this refuses, after a touch.
    private func searchExcluded(_ request: CreationRequest, plan: CreationPlan) throws -> SearchResult {
        let (device, ids) = (try device, plan.excludedIDs)
        guard !ids.isEmpty else { return .absent }
        var result = SearchResult.unknown
        if ids.count > 1 || plan.usesU2F {
            result = try device.search(ids, rpID: request.rpID, clientDataHash: request.clientDataHash)
        }
        let underAppID = try request.options.extensions.appIDExclude.flatMap {
            try searchLegacy(ids, appID: $0, clientDataHash: request.clientDataHash)
        }
        guard underAppID != nil || plan.usesU2F && result != .absent else { return result }
        enter(as: .eligible)
        try collectTouch(.touch)
        throw CTAPStatus.credentialExcluded
    }

    private func create(_ request: CreationRequest, plan: CreationPlan, visible: SearchResult, proof: Proof) throws
        -> CBOR
    {
        let device = try device
        var (proof, match, ids) = (proof, visible, plan.excludedIDs)
        if match == .absent, proof.isVerified, device.info.mayHideCredentials { match = .unknown }
        if match == .unknown, ids.count > 1 {
            proof = try device.authorize(
                proof, for: [.makeCredential, .getAssertion], rpID: request.rpID, clientDataHash: request.clientDataHash
            )
            if proof.authorization != nil {
                match = try device.search(ids, rpID: request.rpID, clientDataHash: request.clientDataHash, proof: proof)
            }
        }
        switch match {
        case .found(let id): ids = [id]
        case .absent: ids = []
        case .unknown: ids = device.info.batches(of: ids, overhead: 600).first ?? []
        }
        do {
            return try device.makeCredential(request, plan: plan, excluding: ids, proof: proof)
        } catch CTAPStatus.unsupportedAlgorithm {
            throw CreationPlan.noSharedAlgorithm(request.options.effectiveAlgorithms, supported: [], key: description)
        } catch let status as CTAPStatus where match == .unknown && !ids.isEmpty {
            // The key may have choked on another key's id. If it says that it holds none of them, go on without.
            guard FidoDevice.objectionsToAList.contains(status),
                try device.search(ids, rpID: request.rpID, clientDataHash: request.clientDataHash) == .absent
            else { throw status }
            return try device.makeCredential(request, plan: plan, excluding: [], proof: proof)
        }
    }

    /// A credential made under a U2F AppID. Most keys also show it to CTAP2; the others, only to U2F.
    func searchLegacy(_ ids: [Bytes], appID: String, clientDataHash: Bytes) throws -> (id: Bytes, needsU2F: Bool)? {
        let device = try device
        if case .found(let id) = try device.search(ids, rpID: appID, clientDataHash: clientDataHash) {
            return (id, !device.info.speaksCTAP2)
        }
        guard device.info.speaksCTAP2, device.info.versions.contains("U2F_V2") else { return nil }
        do {
            if case .found(let id) = try device.searchU2F(ids, rpID: appID) { return (id, true) }
        } catch is CTAPStatus {}
        return nil
    }
}
