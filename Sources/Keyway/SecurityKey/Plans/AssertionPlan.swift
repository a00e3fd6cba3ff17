import FoundationEssentials

/// What to ask of one key for a sign-in: a pure function of its getInfo and the options.
struct AssertionPlan: Equatable {
    let usesU2F: Bool
    /// The listed credential ids that fit this key. Empty only when the server's list is: any discoverable credential
    /// will do.
    let allowedIDs: [Bytes]
    let verification: VerificationPlan
    /// Whether the allow list is probed with up=false first. That is skipped for one id and no user verification,
    /// except on keys before CTAP 2.1, which may take a touch before saying that they hold nothing.
    let probesFirst: Bool
    /// For a second try if nothing is found without user verification. credProtect hides discoverable credentials at
    /// level 2, which is Chrome's default, and all credentials at level 3.
    let verificationToReveal: VerificationPlan?
    let evaluatesPRF: Bool
    let largeBlobKey: Bool
    let credentialBlob: Bool

    init(_ request: AssertionRequest, info: KeyInfo, key: AuthenticatorDescription) throws {
        let (options, inputs) = (request.options, request.options.extensions)
        usesU2F = !info.speaksCTAP2
        allowedIDs = info.usableIDs(in: options.allowCredentials)
        if options.allowCredentials.isEmpty, usesU2F {
            throw KeywayError.lacks(
                "discoverable credentials, which an empty allow list needs: it speaks only U2F", key)
        }
        if allowedIDs.isEmpty, !options.allowCredentials.isEmpty {
            throw KeywayError.noCredential(on: key, for: request.rpID)
        }
        // prf needs the user verified: a key derives other secrets without, and results would change once it has a PIN.
        let isUnverified = request.wantsUnverifiedSecret
        evaluatesPRF = inputs.wantsPRF && info.extensions.contains("hmac-secret") && (info.isProtected || isUnverified)
        largeBlobKey = inputs.wantsLargeBlob && info.hasLargeBlobs
        credentialBlob = inputs.readsCredentialBlob && info.extensions.contains("credBlob")
        let writesProtectedBlob = largeBlobKey && inputs.largeBlobToWrite != nil && info.isProtected
        verification = try VerificationPlan(
            evaluatesPRF && !isUnverified || writesProtectedBlob ? .required : options.userVerification, info: info,
            key: key, allowsPIN: request.allowsPIN)
        let isPlain = allowedIDs.count == 1 && verification.need == .discouraged && inputs.appID == nil
        probesFirst = !allowedIDs.isEmpty && !(isPlain && info.speaksCTAP21)
        let mayMiss = verification.need == .discouraged && info.mayHideCredentials && !isUnverified
        verificationToReveal =
            mayMiss ? try? VerificationPlan(.required, info: info, key: key, allowsPIN: request.allowsPIN) : nil
    }
}

extension KeyInfo {
    /// The ids that could be this key's, each once. Another key's long id would make it fail the whole request.
    func usableIDs(in list: [CredentialDescriptor]) -> [Bytes] {
        let limit = speaksCTAP2 ? maxCredentialIDLength ?? Limit.credentialIDBytes : 255
        var seen = Set<Data>()
        return list.map(\.id).filter { (1...limit).contains($0.count) && seen.insert($0).inserted }.map(\.octets)
    }

    /// `ids` in groups that each fit one request, of which `overhead` bytes are taken.
    func batches(of ids: [Bytes], overhead: Int) -> [[Bytes]] {
        let entryOverhead = 23
        var batches: [[Bytes]] = []
        var room = 0
        for id in ids {
            if id.count + entryOverhead > room || batches.last?.count == maxCredentialCountInList ?? 1 {
                batches.append([])
                room = min(maxMessageSize, CTAPHID.maximumPayload()) - overhead
            }
            batches[batches.count - 1].append(id)
            room -= id.count + entryOverhead
        }
        return batches
    }
}
