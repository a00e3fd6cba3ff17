import FoundationEssentials

/// Getting an assertion from a security key.
struct AssertionOperation: KeyOperation {
    /// One account's assertion, with the key to its large blob if that was asked for.
    typealias Candidate = (result: AssertionResult, largeBlobKey: Bytes?)
    /// The assertions of one request, and how the user was verified for it.
    typealias Signed = (candidates: [Candidate], verification: VerificationMethod)

    let request: AssertionRequest
    let plan: AssertionPlan
    /// The request's, or the AppID if the credential was found under that.
    private(set) var rpID: String
    private var usesU2F: Bool
    /// What probing the allow list without verification showed.
    var match = SearchResult.unknown
    /// What the choosing touch gave.
    private var signed: Signed?
    private(set) var readiness: Readiness

    init(_ request: AssertionRequest, on session: isolated KeySession) throws {
        let (device, hash) = (try session.device, request.clientDataHash)
        let request = try request.narrowed(to: device)
        plan = try AssertionPlan(request, info: device.info, key: session.description)
        (self.request, rpID, usesU2F) = (request, request.rpID, plan.usesU2F)
        if plan.probesFirst { match = try device.search(plan.allowedIDs, rpID: rpID, clientDataHash: hash) }
        let mayShowVerified = plan.verification.need == .required && device.info.mayHideCredentials
        if match.isAbsent, !mayShowVerified, let id = try device.searchApart(plan.allowedIDs, rpID: rpID) {
            (match, usesU2F) = (.found(id), true)
        }
        if match.id == nil, let appID = request.options.extensions.appID,
            let legacy = try device.searchLegacy(plan.allowedIDs, appID: appID, clientDataHash: hash)
        {
            (rpID, match, usesU2F) = (appID, .found(legacy.id), legacy.needsU2F)
        }
        readiness = Readiness(
            match: match.id == nil ? .unknown : .found,
            needsOnlyTouch: usesU2F || plan.verification.need == .discouraged)
        guard match.isAbsent, readiness.needsOnlyTouch || !device.info.mayHideCredentials else { return }
        try expectHiddenCredential(after: nothingFound(match, .none, on: device))
    }

    mutating func waitToBeChosen(on session: isolated KeySession) throws -> ChoiceResult {
        guard readiness.needsOnlyTouch else {
            if try session.isChosenByRequest {
                signed = try session.verifyingOnKey { [self] in try sign($0, on: session.device) }
            } else {
                try session.collectTouch(.choose)
            }
            return .chosen
        }
        do {
            signed = try session.withoutVerification(plan.verification) { [self] in try sign($0, on: session.device) }
            readiness.needsOnlyTouch = signed != nil
        } catch let error as KeywayError where error.code == .noCredential {
            try expectHiddenCredential(after: error)
        }
        return signed == nil ? .needsMore(readiness) : .chosen
    }

    func perform(on session: isolated KeySession) async throws -> AssertionResult {
        let (device, inputs) = (try session.device, request.options.extensions)
        let signed = try await named(signedCandidates(on: session), on: session)
        let (candidate, verification) = try await chosen(among: signed, on: session)
        var (result, largeBlobKey) = candidate
        let outputs = CTAP2.GetAssertion.ExtensionOutputs(lenient: result.authenticatorData.extensions)
        result.attachment = device.info.attachment
        result.extensions.usedAppID = rpID != request.rpID
        result.extensions.credentialBlob = outputs?.credBlob?.data
        let isVerified = result.authenticatorData.flags.contains(.userVerified)
        if !isVerified, !request.wantsUnverifiedSecret { result.extensions.prf = nil }
        if inputs.wantsPRF, !request.wantsUnverifiedSecret { try session.mentionThatPRFNeedsAPIN() }
        guard let key = largeBlobKey.take(), plan.largeBlobKey else { return result }
        if signed.candidates.count > 1, try !session.resume() { throw session.anotherCard }
        func transferBlob() throws {
            if let blob = inputs.largeBlobToWrite {
                result.extensions.wroteLargeBlob = try session.writeLargeBlob(blob.octets, key: key, verification)
            } else {
                result.extensions.largeBlob = try session.device.readLargeBlob(key: key)?.data
            }
        }
        // A card that is lifted now starts the ceremony again, unless that would need its PIN a second time.
        let isDone: Void? = try session.acceptedPIN == nil ? transferBlob() : session.waitingForCard(transferBlob)
        guard isDone != nil else { throw session.anotherCard }
        return result
    }

    /// Nothing showed without verification. Throws that, unless verifying the user may reveal a credential.
    private mutating func expectHiddenCredential(after nothingFound: KeywayError) throws {
        guard plan.verificationToReveal != nil else { throw nothingFound }
        readiness = Readiness(match: .hidden(nothingFound))
    }

