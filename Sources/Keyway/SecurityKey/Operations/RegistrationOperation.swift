/// Making a credential on a security key.
struct RegistrationOperation: KeyOperation {
    /// How a request to make the credential ended.
    private enum Outcome {
        case made(CreationResult)
        /// It was not sent, since it would overwrite this passkey. With a finger, the token that it gave.
        case wouldReplace(HeldPasskey, token: VerificationMethod?)
    }

    private let request: CreationRequest
    private let plan: CreationPlan
    private var usesU2F: Bool
    /// What probing the exclude list without verification showed.
    private var excluded = SearchResult.unknown
    /// Whether the key holds an excluded credential that it would not refuse by itself: under U2F or an AppID.
    private var mustBeRefused = false
    /// Whether the user is verified only to show an excluded credential that credProtect may hide.
    private let revealsExcluded: Bool
    /// The credential id of the passkey that the user has agreed to lose.
    private var replaceable: Bytes?
    private var outcome: Outcome?
    private(set) var readiness: Readiness

    init(_ request: CreationRequest, on session: isolated KeySession) throws {
        let (device, hash) = (try session.device, request.clientDataHash)
        self.request = request
        plan = try CreationPlan(request, info: device.info, key: session.description)
        usesU2F = plan.usesU2F || plan.canAvoidPINThroughU2F && !session.ceremony.interaction.hasStoredPIN
        if plan.excludedIDs.count != 1 || usesU2F {
            excluded = try device.search(plan.excludedIDs, rpID: request.rpID, clientDataHash: hash)
        }
        // U2F has no exclude list, so it serves only if the key has said what it holds.
        if excluded == .unknown { usesU2F = false }
        mustBeRefused =
            try excluded.id == nil ? device.searchApart(plan.excludedIDs, rpID: request.rpID) != nil : usesU2F
        if !mustBeRefused, let appID = request.options.extensions.appIDExclude {
            mustBeRefused = try device.searchLegacy(plan.excludedIDs, appID: appID, clientDataHash: hash) != nil
        }
        let isUnverified = plan.verification.need == .discouraged
        revealsExcluded =
            isUnverified && !plan.excludedIDs.isEmpty && excluded.id == nil && device.info.mayHideCredentials
            && plan.verification.usesPIN && session.ceremony.interaction.hasStoredPIN
        readiness = Readiness(needsOnlyTouch: mustBeRefused || usesU2F || isUnverified && !revealsExcluded)
    }

    mutating func waitToBeChosen(on session: isolated KeySession) throws -> ChoiceResult {
        let verifiesNow = try !readiness.needsOnlyTouch && outcome == nil && session.isChosenByRequest
        guard readiness.needsOnlyTouch || verifiesNow, !mustBeRefused else {
            try session.collectTouch(mustBeRefused ? .confirm : .choose)
            if mustBeRefused { throw CTAPStatus.credentialExcluded }
            return .chosen
        }
        do {
            outcome =
                try verifiesNow
                ? session.verifyingOnKey { [self] in try create($0, on: session) }
                : session.withoutVerification(plan.verification) { [self] in try create($0, on: session) }
        } catch  where usesU2F && !plan.usesU2F {
            guard error as? CTAPStatus == .invalidCommand || (error as? KeywayError)?.code == .keyFault else {
                throw error
            }
            // The key lists U2F and refuses it, so the PIN is needed after all. libfido2 cannot go back from U2F.
            try session.reload()
        }
        usesU2F = false
        readiness.needsOnlyTouch = if case .made = outcome { true } else { false }
        return readiness.needsOnlyTouch ? .chosen : .needsMore(readiness)
    }

    func perform(on session: isolated KeySession) async throws -> CreationResult {
        switch try await verifiedOutcome(on: session) {
        case .made(let result):
            if request.options.extensions.wantsPRF { try session.mentionThatPRFNeedsAPIN() }
            return result
        case .wouldReplace(let passkey, let token):
            try await session.ceremony.confirmReplacing(passkey.account, for: request, on: session.description)
            guard try session.resume() else { throw session.anotherCard }
            var agreed = self
            (agreed.replaceable, agreed.outcome) = (passkey.id, nil)
            do {
                agreed.outcome = try token.map { token in
                    try session.persisting { try agreed.create(token, on: session) }
                }
            } catch let status as CTAPStatus where status.meansSpentToken {}
            return try await agreed.perform(on: session)
        }
    }

    /// The outcome that the choosing touch gave, or else that of a request with the user verified as planned.
    private func verifiedOutcome(on session: isolated KeySession) async throws -> Outcome {
        if let outcome { return outcome }
        guard revealsExcluded else {
            return try await session.verifying(plan.verification) { try create($0, on: session) }
        }
        do {
            return try await session.translatingStatus {
                try await session.verifying(.storedPIN) { try create($0, on: session) }
            }
        } catch let error as KeywayError where error.meansUntriedPIN && !session.wasPINGiven {
            // The options need no PIN, so one that cannot be tried does not fail them.
            guard let outcome = try session.withoutVerification(plan.verification, { try create($0, on: session) })
            else { throw error }
            return outcome
        }
    }

