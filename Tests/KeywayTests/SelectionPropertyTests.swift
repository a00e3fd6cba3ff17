import Testing

@testable import Keyway

private struct Violation: Error { let promise: String }

/// Sources, keys and timers that answer a selection's effects in a random order, and hold it to its promises.
private struct World {
    private struct Run {
        /// The step that is under way; nil while the attempt waits for an order.
        var step: Selection.Effect?
        var readiness: Readiness?
        var wasTouched = false
        var isCancelled = false
    }

    private static let failures: [KeywayError] = [
        KeywayError.Code.noKey, .keyRemoved, .noCredential, .noPermission, .timedOut, .wrongPIN, .keyFault,
    ].map { KeywayError($0, "") }
    private static let problems: [KeywayError?] = [
        nil, nil, nil, nil, KeywayError(.smartCardServiceUnavailable, ""), KeywayError(.keyBusy, ""),
    ]

    private var random: SeededGenerator
    private var selection: Selection
    private var sourceOf: [Int: Int] = [:]
    private var runs: [Int: Run] = [:]
    private var watched: [Int] = []
    private var pending: [Selection.Effect] = []
    private var isDeviceKnown = false
    private var wasPINGiven = false
    private var wasKeyChosen = false
    private(set) var outcome: Selection.Outcome?
    private(set) var history: [Selection.Event] = []
    /// What happened in this run, so that the test can tell that it reached the hard cases.
    private(set) var landmarks: Set<String> = []

    init(seed: UInt64) {
        var random = SeededGenerator(seed: seed)
        let (count, waits) = (Int.random(in: 1...3, using: &random), Bool.random(using: &random))
        selection = Selection(
            .init(
                sourceCount: count, hasFallback: .random(using: &random), phoneSources: count == 3 ? [2] : [],
                waitsForKey: waits, isInteractive: waits && .random(using: &random),
                needsFreshTap: seed.isMultiple(of: 7)))
        self.random = random
    }

    /// Keys come and go for the first 40 steps. After that, only what the selection has started goes on.
    mutating func play() throws {
        try send(.started)
        for step in 0..<400 where outcome == nil {
            let busy = runs.filter { $0.value.step != nil || $0.value.isCancelled }.keys.sorted()
            let choices = busy.count + pending.count
            if step < 40, choices == 0 || chance(5), let source = watched.randomElement(using: &random) {
                try scan(source)
                continue
            }
            try require(choices > 0, "something is always under way")
            let choice = Int.random(in: 0..<choices, using: &random)
            guard choice >= busy.count else {
                try endStep(of: busy[choice])
                continue
            }
            switch pending.remove(at: choice - busy.count) {
            case .scan(let source): try scan(source)
            case .startTimer(.deadline) where step < 40 && !chance(10): pending.append(.startTimer(.deadline))
            case .startTimer(let timer): try send(.timerFired(timer))
            default: break
            }
        }
        try require(outcome != nil, "every run ends")
    }

    private mutating func scan(_ source: Int) throws {
        if !watched.contains(source) { watched.append(source) }
        if chance(3), let id = sourceOf.filter({ $0.value == source }).keys.sorted().randomElement(using: &random) {
            try send(.left(id))
        }
        let problem = Self.problems.randomElement(using: &random) ?? nil
        while problem == nil, chance(2) {
            let id = sourceOf.count
            sourceOf[id] = source
            try send(.arrived(id, source: source, isCard: chance(4)))
        }
        if problem?.code == .keyBusy, !selection.rules.phoneSources.contains(source) { noteDevice(at: source) }
        try send(.scanned(source: source, problem: problem))
    }

    /// A step may succeed even though it was cancelled, as when two keys are touched at once.
    private mutating func endStep(of id: Int) throws {
        guard let run = runs[id] else { return }
        runs[id]?.step = nil
        let isPerforming = run.step == .perform(id, isPINRetry: wasPINGiven)
        if run.step == nil || chance(isPerforming ? 2 : 5) {
            let error = run.step == nil ? .cancelled : Self.failures.randomElement(using: &random) ?? .cancelled
            let gotPIN = isPerforming && chance(2)
            (runs[id], wasPINGiven) = (nil, wasPINGiven || gotPIN)
            if !run.isCancelled, error.code != .noKey { noteDevice(at: sourceOf[id]) }
            try send(.failed(id, error, gotPIN: gotPIN))
        } else if isPerforming {
            runs[id] = nil
            try send(.succeeded(id))
        } else if run.step == .askForTouch(id), run.readiness?.needsOnlyTouch == false || chance(2) {
            runs[id]?.wasTouched = true
            try send(.touched(id))
        } else {
            let matches: [Readiness.Match] = [.unknown, .unknown, .found, .hidden(KeywayError(.noCredential, ""))]
            let match = matches.randomElement(using: &random) ?? .unknown
            let mayNeedOnlyTouch = run.step == .prepare(id) && match != matches.last
            let readiness = Readiness(match: match, needsOnlyTouch: mayNeedOnlyTouch && chance(2))
            runs[id]?.readiness = readiness
            if !run.isCancelled { noteDevice(at: sourceOf[id]) }
            try send(.prepared(id, readiness))
        }
    }

