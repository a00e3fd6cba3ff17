/// Runs a ``Selection``: turns what sources and attempts report into its events, and carries out its effects.
actor SelectionDriver<Value: Sendable> {
    typealias Effect = Selection.Effect

    private struct Entry {
        let authenticator: any Authenticator
        let source: Int
        /// Whether its source still lists it. False once a scan no longer shows it.
        var isListed = true
        var attempt: (any Attempt<Value>)?
        var task: Task<Void, Never>?
        /// Resumed with the effect that says what the attempt does next.
        var waiting: CheckedContinuation<Effect, Never>?
    }

    private let sources: [AuthenticatorSource]
    private let ceremony: Ceremony
    private let begin: @Sendable (any Authenticator) throws -> any Attempt<Value>
    private let check: @Sendable (Value) throws -> Value
    private let outcome = AsyncStream<Selection.Outcome>.makeStream()
    private var selection: Selection
    private var entries: [Selection.KeyID: Entry] = [:]
    private var lastID = 0
    private var isWatching = false
    private var scannedSources: [Int] = []
    private var background: [Task<Void, Never>] = []
    private var alarms: [Alarm] = []
    private var value: Value?

    /// `begin` makes an authenticator's attempt. One whose result `check` refuses has failed, and the others go on.
    init(
        _ access: KeyAccess, in ceremony: Ceremony,
        begin: @escaping @Sendable (any Authenticator) throws -> any Attempt<Value>,
        check: @escaping @Sendable (Value) throws -> Value = { $0 }
    ) {
        let sources = access.searchedSources + [access.fallback].compactMap { $0 }
        let rules = Selection.Rules(
            sourceCount: access.sources.count, hasFallback: access.fallback != nil,
            phoneSources: Set(sources.indices.filter { !sources[$0].isAttached }), waitsForKey: ceremony.waitsForKey,
            isInteractive: ceremony.isInteractive, needsFreshTap: access.requiresPerson)
        (self.sources, self.ceremony, self.begin, self.check) = (sources, ceremony, begin, check)
        selection = Selection(rules)
    }

    /// Whether a key was touched or a card was tapped during the run.
    var hasSeenPerson: Bool { selection.hasSeenPerson }

    /// Returns only when every key has stopped blinking and is closed.
    func run() async throws -> Value {
        guard !Task.isCancelled else { throw KeywayError.cancelled }
        handle(.started)
        let outcome = await outcome.stream.first { _ in true }
        if outcome == nil { handle(.cancelled) }
        for task in background { task.cancel() }
        for alarm in alarms { alarm.cancel() }
        for entry in entries.values { await entry.task?.value }
        if case .success = outcome, let value { return value }
        if case .failure(let error) = outcome { throw error.namingAllHidingKeys(among: selection.failures) }
        guard outcome != nil else { throw KeywayError.cancelled }
        throw KeywayError.noKey(
            among: scannedSources.map { sources[$0] }, problems: selection.problems,
            isLate: selection.isPastDeadline)
    }

    private func handle(_ event: Selection.Event) {
        for effect in selection.handle(event) {
            switch effect {
            case .scan(let source):
                scannedSources.append(source)
                background.append(
                    Task { [isWatching] in
                        await scan(source)
                        if isWatching { await watch(source) }
                    })
            case .watchSources:
                isWatching = true
                background += scannedSources.map { source in Task { await watch(source) } }
            case .startTimer(let timer):
                let delay: Duration? = timer == .watch ? .milliseconds(50) : timer == .patience ? .seconds(2) : nil
                let due = min(delay.map { .now + $0 } ?? ceremony.deadline, ceremony.deadline)
                alarms.append(Alarm(at: due) { Task { await self.handle(.timerFired(timer)) } })
            case .prepare(let id):
                guard let authenticator = entries[id]?.authenticator else { continue }
                let attempt = Result { try begin(authenticator) }
                entries[id]?.attempt = try? attempt.get()
                entries[id]?.task = Task {
                    do { handle(try await run(attempt.get(), as: id)) } catch {
                        handle(.failed(id, KeywayError(error)))
                    }
                }
            case .cancel(let id):
                entries[id]?.task?.cancel()
                entries[id]?.attempt?.interrupt()
                fallthrough
            case .askForTouch(let id), .perform(let id, _): entries[id]?.waiting.take()?.resume(returning: effect)
            case .forget(let id): entries[id] = nil
            case .tell(let notice): ceremony.tell(notice)
            case .finish(let result): outcome.continuation.yield(result)
            }
        }
    }

    /// Takes one attempt through the steps that the selection orders, closes it, and gives the event of its end.
    private func run(_ attempt: any Attempt<Value>, as id: Selection.KeyID) async -> Selection.Event {
        func order(after event: Selection.Event) async -> Effect {
            await withCheckedContinuation { continuation in
                entries[id]?.waiting = continuation
                handle(event)
            }
        }
        do {
            var next = await order(after: .prepared(id, try await attempt.prepare()))
            while case .askForTouch = next {
                switch try await attempt.waitToBeChosen() {
                case .chosen: next = await order(after: .touched(id))
                case .needsMore(let readiness): next = await order(after: .prepared(id, readiness))
                }
            }
            guard case .perform(_, let isPINRetry) = next else { throw KeywayError.cancelled }
            let value = try check(await attempt.perform(isPINRetry: isPINRetry))
            _ = await attempt.close()
            self.value = value
            return .succeeded(id)
        } catch {
            return .failed(id, KeywayError(error), gotPIN: await attempt.close())
        }
    }

    private func watch(_ source: Int) async {
        for await _ in sources[source].changes() { await scan(source) }
    }

    /// Compares what a source lists with what it listed before. A key that two sources list is taken once.
    private func scan(_ source: Int) async {
        var (found, problem): ([any Authenticator], KeywayError?) = ([], nil)
        do { found = try await sources[source].scan() } catch { problem = KeywayError(error) }
        if let problem { Trace.log("cannot look for keys: \(problem.message)") }
        for (id, entry) in entries where entry.source == source && entry.isListed {
            guard !found.contains(where: entry.authenticator.isSameInsertion) else { continue }
            entries[id]?.isListed = false
            handle(.left(id))
        }
        for key in found {
            let isKnown = entries.values.contains { $0.isListed && $0.authenticator.isSameInsertion(as: key) }
            guard !isKnown else { continue }
            lastID += 1
            Trace.log("found \(key.description)")
            entries[lastID] = Entry(authenticator: key, source: source)
            handle(.arrived(lastID, source: source, isCard: key.description.transport == .nfc))
        }
        handle(.scanned(source: source, problem: problem))
    }
}

extension Authenticator {
    fileprivate func isSameInsertion(as other: any Authenticator) -> Bool {
        description.device == other.description.device && insertion == other.insertion
    }
}
