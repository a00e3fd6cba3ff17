/// Decides which authenticator serves a ceremony: a state machine that takes events and returns effects.
///
/// Each key is first prepared: opened, and probed without the user. If it is the only candidate, it then performs the
/// ceremony. Otherwise all candidates blink, and the one that is touched performs while the others are cancelled.
///
/// It holds all the state of the choice, reads no clock and writes no user text. It keeps three promises:
/// - Only one key at a time may prompt, and only if the user touched it or no other could have been meant.
/// - The fallback gets no step once a device is known to be there, usable or not.
/// - It finishes once the deadline has passed and every attempt has ended.
struct Selection {
    enum Stage: Equatable {
        /// Attached, with no attempt under way.
        case idle
        /// Being opened and probed.
        case preparing
        /// Prepared, and waiting for what the other keys report.
        case ready(Readiness)
        /// Blinking.
        case awaitingTouch(Readiness)
        /// Chosen. Only in this stage may a key ask for a PIN or an account.
        case performing
        /// Cancelled, and not yet ended. Unless `isFinal`, it starts again if the chosen key fails.
        case stopping(isFinal: Bool)
        /// It failed or was ruled out, and is not asked again until it is plugged in again.
        case dropped
    }

    struct Key {
        let source: Int
        let isCard: Bool
        var stage = Stage.idle
        /// Whether its source no longer lists it.
        var hasLeft = false

        /// Whether an attempt on it has started and not yet ended.
        var hasAttempt: Bool { stage != .idle && stage != .dropped }
    }

    enum TimerState { case off, running, expired }

    let rules: Rules
    private(set) var keys: [KeyID: Key] = [:]
    /// Why nothing can come from a source, as of its latest scan.
    private(set) var problems: [Int: KeywayError] = [:]
    /// The errors of the keys that were dropped.
    private(set) var failures: [KeywayError] = []
    /// The sources that have not yet reported their first scan.
    private(set) var unscannedSources: Set<Int>
    /// Whether any key has been allowed to perform.
    private(set) var wasKeyChosen = false
    private var wasPINGiven = false
    /// The timer that limits how long a prepared key waits for slower keys and sources.
    private(set) var patience = TimerState.off
    private(set) var isPastDeadline = false
    /// Whether a key was touched, a card was freshly tapped, or a phone has answered.
    private(set) var hasSeenPerson = false
    /// While a card is to be tapped again, the failure to report if it never is.
    private var awaitedTapError: KeywayError?
    /// Whether a device other than the fallback was found, usable or not. That rules the fallback out for good.
    private var hasSeenDevice = false
    private var usesFallback = false
    private var hasAskedForKey = false
    private var isFinished = false
    private var effects: [Effect] = []

    init(_ rules: Rules) {
        self.rules = rules
        unscannedSources = Set(0..<rules.sourceCount)
    }

    /// The effects of `event`, in the order in which to carry them out.
    mutating func handle(_ event: Event) -> [Effect] {
        switch event {
        case .prepared(let id, _) where isStopping(id), .touched(let id) where isStopping(id): return [.cancel(id)]
        case _ where isFinished: return []
        case .started: effects = (0..<rules.sourceCount).map(Effect.scan) + [.startTimer(.watch)]
        case .arrived(let id, let source, let isCard): add(Key(source: source, isCard: isCard), as: id)
        case .left(let id): remove(id)
        case .scanned(let source, let problem): record(problem, of: source)
        case .prepared(let id, let readiness):
            keys[id]?.stage = .ready(readiness)
            if keys[id]?.isCard == true { (awaitedTapError, hasSeenPerson) = (nil, true) }
            if keys[id]?.source != rules.fallbackSource { hasSeenDevice = true }
        case .touched(let id):
            hasSeenPerson = true
            choose(id)
        case .succeeded(let id):
            keys[id] = nil
            finish(.success(id))
        case .failed(let id, let error, let gotPIN):
            wasPINGiven = wasPINGiven || gotPIN
            endAttempt(id, after: error)
        case .timerFired(.watch): effects = [.watchSources, .startTimer(.deadline)]
        case .timerFired(.patience): patience = .expired
        case .timerFired(.deadline): isPastDeadline = true
        case .cancelled: finish(.failure(.cancelled))
        }
        if !isFinished { advance() }
        defer { effects = [] }
        return effects
    }

