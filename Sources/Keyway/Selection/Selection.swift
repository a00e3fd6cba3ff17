/// Decides which authenticator serves a ceremony: a state machine that takes events and returns effects.
///
/// It holds all the state of the choice, reads no clock and writes no user text. It keeps three promises:
/// - Only one key at a time may prompt, and only if the user touched it or no other could have been meant.
/// - The fallback gets no step once a device is known to be there, usable or not.
/// - It finishes once the deadline has passed and every attempt has ended.
struct Selection {
    enum Stage: Equatable {
        /// Attached, with no attempt under way.
        case idle
        case preparing
        case ready(Readiness)
        case awaitingTouch(Readiness)
        case performing
        /// Cancelled, and not yet ended. Unless `isFinal`, it starts again if the chosen key fails.
        case stopping(isFinal: Bool)
        /// This insertion is not asked again.
        case out
    }

    struct Key {
        let source: Int
        let isCard: Bool
        var stage = Stage.idle
        var hasLeft = false

        var isAtWork: Bool { stage != .idle && stage != .out }
    }

    let rules: Rules
    private(set) var keys: [KeyID: Key] = [:]
    /// Why nothing can come from a source, as of its latest scan.
    private(set) var problems: [Int: KeywayError] = [:]
    private(set) var failures: [KeywayError] = []
    private(set) var unscanned: Set<Int>
    private(set) var wasPINGiven = false
    /// Whether slow keys and sources have been waited for long enough; nil unless the patience timer was started.
    private(set) var isPatienceOver: Bool?
    private(set) var isOverdue = false
    /// Whether a key was touched, a card was freshly tapped, or a phone has answered.
    private(set) var hasSeenPerson = false
    /// While a card is to be tapped again, the failure to report if it never is.
    private var missingTap: KeywayError?
    private var hasSeenDevice = false
    private var usesFallback = false
    private var hasAskedForKey = false
    private var isFinished = false
    private var effects: [Effect] = []

