import FoundationEssentials

extension KeySession {
    private typealias Found = (result: AssertionResult, largeBlobKey: Bytes?)

    /// Where a listed credential turned out to be.
    private struct Target {
        var rpID: String
        var match = SearchResult.unknown
        var needsU2F: Bool
    }

    func getAssertion(_ request: AssertionRequest) async throws -> AssertionResult {
        let device = try device
        let plan = try AssertionPlan(request, info: device.info, key: description)
        let target = try locate(request, plan: plan)
        enter(as: target.match == .unknown || target.match == .absent ? .eligible : .holder)

        var usedProof = Proof.none
        let candidates: [Found]
        if target.needsU2F {
            candidates = [(try signWithU2F(request, plan: plan, target: target), nil)]
        } else {
            candidates = try await verifying(asNeededBy: plan) { proof in
                usedProof = proof
                return try sign(request, plan: plan, target: target, proof: proof)
            }
        }
        try claim()
        let chosen = try await choose(among: candidates, rpID: request.rpID)
        var result = chosen.result

        let inputs = request.options.extensions
        result.attachment = device.info.attachment
        result.extensions.usedAppID = target.rpID != request.rpID
        result.extensions.credentialBlob = result.authenticatorData.extensions?["credBlob"]?.bytes?.data
        if !result.authenticatorData.flags.contains(.userVerified) { result.extensions.prf = nil }
        if inputs.wantsPRF { try mentionThatPRFNeedsAPIN() }
        if let largeBlobKey = chosen.largeBlobKey, plan.largeBlobKey {
            if candidates.count > 1 { try resume() }
            if let blob = inputs.largeBlobToWrite {
                result.extensions.wroteLargeBlob = try write(blob.octets, key: largeBlobKey, proof: usedProof)
            } else {
                result.extensions.largeBlob = try device.readLargeBlob(key: largeBlobKey)?.data
            }
        }
        return result
    }

    private func verifying(asNeededBy plan: AssertionPlan, _ sign: (Proof) throws -> [Found]) async throws -> [Found] {
        do {
            return try await verifying(plan.verification, sign)
        } catch let nothing as KeywayError where nothing.code == .noCredential {
            // Among several keys, one that shows nothing must not take the turn, or the PIN, of another.
            guard let verification = plan.verificationToReveal,
                try await ceremony.contest.hasBeenAlone(description.device)
            else { throw nothing }
            do {
                return try await verifying(verification, sign)
            } catch let error as KeywayError where error.code == .pinRequired {
                throw nothing
            }
        }
    }

    /// The assertion is made by now, so a key that refuses the blob fails only the extension.
    private func write(_ blob: Bytes, key: Bytes, proof: Proof) throws -> Bool {
        let device = try device
        do {
            guard case .fingerprint = proof, !FidoDevice.cachesTokens else {
                return try device.writeLargeBlob(blob, key: key, proof: proof)
            }
            return try withFingerprint { try device.writeLargeBlob(blob, key: key, proof: $0) }
        } catch is CTAPStatus {
            return false
        }
    }

    /// Finds the credential before the user is troubled, unless one request can tell as much.
    private func locate(_ request: AssertionRequest, plan: AssertionPlan) throws -> Target {
        let (device, ids, appID) = (try device, plan.allowedIDs, request.options.extensions.appID)
        var target = Target(rpID: request.rpID, needsU2F: plan.usesU2F)
        let verifies = plan.verification.need != .discouraged
        let isPlain = ids.count == 1 && !verifies && appID == nil && !plan.usesU2F && !ceremony.contest.hasRivals
        guard !ids.isEmpty, !isPlain else { return target }

        target.match = try device.search(ids, rpID: request.rpID, clientDataHash: request.clientDataHash)
        if case .found = target.match { return target }
        if let appID, let legacy = try searchLegacy(ids, appID: appID, clientDataHash: request.clientDataHash) {
            return Target(rpID: appID, match: .found(legacy.id), needsU2F: legacy.needsU2F)
        }
        if target.match == .absent, !(verifies && device.info.mayHideCredentials) { throw nothingFound(request, .none) }
        return target
    }