    /// Runs after every event: starts attempts on idle keys, and gives each prepared key its next step. It does nothing
    /// while a chosen key performs, since that key may be asking for its PIN.
    private mutating func advance() {
        guard !keys.values.contains(where: { $0.stage == .performing }) else { return }
        if hasSeenDevice { for id in ids(where: { $0.source == rules.fallbackSource }) { drop(id) } }
        for id in ids(where: { $0.stage == .idle && !isPastDeadline }) {
            keys[id]?.stage = .preparing
            effects.append(.prepare(id))
        }
        if hasAllReports, patience == .expired { patience = .off }
        for (id, step) in keys.keys.sorted().map({ ($0, nextStep(for: $0)) }) {
            guard case .ready(let readiness) = keys[id]?.stage else { continue }
            switch step {
            case .perform: choose(id)
            case .askForTouch:
                keys[id]?.stage = .awaitingTouch(readiness)
                effects.append(.askForTouch(id))
            case .giveUp(let error):
                failures.append(error)
                drop(id)
            case .wait where !hasAllReports && patience == .off:
                patience = .running
                effects.append(.startTimer(.patience))
            case .wait: break
            }
        }
        if !keys.values.contains(where: \.hasAttempt), unscannedSources.isEmpty || isPastDeadline {
            continueWithoutAttempts()
        }
    }

    /// Decides what happens when no attempt is under way. The first of these that applies: wait for a card to be tapped
    /// again; report a key's failure; use the fallback; give up if no source works or nobody waits; ask for a key.
    private mutating func continueWithoutAttempts() {
        let problems = problems.sorted { $0.key < $1.key }
        let unusable = unusableDevice
        let failure = failures.min { $0.reportingOrder < $1.reportingOrder }
        if let awaitedTapError, failure?.meansWrongKey != false {
            if isPastDeadline { finish(.failure(awaitedTapError)) }
        } else if let error = failure ?? (rules.hasFallback ? unusable : nil) {
            // The device that could not be opened may be the right one.
            if let unusable, failure?.meansWrongKey == true { effects.append(.tell(.cannotSearch(unusable))) }
            finish(.failure(error))
        } else if rules.hasFallback, !usesFallback, !hasSeenDevice, !isPastDeadline {
            (usesFallback, unscannedSources) = (true, [rules.fallbackSource])
            effects += [.tell(.usingFallback), .scan(rules.fallbackSource)]
        } else if let last = problems.last, (0..<rules.sourceCount + (usesFallback ? 1 : 0)).allSatisfy(isBroken) {
            finish(.failure(unusable ?? last.value))
        } else if !rules.waitsForKey || isPastDeadline {
            finish(unusable.map(Outcome.failure) ?? .noKey)
        } else if !hasAskedForKey {
            hasAskedForKey = true
            effects += problems.filter { !rules.phoneSources.contains($0.key) }.map { .tell(.cannotSearch($0.value)) }
            effects.append(.tell(.insertKey))
        }
    }

    /// Adds a key. If a fresh tap is needed, a card that the source's first successful scan shows is dropped, because it
    /// lay on its reader before the ceremony.
    private mutating func add(_ key: Key, as id: KeyID) {
        keys[id] = key
        guard key.isCard, rules.needsFreshTap, unscannedSources.contains(key.source) || isBroken(key.source)
        else {
            return
        }
        keys[id]?.stage = .dropped
        (awaitedTapError, hasSeenDevice) = (.notTappedAgain, true)
        effects.append(.tell(.tapAgain))
    }

    /// Notes that a source was scanned, and with what error.
    private mutating func record(_ problem: KeywayError?, of source: Int) {
        if let problem, problems[source] == nil, rules.phoneSources.contains(source), !rules.hasOneSource {
            effects.append(.tell(.phoneUnusable(problem)))
        }
        if let problem, source != rules.fallbackSource, meansUnusableDevice(problem, source: source) {
            hasSeenDevice = true
        }
        if let problem, problem.fact == .noFIDOApplet, problem != problems[source], hasAskedForKey {
            effects.append(.tell(.cannotSearch(problem)))
        }
        problems[source] = problem
        unscannedSources.remove(source)
    }