    private func signedCandidates(on session: isolated KeySession) async throws -> Signed {
        if let signed { return signed }
        if match.id == nil { session.ceremony.mentionPasskey() }
        guard case .hidden(let nothingFound) = readiness.match, let revealing = plan.verificationToReveal else {
            return try await session.verifying(plan.verification) { try sign($0, on: session.device) }
        }
        do {
            return try await session.translatingStatus {
                try await session.verifying(revealing) { try sign($0, on: session.device) }
            }
        } catch let error as KeywayError {
            if error.code == .pinRequired, error.fact != .pinWithheld, !session.advisesPowerCycle { throw nothingFound }
            // The key is probably just the wrong one, so a PIN that cannot be tried is not the failure to report.
            guard error.meansUntriedPIN, !session.wasPINGiven else { throw error }
            throw KeywayError.noCredential(
                on: session.description, for: request.rpID,
                remedy: Remedy(
                    "use the key that was registered there; this one may hide a credential until its PIN is given, but "
                        + error.message))
        }
    }

    /// Sends the request with the user verified so, after searching the allow list again if that may show more.
    func sign(_ verification: VerificationMethod, on device: FidoDevice) throws -> Signed {
        let (hash, inputs) = (request.clientDataHash, request.options.extensions)
        if usesU2F, let id = match.id { return ([(try signWithU2F(id, on: device), nil)], verification) }
        var (verification, match) = (verification, match)
        if plan.largeBlobKey, inputs.largeBlobToWrite != nil {
            verification = try device.authorize(verification, for: [.getAssertion, .largeBlobWrite], rpID: rpID)
        }
        // Before CTAP 2.1 one token serves many requests, so checking the accounts' secrets takes no more PIN checks.
        let checksSecrets = plan.evaluatesPRF && plan.allowedIDs.isEmpty && !device.info.speaksCTAP21
        if checksSecrets { verification = try device.authorize(verification, for: .getAssertion, rpID: rpID) }
        if match.id == nil, verification.isVerified {
            match = try device.search(
                plan.allowedIDs, rpID: rpID, clientDataHash: hash, authorizing: &verification, for: .getAssertion)
        }
        for ids in allowLists(after: match, info: device.info) {
            let values = ids.first.flatMap { inputs.prfByCredential[$0.data] } ?? inputs.prf
            let salts = try plan.evaluatesPRF ? values?.salts() ?? [] : []
            do {
                var candidates = try verification.renewedIfSpent {
                    try device.getAssertions(rpID: rpID, clientDataHash: hash, allowing: ids, plan, salts: salts, $0)
                }
                if checksSecrets { try correctSecrets(of: &candidates, salts: salts, verification, on: device) }
                return (candidates, verification)
            } catch let status as CTAPStatus {
                let isForeignID = match == .unknown && !ids.isEmpty && FidoDevice.objectionsToAList.contains(status)
                guard status == .noCredentials || isForeignID else { throw status }
            }
        }
        if self.match == .unknown, let id = try device.searchApart(plan.allowedIDs, rpID: rpID) {
            return ([(try signWithU2F(id, on: device), nil)], verification)
        }
        throw nothingFound(match, verification, on: device)
    }

    /// The match alone; or, for a key that was not probed or would not say, the whole list a piece at a time.
    private func allowLists(after match: SearchResult, info: KeyInfo) -> [[Bytes]] {
        switch match {
        case .found(let id): [[id]]
        case .absent: []
        case .unknown where plan.allowedIDs.isEmpty: [[]]
        case .unknown where !request.options.extensions.prfByCredential.isEmpty: plan.allowedIDs.map { [$0] }
        case .unknown: info.batches(of: plan.allowedIDs, overhead: 500)
        }
    }

    private func signWithU2F(_ id: Bytes, on device: FidoDevice) throws -> AssertionResult {
        guard request.options.userVerification != .required else {
            throw KeywayError.lacks("user verification for a credential that was made with U2F", device.channel.key)
        }
        return try device.signU2F(rpID: rpID, clientDataHash: request.clientDataHash, id: id)
    }

    private func nothingFound(_ match: SearchResult, _ verification: VerificationMethod, on device: FidoDevice)
        -> KeywayError
    {
        let key = device.channel.key
        if case .absent(let status?) = match { return KeywayError(status, from: key, site: request.rpID) }
        if !verification.isVerified, device.info.mayHideCredentials, request.allowsPIN {
            return .noCredential(
                on: key, for: request.rpID, remedy: .revealWithPIN([key.device]),
                fact: .mayHideCredential(device: key.device))
        }
        guard request.options.allowCredentials.isEmpty else { return .noCredential(on: key, for: request.rpID) }
        let remedy = "with no allow list, only a discoverable credential is found: name the credential, or register one"
        return .noCredential(on: key, for: request.rpID, remedy: Remedy(remedy))
    }
}
