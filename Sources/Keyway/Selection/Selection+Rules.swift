extension Selection {
    enum Step {
        case wait, askForTouch, perform
        case giveUp(KeywayError)
    }

    /// Whether every source has been scanned and every key has said what it can do.
    var isSettled: Bool { unscanned.isEmpty && keys.values.allSatisfy { !$0.isAtWork || $0.match != nil } }

    /// What a prepared key does next.
    func nextStep(for id: KeyID) -> Step {
        guard case .ready(let readiness) = keys[id]?.stage else { return .wait }
        if readiness.needsOnlyTouch { return .askForTouch }
        guard isSettled || isPatienceOver == true || isOverdue else { return .wait }
        // What each other key at work may hold; nil for one that has not said.
        let rivals = keys.filter { $0.key != id && $0.value.isAtWork }.map(\.value.match)
        let isUnopposed: Bool
        switch readiness.match {
        case .found: isUnopposed = !rivals.contains { $0 == nil || $0 == .found || $0 == .undisclosed }
        case _ where rivals.contains(.found): return .wait
        case .hidden(let nothingFound):
            // Such a key probably holds nothing, so it comes last, and a script never guesses among several.
            if rivals.contains(.unknown) { return .wait }
            isUnopposed = rivals.isEmpty
            guard failures.allSatisfy(\.meansWrongKey), isUnopposed || rules.isInteractive else {
                return .giveUp(nothingFound)
            }
        default: isUnopposed = !rivals.contains { $0?.isHidden != true }
        }
        // After one key's PIN, another's prompt would look like a retry, and would be given the first key's PIN.
        return isUnopposed && !wasPINGiven ? .perform : .askForTouch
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
    /// Whether the key could not have served, whatever the user did.
    var meansWrongKey: Bool { [.noCredential, .missingCapability, .noSharedAlgorithm].contains(code) }

    /// Of several keys' failures the lowest is reported: the user's own answer, then a fault, then a wrong key.
    var reportingOrder: Int {
        if meansWrongKey { return code == .noCredential ? 2 : 3 }
        return code.category == .verification || code.category == .declined ? 0 : 1
    }

    /// Whether it is the user's answer, after which no other key is tried.
    func endsCeremony(fromChosenKey: Bool) -> Bool {
        code == .alreadyRegistered || code == .keyChoiceNeeded
            || fromChosenKey && [.verification, .declined, .input].contains(code.category)
    }
}