    /// Handles a failed attempt. The key is dropped and the others go on, unless the error ends the whole ceremony.
    private mutating func endAttempt(_ id: KeyID, after error: KeywayError) {
        guard let key = keys[id] else { return }
        keys[id]?.stage = key.stage == .stopping(isFinal: false) ? .idle : .dropped
        if key.hasLeft { keys[id] = nil }
        // The selection cancelled this attempt itself, so its error says nothing about the key.
        if case .stopping = key.stage { return }
        let (wasChosen, isPhone) = (key.stage == .performing, rules.phoneSources.contains(key.source))
        // CTAP has a key refuse an excluded credential only after its touch.
        let isExcluded = error.code == .alreadyRegistered && error.fact != .holdsAccount
        if isPhone || isExcluded { hasSeenPerson = true }
        guard !error.endsCeremony(fromChosenKey: wasChosen) else { return finish(.failure(error)) }
        if !isPhone, error.code == .noKey || error.code == .keyRemoved {
            keys[id] = nil
            effects.append(.forget(id))
            // A key that was listed but is not there, such as a socket that nobody serves, counts as absent.
            if error.code == .noKey { return }
        }
        if key.source != rules.fallbackSource { hasSeenDevice = true }
        if key.isCard, error.code == .keyRemoved, rules.waitsForKey {
            awaitedTapError = error
            if !keys.values.contains(where: { $0.isCard && $0.stage == .idle }) { effects.append(.tell(.holdCard)) }
            return
        }
        failures.append(error)
        guard isPhone || wasChosen, keys.values.contains(where: { $0.stage != .dropped }), !isPastDeadline else {
            return
        }
        effects.append(.tell(isPhone ? .phoneUnusable(error) : .useAnotherKey(error)))
    }

    /// Lets one key perform, and stops the others until it has failed.
    private mutating func choose(_ id: KeyID) {
        for other in ids(where: \.hasAttempt) where other != id && !isStopping(other) { stop(other, isFinal: false) }
        keys[id]?.stage = .performing
        wasKeyChosen = true
        effects.append(.perform(id, isPINRetry: wasPINGiven))
    }

    /// Forgets a key that is gone. An attempt on it is not cancelled, since it may be waiting for a card to be put back.
    private mutating func remove(_ id: KeyID) {
        keys[id]?.hasLeft = true
        if keys[id]?.hasAttempt == false { keys[id] = nil }
    }

    /// Drops a key, after cancelling its attempt if it has one.
    private mutating func drop(_ id: KeyID) {
        if keys[id]?.hasAttempt == true { stop(id, isFinal: true) } else { keys[id]?.stage = .dropped }
    }

    private mutating func stop(_ id: KeyID, isFinal: Bool) {
        if !isStopping(id) { effects.append(.cancel(id)) }
        keys[id]?.stage = .stopping(isFinal: isFinal)
    }

    private mutating func finish(_ outcome: Outcome) {
        for id in ids(where: \.hasAttempt) { drop(id) }
        isFinished = true
        effects.append(.finish(outcome))
    }

    private func isBroken(_ source: Int) -> Bool { problems[source].map { $0.fact != .noFIDOApplet } ?? false }

    private func isStopping(_ id: KeyID) -> Bool { if case .stopping = keys[id]?.stage { true } else { false } }

    private func ids(where condition: (Key) -> Bool) -> [KeyID] { keys.filter { condition($0.value) }.keys.sorted() }

    /// The error of the first source that has a device and cannot use it.
    private var unusableDevice: KeywayError? {
        problems.filter { meansUnusableDevice($0.value, source: $0.key) }.min { $0.key < $1.key }?.value
    }

    /// Whether a source's error says "a device is there and cannot be used", and not just "nothing is there".
    private func meansUnusableDevice(_ problem: KeywayError, source: Int) -> Bool {
        !rules.phoneSources.contains(source)
            && (!problem.meansNothingAttached || rules.hasFallback && problem.fact == .cardServiceStalled)
    }
}
