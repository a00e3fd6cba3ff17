import FoundationEssentials

extension PushChallenge {
    /// Sends an approval signed by the user-verification key. Returns nil once the org has taken it, and otherwise why
    /// the user could not be verified.
    ///
    /// After a change that the org never confirmed there are several keys. Each is tried until the org takes one.
    /// One with weaker protection than the newest is tried only if the org itself has refused that, or else unplugging
    /// a security key would get round it.
    func sendVerifiedApproval() async throws -> KeywayError? {
        var tried: Set<String> = []
        var unopened: KeywayError?
        var weakestAllowed = KeyProtection.unprotected
        var refusals: [(kid: String, error: KeywayError)] = []
        var ring = try await enrollment.reload().verificationKeys
        while let sealed = ring.signingOrder.first(where: { !tried.contains($0.kid) }) {
            tried.insert(sealed.kid)
            guard !sealed.protection.isWeaker(than: weakestAllowed) else {
                enrollment.installation.log(
                    "the org may still hold your earlier key, which has weaker protection and is not used; "
                        + "to go back to that protection, change user verification again")
                continue
            }
            if tried.count > 1 { logTrying(sealed, of: ring) }
            do {
                guard let failure = try await approve(with: sealed) else { return nil }
                if failure.code == .declined { return failure }
                unopened = unopened ?? failure
                if sealed.kid == ring.newest?.kid { weakestAllowed = sealed.protection }
            } catch let error as KeywayError where error.mayBlameKey {
                refusals.append((sealed.kid, error))
            }
            // Another process may have changed the key meanwhile.
            ring = try await enrollment.reload().verificationKeys
        }
        // If the org refused the very key that it is known to hold, the cause lies elsewhere.
        if !ring.mayBeAbsent, ring.isConfirmed, let refusal = refusals.first(where: { $0.kid == ring.current?.kid }) {
            throw refusal.error
        }
        if let unopened {
            // Someone who has switched verification off no longer has the PIN or the security key at hand.
            let isOutOfReach = unopened.code == .applicationPINRequired || unopened.code.category == .noKey
            return isOutOfReach && ring.isProbablyAbsent && userVerification == .preferred ? Self.noKey : unopened
        }
        if let refusal = refusals.last, !ring.mayBeAbsent { throw refusal.error }
        return Self.noKey
    }

    /// Returns nil once the org has taken the approval, or else why the key could not be opened.
    private func approve(with sealed: SealedKey) async throws -> KeywayError? {
        let unlocker = enrollment.installation.unlocker(for: enrollment.record.org)
        let key: SigningKey
        do {
            key = try await beforeExpiry { try await sealed.open(using: unlocker) }
        } catch {
            let failure = KeywayError(error)
            if [.cancelled, .challengeExpired].contains(failure.code) { throw failure }
            return failure
        }
        let (method, start) = (key.wasOpenedByFingerprint ? "fpt" : "pin", Date())
        try await send("APPROVED_USER_VERIFICATION", signedBy: key, keyType: "userVerification", amr: [method])
        if case let ring = enrollment.record.verificationKeys, ring.keys.count > 1 || !ring.isConfirmed {
            // The approval has arrived, so this must not fail the call. All the keys then stay.
            try? await enrollment.updateRecord { $0.verificationKeys.confirm([sealed.kid], asOf: start) }
        }
        return nil
    }

    /// The user is about to be asked again, perhaps for another PIN.
    private func logTrying(_ sealed: SealedKey, of ring: KeyRing) {
        let which =
            sealed == ring.confirmedKey
            ? "the last one that the org confirmed" : "one from a change that the org never confirmed"
        enrollment.installation.log("trying another user-verification key: \(which)")
    }

    private static let noKey = KeywayError(
        .noVerificationKey, "the org wants user verification, and this enrollment has no key for it",
        remedy: Remedy(
            "switch user verification on for the enrollment",
            hint: "add one with `keyway okta update --user-verification pin`, or security-key"))
}

extension KeywayError {
    /// Whether the org refused an answer in a way that a signature by another key might cure.
    fileprivate var mayBlameKey: Bool { code == .oktaRefused && refusal?.state == nil && !leavesOutcomeUnknown }
}
