/// Making a credential on a security key.
struct Registration: KeyOperation {
    private let request: CreationRequest
    private let plan: CreationPlan
    private var usesU2F: Bool
    /// What probing the exclude list without verification showed.
    private var excluded = SearchResult.unknown
    /// Whether the key holds an excluded credential that it would not refuse by itself: under U2F or an AppID.
    private var mustBeRefused = false
    private var result: CreationResult?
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
        mustBeRefused = usesU2F && excluded.id != nil
        if !mustBeRefused, let appID = request.options.extensions.appIDExclude {
            mustBeRefused = try device.searchLegacy(plan.excludedIDs, appID: appID, clientDataHash: hash) != nil
        }
        readiness = Readiness(needsOnlyTouch: mustBeRefused || usesU2F || plan.verification.need == .discouraged)
    }

    mutating func waitToBeChosen(on session: isolated KeySession) throws -> Bool {
        guard readiness.needsOnlyTouch, !mustBeRefused else {
            try session.collectTouch(mustBeRefused ? .confirm : .choose)
            if mustBeRefused { throw CTAPStatus.credentialExcluded }
            return true
        }
        do {
            result = try session.withoutVerification(plan.verification) { [self] in try create($0, on: session) }
        } catch  where usesU2F && !plan.usesU2F {
            guard error as? CTAPStatus == .invalidCommand || (error as? KeywayError)?.code == .keyFault else {
                throw error
            }
            // The key lists U2F and refuses it, so the PIN is needed after all. libfido2 cannot go back from U2F.
            try session.reload()
        }
        usesU2F = false
        readiness.needsOnlyTouch = result != nil
        return result != nil
    }

    func perform(on session: isolated KeySession) async throws -> CreationResult {
        let made =
            if let result { result } else {
                try await session.verifying(plan.verification) { try create($0, on: session) }
            }
        if request.options.extensions.wantsPRF { try session.mentionThatPRFNeedsAPIN() }
        return made
    }

    /// Treats residentKey=preferred as discouraged if the key is full, or has a PIN that could not be had.
    private func create(_ verification: Verification, on session: isolated KeySession) throws -> CreationResult {
        let (device, key) = (try session.device, session.description)
        let plain = try CreationPlan(request, info: device.info, key: key, storesOnlyIfRequired: true)
        var isFull = device.info.remainingDiscoverableCredentials == 0
        if plan != plain, verification.isVerified || !device.info.isProtected {
            do { return try create(plan, verification, on: device) } catch CTAPStatus.keyStoreFull { isFull = true }
            if case .fingerprint = verification { session.askForFinger() }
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

    private func create(_ plan: CreationPlan, _ verification: Verification, on device: FidoDevice) throws
        -> CreationResult
    {
        let (reply, prf) = try usesU2F ? (device.registerU2F(request), nil) : send(plan, verification, to: device)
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
    private func send(_ plan: CreationPlan, _ verification: Verification, to device: FidoDevice) throws
        -> FidoDevice.Created
    {
        let (rpID, hash) = (request.rpID, request.clientDataHash)
        var (verification, match) = (verification, excluded)
        if verification.isVerified, match == .unknown || match.isAbsent && device.info.mayHideCredentials {
            match = try device.search(
                plan.excludedIDs, rpID: rpID, clientDataHash: hash, authorizing: &verification,
                for: [.makeCredential, .getAssertion])
        }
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