    private func sign(_ request: AssertionRequest, plan: AssertionPlan, target: Target, proof: Proof) throws -> [Found]
    {
        let (device, hash, inputs) = (try device, request.clientDataHash, request.options.extensions)
        var (proof, match) = (proof, target.match)
        if plan.largeBlobKey, inputs.largeBlobToWrite != nil {
            try device.cacheToken(proof, for: [.getAssertion, .largeBlobWrite], rpID: target.rpID)
        }
        if match == .absent, proof.isVerified { match = .unknown }
        if match == .unknown, plan.allowedIDs.count > 1 {
            proof = try device.authorize(proof, for: .getAssertion, rpID: target.rpID, clientDataHash: hash)
            if proof.authorization != nil {
                match = try device.search(plan.allowedIDs, rpID: target.rpID, clientDataHash: hash, proof: proof)
            }
        }
        for ids in lists(toSendAfter: match, plan: plan, singly: !inputs.prfByCredential.isEmpty, info: device.info) {
            let values = ids.first.flatMap { inputs.prfByCredential[$0.data] } ?? inputs.prf
            do {
                return try device.getAssertions(
                    rpID: target.rpID, clientDataHash: hash, allowing: ids, plan: plan,
                    salts: plan.evaluatesPRF ? values?.salts() ?? [] : [], proof: proof)
            } catch let status as CTAPStatus {
                let isForeignID = match == .unknown && !ids.isEmpty && FidoDevice.objectionsToAList.contains(status)
                guard status == .noCredentials || isForeignID else { throw status }
            }
        }
        throw nothingFound(request, proof)
    }

    /// The match alone; or, to a key that answers no silent request, the whole list a piece at a time.
    private func lists(toSendAfter match: SearchResult, plan: AssertionPlan, singly: Bool, info: KeyInfo) -> [[Bytes]] {
        switch match {
        case .found(let id): [[id]]
        case .absent: []
        case .unknown where plan.allowedIDs.isEmpty: [[]]
        case .unknown: singly ? plan.allowedIDs.map { [$0] } : info.batches(of: plan.allowedIDs, overhead: 500)
        }
    }

    private func signWithU2F(_ request: AssertionRequest, plan: AssertionPlan, target: Target) throws -> AssertionResult
    {
        guard case .found(let id) = target.match else { throw nothingFound(request, .none) }
        guard request.options.userVerification != .required else {
            throw KeywayError.lacks("user verification for a credential that was made with U2F", description)
        }
        let reply = try device.signU2F(rpID: target.rpID, clientDataHash: request.clientDataHash, id: id)
        guard let result = AssertionResult(reply: reply, sentIDs: [id], authenticator: description) else {
            throw try device.channel.malformedReply
        }
        return result
    }

    private func choose(among candidates: [Found], rpID: String) async throws -> Found {
        let accounts = candidates.map { $0.result.account ?? Account(id: $0.result.credentialID.data, name: "") }
        let chosen: Account?
        // Keys often withhold the name of an only account, and then there is nothing to hold a wanted name against.
        if let name = (ceremony.interaction as? any AccountNaming)?.wantedAccount,
            accounts.count > 1 || accounts.first?.name != ""
        {
            chosen = try accounts.named(name, at: rpID)
        } else if accounts.count == 1 {
            chosen = accounts.first
        } else {
            chosen = try await ceremony.ask { try await $0.chooseAccount(from: accounts, relyingPartyID: rpID) }
        }
        guard let index = accounts.firstIndex(where: { $0.id == chosen?.id }) else {
            throw accounts.choiceNeeded(at: rpID)
        }
        return candidates[index]
    }

    func mentionThatPRFNeedsAPIN() throws {
        guard try info.extensions.contains("hmac-secret"), try !info.isProtected else { return }
        ceremony.notify(
            .notice, "\(description) gives no prf result until it has a PIN. Set one: keyway pin set",
            about: description)
    }

    private func nothingFound(_ request: AssertionRequest, _ proof: Proof) -> any Error {
        if let status = try? device.unexplainedStatus { return status }
        var remedy: String?
        if !proof.isVerified, (try? info)?.mayHideCredentials == true {
            remedy =
                "use the key that was registered there; or, since a key can hide a credential until its PIN is given, "
                + (request.options.allowCredentials.isEmpty ? "try it alone, with its PIN" : "try with verification")
        } else if request.options.allowCredentials.isEmpty {
            remedy = "with no allow list, only a discoverable credential is found: name the credential, or register one"
        }
        return KeywayError.noCredential(on: description, for: request.rpID, remedy: remedy)
    }
}