    /// Treats residentKey=preferred as discouraged if the key is full, or has a PIN that could not be had.
    private func create(_ verification: VerificationMethod, on session: isolated KeySession) throws -> Outcome {
        let (device, key) = (try session.device, session.description)
        let plain = try CreationPlan(request, info: device.info, key: key, storesOnlyIfRequired: true)
        var isFull = device.info.remainingDiscoverableCredentials == 0
        if plan != plain, verification.isVerified || !device.info.isProtected || plan.isUnasked {
            do { return try create(plan, verification, on: device) } catch CTAPStatus.keyStoreFull { isFull = true }
            if case .fingerprint = verification { try session.askForVerification() }
        }
        // KEY_STORE_FULL spends a card's tap, so the tap is renewed here. If the caller renewed it, the discoverable
        // request would go first again and spend it again.
        let result = try session.renewingTap { try create(plain, verification, on: session.device) }
        if isFull, request.options.residentKey == .preferred, !plain.isDiscoverable {
            let warning =
                "The credential is not discoverable, because \(key) is full: the site will need your user name."
            session.ceremony.notify(.notice, warning, about: key)
        }
        return result
    }

    private func create(_ plan: CreationPlan, _ verification: VerificationMethod, on device: FidoDevice) throws
        -> Outcome
    {
        guard !usesU2F else { return .made(try result(of: (device.registerU2F(request), nil), plan, on: device)) }
        let (rpID, hash, userID) = (request.rpID, request.clientDataHash, request.options.user.id)
        // Only CTAP 2.1 forbids storing a credential unasked, and platform authenticators before it do.
        let stores = plan.isDiscoverable || device.info.attachment == .platform && !device.info.speaksCTAP21
        let mayReplace = stores && !request.replacesPasskeys
        var (authorized, match) = (verification, excluded)
        if mayReplace {
            authorized = try device.authorize(verification, for: [.makeCredential, .getAssertion], rpID: rpID)
        }
        if verification.isVerified, match == .unknown || match.isAbsent && device.info.mayHideCredentials {
            match = try device.search(
                plan.excludedIDs, rpID: rpID, clientDataHash: hash, authorizing: &authorized,
                for: [.makeCredential, .getAssertion])
        }
        // A key refuses an excluded credential by itself, and then replaces nothing.
        if mayReplace, match.id == nil,
            let held = try device.passkeys(
                at: rpID, clientDataHash: hash, authorized, until: { $0.account.id == userID }
            )
            .last, held.account.id == userID, held.id != replaceable
        {
            guard plan.excludedIDs.contains(held.id) else {
                guard case .fingerprint = verification else { return .wouldReplace(held, token: nil) }
                return .wouldReplace(held, token: authorized.token == nil ? nil : authorized)
            }
            match = .found(held.id)
        }
        let created: FidoDevice.Created
        do {
            created = try send(plan, excluding: match, authorized, to: device)
        } catch let status as CTAPStatus where status.meansSpentToken && authorized.token !== verification.token {
            // Some keys let a token serve one request, which the probe was.
            created = try send(plan, excluding: match, verification, to: device)
        }
        return .made(try result(of: created, plan, on: device))
    }

    private func result(of created: FidoDevice.Created, _ plan: CreationPlan, on device: FidoDevice) throws
        -> CreationResult
    {
        let (reply, prf) = created
        let key = device.channel.key
        let reached = device.info.attachment == .platform ? Transport.internal : key.transport
        let transports = Set(device.info.transports + [reached]).sorted { $0.rawValue < $1.rawValue }
        guard var result = CreationResult(reply, authenticator: key, transports: transports) else {
            throw device.channel.malformedReply
        }
        let outputs = CTAP2.MakeCredential.ExtensionOutputs(lenient: result.attestation.authenticatorData.extensions)
        result.attachment = device.info.attachment
        result.extensions.isDiscoverable = plan.isDiscoverable
        result.extensions.isPRFEnabled = outputs?.hmacSecret == true
        result.extensions.prf = prf
        result.extensions.supportsLargeBlob = reply.largeBlobKey != nil
        result.extensions.storedCredentialBlob = outputs?.credBlob == true
        return result
    }

    /// Sends authenticatorMakeCredential with the part of the exclude list that matters to this key.
    private func send(
        _ plan: CreationPlan, excluding match: SearchResult, _ verification: VerificationMethod, to device: FidoDevice
    ) throws
        -> FidoDevice.Created
    {
        let (rpID, hash) = (request.rpID, request.clientDataHash)
        let unchecked = match == .unknown ? device.info.batches(of: plan.excludedIDs, overhead: 600).first ?? [] : []
        do {
            return try device.makeCredential(request, plan, excluding: match.id.map { [$0] } ?? unchecked, verification)
        } catch CTAPStatus.unsupportedAlgorithm {
            throw CreationPlan.noSharedAlgorithm(
                request.options.effectiveAlgorithms, supported: [], key: device.channel.key)
        } catch let status as CTAPStatus where !unchecked.isEmpty && FidoDevice.objectionsToAList.contains(status) {
            // The key may have choked on another key's id. If it says that it holds none of them, go on without.
            guard try device.search(unchecked, rpID: rpID, clientDataHash: hash).isAbsent else { throw status }
            return try device.makeCredential(request, plan, excluding: [], verification)
        }
    }
}
