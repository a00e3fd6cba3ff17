import FoundationEssentials

// An org holds at most one user-verification key for an enrollment. The ring keeps every key that could be that one.

extension KeyRing.Key {
    /// Stands for having no key, so that switching verification off is a replacement like any other.
    static func absence() -> Self { Self(kid: UUID().uuidString, protection: .unprotected, sealed: nil) }
}

extension KeyRing {
    /// The key that the org was last seen to hold; nil if it was last seen to hold none.
    var confirmedKey: SealedKey? { keys.first { status(of: $0.kid) == .confirmed }?.sealed }

    /// Whether the org may hold no key at all.
    var mayBeAbsent: Bool { confirmedKey == nil || keys.contains { $0.sealed == nil } }

    /// Whether the last thing that the user asked for was to switch verification off.
    var isProbablyAbsent: Bool { current?.sealed == nil }

    /// The signing keys in the order to try. One whose request is still under way comes last, since the org refuses the
    /// others only once that request has arrived.
    var signingOrder: [SealedKey] {
        let sealed = keys.compactMap(\.sealed)
        return sealed.filter { status(of: $0.kid) != .sent } + sealed.filter { status(of: $0.kid) == .sent }
    }

    /// From a record of 0.1, which kept the confirmed key and a list of those that were sent without a reply.
    init(confirmed: SealedKey?, unanswered: [SealedKey] = []) {
        self = confirmed.map { KeyRing(confirmed: Key($0)) } ?? KeyRing()
        let longAgo = Date(timeIntervalSince1970: 0)
        for key in unanswered {
            add(Key(key), expiry: longAgo)
            note(.unanswered, for: key.kid)
        }
    }
}

extension AuthenticatorEnrollment {
    /// How long a request whose sender was killed may still reach the org.
    private static let transitLimit: TimeInterval = 600

    /// Has the org replace its user-verification key with `key`, whose public half is `jwk`.
    ///
    /// The key is stored first, so that the org never holds one that this machine has lost.
    func replaceVerificationKey(with key: KeyRing.Key, jwk: JSONValue, token: AuthToken) async throws {
        let (kid, isRemoval) = (key.kid, key.sealed == nil)
        let change = isRemoval ? "switched user verification off" : "taken the new key"
        try await exclusively {
            // Switching off needs no room in the ring, so it works even when the ring is full.
            if !isRemoval { try await reload().verificationKeys.requireRoom(remedy: .settleKeys) }
            try await updateRecord {
                $0.verificationKeys.add(key, expiry: Date() + Self.transitLimit)
                $0.verificationKeys.note(.sent, for: kid)
            }
            do {
                try await patch(
                    ["keys": ["userVerification": jwk]], token: token,
                    ifUnknown: "the org may have \(change), so every key that it may hold is kept; repeat the change")
            } catch {
                let failure = KeywayError(error)
                // Ignore a failed write: the new signing key then remains as a spare.
                try? await updateRecord { $0.verificationKeys.noteFailure(failure, ofSending: kid) }
                throw failure
            }
            try await afterOrg(has: change) {
                try await updateRecord { $0.verificationKeys = KeyRing(confirmed: key.sealed) }
            }
        }
    }
}

extension KeyRing {
    /// Records that sending the key `kid` failed. Only an error code of Okta's shows that the org itself refused. A
    /// bare status may be a proxy's.
    fileprivate mutating func noteFailure(_ failure: KeywayError, ofSending kid: String) {
        if failure.leavesOutcomeUnknown {
            note(.unanswered, for: kid)
        } else if let refusal = failure.refusal, refusal.errorCode == nil {
            note(.refused, for: kid)
        } else {
            remove(kid)
        }
    }
}