    init(_ rules: Rules) {
        self.rules = rules
        unscanned = Set(0..<rules.sourceCount)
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
            if keys[id]?.isCard == true { (missingTap, hasSeenPerson) = (nil, true) }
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
        case .timerFired(.patience): isPatienceOver = true
        case .timerFired(.deadline): isOverdue = true
        case .cancelled: finish(.failure(.cancelled))
        }
        if !isFinished { advance() }
        defer { effects = [] }
        return effects
    }

    /// Gives each key its next step, unless one has been chosen.
    private mutating func advance() {
        guard !keys.values.contains(where: { $0.stage == .performing }) else { return }
        if hasSeenDevice { for id in ids(where: { $0.source == rules.fallbackSource }) { dismiss(id) } }
        for id in ids(where: { $0.stage == .idle && !isOverdue }) {
            keys[id]?.stage = .preparing
            effects.append(.prepare(id))
        }
        if isSettled, isPatienceOver == true { isPatienceOver = nil }
        for (id, step) in keys.keys.sorted().map({ ($0, nextStep(for: $0)) }) {
            guard case .ready(let readiness) = keys[id]?.stage else { continue }
            switch step {
            case .perform: choose(id)
            case .askForTouch:
                keys[id]?.stage = .awaitingTouch(readiness)
                effects.append(.askForTouch(id))
            case .giveUp(let error):
                failures.append(error)
                dismiss(id)
            case .wait where !isSettled && isPatienceOver == nil:
                isPatienceOver = false
                effects.append(.startTimer(.patience))
            case .wait: break
            }
        }
        if !keys.values.contains(where: \.isAtWork), unscanned.isEmpty || isOverdue { concludeWithNoKeyAtWork() }
    }

    /// Waits for a card, fails, turns to the fallback, or asks for a key, in that order of preference.
    private mutating func concludeWithNoKeyAtWork() {
        let problems = problems.sorted { $0.key < $1.key }
        let unusable = problems.first { meansUnusableDevice($0.value, source: $0.key) }?.value
        let failure = failures.min { $0.reportingOrder < $1.reportingOrder }
        if let missingTap, failure?.meansWrongKey != false {
            if isOverdue { finish(.failure(missingTap)) }
        } else if let error = failure ?? (rules.hasFallback ? unusable : nil) {
            finish(.failure(error))
        } else if rules.hasFallback, !usesFallback, !hasSeenDevice, !isOverdue {
            (usesFallback, unscanned) = (true, [rules.fallbackSource])
            effects += [.tell(.usingFallback), .scan(rules.fallbackSource)]
        } else if let last = problems.last, problems.count == rules.sourceCount + (usesFallback ? 1 : 0) {
            finish(.failure(unusable ?? last.value))
        } else if !rules.waitsForKey || isOverdue {
            finish(unusable.map(Outcome.failure) ?? .noKey)
        } else if !hasAskedForKey {
            hasAskedForKey = true
            effects += problems.filter { !rules.phoneSources.contains($0.key) }.map { .tell(.cannotSearch($0.value)) }
            effects.append(.tell(.insertKey))
        }
    }

    /// A card that a source's first good scan shows was on its reader before the ceremony.
    private mutating func add(_ key: Key, as id: KeyID) {
        keys[id] = key
        guard key.isCard, rules.needsFreshTap, unscanned.contains(key.source) || problems[key.source] != nil else {
            return
        }
        keys[id]?.stage = .out
        (missingTap, hasSeenDevice) = (.notTappedAgain, true)
        effects.append(.tell(.tapAgain))
    }

    private mutating func record(_ problem: KeywayError?, of source: Int) {
        if let problem, problems[source] == nil, rules.phoneSources.contains(source), !rules.hasOneSource {
            effects.append(.tell(.phoneUnusable(problem)))
        }
        if let problem, source != rules.fallbackSource, meansUnusableDevice(problem, source: source) {
            hasSeenDevice = true
        }
        problems[source] = problem
        unscanned.remove(source)
    }

    /// A failed key drops out and the others go on, unless the failure is the user's answer.
    private mutating func endAttempt(_ id: KeyID, after error: KeywayError) {
        guard let key = keys[id] else { return }
        keys[id]?.stage = key.stage == .stopping(isFinal: false) ? .idle : .out
        if key.hasLeft { keys[id] = nil }
        if case .stopping = key.stage { return }
        let (wasChosen, isPhone) = (key.stage == .performing, rules.phoneSources.contains(key.source))
        // CTAP has a key refuse an excluded credential only after its touch.
        if isPhone || error.code == .alreadyRegistered { hasSeenPerson = true }
        guard !error.endsCeremony(fromChosenKey: wasChosen) else { return finish(.failure(error)) }
        if !isPhone, error.code == .noKey || error.code == .keyRemoved {
            keys[id] = nil
            effects.append(.forget(id))
            // It was listed and was not there, as with a socket that nobody serves.
            if error.code == .noKey { return }
        }
        if key.source != rules.fallbackSource { hasSeenDevice = true }
        if key.isCard, error.code == .keyRemoved, rules.waitsForKey {
            missingTap = error
            if !keys.values.contains(where: { $0.isCard && $0.stage == .idle }) { effects.append(.tell(.holdCard)) }
            return
        }
        failures.append(error)
        guard isPhone || wasChosen, keys.values.contains(where: { $0.stage != .out }), !isOverdue else { return }
        effects.append(.tell(isPhone ? .phoneUnusable(error) : .useAnotherKey(error)))
    }

    /// Lets one key perform, and stops the others until it has failed.
    private mutating func choose(_ id: KeyID) {
        for other in ids(where: \.isAtWork) where other != id && !isStopping(other) { stop(other, isFinal: false) }
        keys[id]?.stage = .performing
        effects.append(.perform(id, isPINRetry: wasPINGiven))
    }

    /// An attempt under way is left to notice for itself, since a lifted card may be put back.
    private mutating func remove(_ id: KeyID) {
        keys[id]?.hasLeft = true
        if keys[id]?.isAtWork == false { keys[id] = nil }
    }

    /// Takes an insertion out for good.
    private mutating func dismiss(_ id: KeyID) {
        if keys[id]?.isAtWork == true { stop(id, isFinal: true) } else { keys[id]?.stage = .out }
    }

    private mutating func stop(_ id: KeyID, isFinal: Bool) {
        if !isStopping(id) { effects.append(.cancel(id)) }
        keys[id]?.stage = .stopping(isFinal: isFinal)
    }

    private mutating func finish(_ outcome: Outcome) {
        for id in ids(where: \.isAtWork) { dismiss(id) }
        isFinished = true
        effects.append(.finish(outcome))
    }

    private func isStopping(_ id: KeyID) -> Bool { if case .stopping = keys[id]?.stage { true } else { false } }

    private func ids(where condition: (Key) -> Bool) -> [KeyID] { keys.filter { condition($0.value) }.keys.sorted() }

    /// A source tells "a device is there and cannot be used" from "nothing is there" by the error's code.
    private func meansUnusableDevice(_ problem: KeywayError, source: Int) -> Bool {
        !rules.phoneSources.contains(source) && ![.noKey, .smartCardServiceUnavailable].contains(problem.code)
    }
}
