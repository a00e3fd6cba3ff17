extension Selection {
    enum Step {
        case wait, askForTouch, perform
        indirect case giveUp(KeywayError)
    }

    /// Whether every source has been scanned and every key with an attempt is prepared.
    var hasAllReports: Bool { unscannedSources.isEmpty && keys.values.allSatisfy { !$0.hasAttempt || $0.match != nil } }

    /// What a prepared key does next.
    ///
    /// A request that needs only a touch is sent at once. For one that needs a PIN, the keys are ranked by what their
    /// probes showed: one that holds an allowed credential, then one that may hold it, then one that showed none. A key
    /// that ranks first alone performs, and equals are told apart by a touch.
    func nextStep(for id: KeyID) -> Step {
        guard case .ready(let readiness) = keys[id]?.stage else { return .wait }
        if readiness.needsOnlyTouch { return .askForTouch }
        guard hasAllReports || patience == .expired || isPastDeadline else { return .wait }
        // What the other keys' probes showed; nil for a key that is not yet prepared.
        let others = keys.filter { $0.key != id && $0.value.hasAttempt }.map(\.value.match)
        let isOnlyCandidate: Bool
        switch readiness.match {
        case .found: isOnlyCandidate = !others.contains { $0 == nil || $0 == .found || $0 == .undisclosed }
        case _ where others.contains(.found): return .wait
        case .hidden(let nothingFound):
            // This key probably holds nothing. So its PIN is not asked for if another key failed for a reason that the
            // user should hear, and a script's PIN is not tried on one of several.
            if others.contains(.unknown) { return .wait }
            isOnlyCandidate = others.isEmpty
            guard failures.allSatisfy(\.meansWrongKey), isOnlyCandidate || rules.isInteractive else {
                return .giveUp(nothingFound)
            }
        default: isOnlyCandidate = others.allSatisfy { $0?.isHidden == true }
        }
        // Once a chosen key has failed, the next must be touched. Otherwise it would get the PIN meant for the first.
        return isOnlyCandidate && !wasKeyChosen ? .perform : .askForTouch
    }
}

extension Selection.Key {
    fileprivate var match: Readiness.Match? {
        switch stage {
        case .ready(let readiness), .awaitingTouch(let readiness): readiness.match
        default: nil
        }
    }
}

extension Readiness.Match {
    fileprivate var isHidden: Bool { if case .hidden = self { true } else { false } }
}

extension KeywayError {
    /// Whether a source's error says that nothing is there. Any other says that a device is, and cannot be used.
    package var meansNothingAttached: Bool { code == .noKey || code == .smartCardServiceUnavailable }

    /// Whether the error shows that a key is attached.
    package var showsAttachedKey: Bool { !meansNothingAttached && fact != .cardServiceRefused }

    /// Whether the key could not have served, whatever the user did.
    var meansWrongKey: Bool { [.noCredential, .missingCapability, .noSharedAlgorithm, .pinNotSet].contains(code) }

    /// Ranks several keys' failures, of which the lowest is reported: a refusal or failed verification, then a fault,
    /// then a key without the credential, then a key without the capability.
    var reportingOrder: Int {
        if code.category == .verification || code.category == .declined { return 0 }
        return code == .noCredential ? 2 : meansWrongKey ? 3 : 1
    }

    /// Whether no other key is tried after this error: the user touched an excluded key, must name a key, or refused or
    /// failed a prompt of the chosen key.
    func endsCeremony(fromChosenKey: Bool) -> Bool {
        code == .alreadyRegistered || code == .keyChoiceNeeded
            || fromChosenKey && [.verification, .declined, .input].contains(code.category)
    }
}