    private mutating func send(_ event: Selection.Event) throws {
        history.append(event)
        let before = runs.filter { !$0.value.isCancelled }
        for effect in selection.handle(event) {
            try require(outcome == nil, "nothing follows the finish")
            switch effect {
            case .prepare(let id):
                try require(runs[id] == nil, "a key has one attempt at a time")
                runs[id] = Run()
                try start(effect, on: id)
            case .askForTouch(let id): try start(effect, on: id)
            case .perform(let id, let isPINRetry):
                try checkThatItMayPrompt(id, isPINRetry: isPINRetry, rivals: before.filter { $0.key != id }.values)
                try start(effect, on: id)
            case .cancel(let id): runs[id]?.isCancelled = true
            case .scan(let source):
                try require(source != selection.rules.fallbackSource || !isDeviceKnown, "no fallback beside a device")
                pending.append(effect)
            case .startTimer: pending.append(effect)
            case .finish(let result):
                try require(runs.values.allSatisfy(\.isCancelled), "no key is left blinking")
                if case .success(let id) = result, sourceOf[id] == selection.rules.fallbackSource {
                    landmarks.insert("the fallback served")
                }
                outcome = result
            case .watchSources, .forget, .tell: break
            }
        }
    }

    private mutating func start(_ step: Selection.Effect, on id: Int) throws {
        try require(runs[id]?.step == nil && runs[id]?.isCancelled == false, "only a waiting attempt gets a step")
        try require(sourceOf[id] != selection.rules.fallbackSource || !isDeviceKnown, "no fallback beside a device")
        let isPromptOpen = runs.contains { $0.value.step == .perform($0.key, isPINRetry: wasPINGiven) }
        try require(!isPromptOpen, "nothing starts while a key may be prompting")
        runs[id]?.step = step
    }

    /// A PIN goes only to the key that it was given for: the one that was touched, or the only one that could be meant.
    private mutating func checkThatItMayPrompt(_ id: Int, isPINRetry: Bool, rivals: some Collection<Run>) throws {
        try require(runs.allSatisfy { $0.key == id || $0.value.isCancelled }, "the other keys are stopped first")
        try require(isPINRetry == wasPINGiven, "a stored PIN is not given to a second key")
        if isPINRetry { landmarks.insert("a second key prompted") }
        defer { wasKeyChosen = true }
        guard runs[id]?.wasTouched != true else { return }
        try require(!wasKeyChosen, "after a chosen key has failed, the next is touched first")
        let isHolder = runs[id]?.readiness?.match == .found
        let lesser = [.hidden(KeywayError(.noCredential, ""))] + (isHolder ? [Readiness.Match.unknown] : [])
        try require(
            rivals.allSatisfy { $0.readiness.map { lesser.contains($0.match) } == true },
            "an untouched key has no equal")
        if !rivals.isEmpty { landmarks.insert("a key outranked others") }
    }

    private mutating func noteDevice(at source: Int?) {
        if source != selection.rules.fallbackSource { isDeviceKnown = true }
    }
    private mutating func chance(_ odds: Int) -> Bool { Int.random(in: 0..<odds, using: &random) == 0 }
    private func require(_ holds: Bool, _ promise: String) throws { if !holds { throw Violation(promise: promise) } }
}

@Test func thePromisesHoldInAnyOrderOfEvents() {
    var landmarks = Set<String>()
    for seed in UInt64(0)..<10_000 {
        var world = World(seed: seed)
        do {
            try world.play()
        } catch {
            Issue.record("seed \(seed): \(error) after \(world.history)")
            return
        }
        landmarks.formUnion(world.landmarks)
    }
    #expect(landmarks == ["the fallback served", "a second key prompted", "a key outranked others"])
}
