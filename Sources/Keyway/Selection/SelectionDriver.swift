/// Runs a ``Selection``: turns what sources and attempts report into its events, and carries out its effects.
///
/// Each event is handled under a lock by the thread that reports it. So a key that is alone goes through all three
/// steps without leaving its own thread.
final class SelectionDriver<Value: Sendable>: Sendable {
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

    private struct State {
        var selection: Selection
        var entries: [Selection.KeyID: Entry] = [:]
        var lastID = 0
        var isWatching = false
        var scannedSources: [Int] = []
        var background: [Task<Void, Never>] = []
        var alarms: [Alarm] = []
        var value: Value?
    }

    private let sources: [AuthenticatorSource]
    private let ceremony: Ceremony
    private let begin: @Sendable (any Authenticator) throws -> any Attempt<Value>
    private let check: @Sendable (Value) throws -> Value
    private let state: Locked<State>
    private let outcome = AsyncStream<Selection.Outcome>.makeStream()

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
        state = Locked(State(selection: Selection(rules)))
    }

    /// Whether a key was touched or a card was tapped during the run.
    var hasSeenPerson: Bool { state.withLock { $0.selection.hasSeenPerson } }

    /// Returns only when every key has stopped blinking and is closed.
    func run() async throws -> Value {
        guard !Task.isCancelled else { throw KeywayError.cancelled }
        post(.started)
        let outcome = await outcome.stream.first { _ in true }
        if outcome == nil { post(.cancelled) }
        let last = state.value
        for task in last.background { task.cancel() }
        for alarm in last.alarms { alarm.cancel() }
        for entry in last.entries.values { await entry.task?.value }
        if case .success = outcome, let value = last.value { return value }
        if case .failure(let error) = outcome { throw error.namingAllHidingKeys(among: last.selection.failures) }
        guard outcome != nil else { throw KeywayError.cancelled }
        throw KeywayError.noKey(
            among: last.scannedSources.map { sources[$0] }, problems: last.selection.problems,
            isLate: last.selection.isPastDeadline)
    }

    private func post(_ event: Selection.Event) { state.withLock { handle(event, &$0) } }

    private func handle(_ event: Selection.Event, _ state: inout State) {
        for effect in state.selection.handle(event) {
            switch effect {
            case .scan(let source):
                state.scannedSources.append(source)
                state.background.append(
                    Task { [isWatching = state.isWatching] in
                        await scan(source)
                        if isWatching { await watch(source) }
                    })
            case .watchSources:
                state.isWatching = true
                state.background += state.scannedSources.map { source in Task { await watch(source) } }
            case .startTimer(let timer):
                let delay: Duration? = timer == .watch ? .milliseconds(50) : timer == .patience ? .seconds(2) : nil
                let due = min(delay.map { .now + $0 } ?? ceremony.deadline, ceremony.deadline)
                state.alarms.append(Alarm(at: due) { Task { self.post(.timerFired(timer)) } })
            case .prepare(let id):
                guard let authenticator = state.entries[id]?.authenticator else { continue }
                let attempt = Result { try begin(authenticator) }
                state.entries[id]?.attempt = try? attempt.get()
                state.entries[id]?.task = Task {
                    do { post(try await run(attempt.get(), as: id)) } catch { post(.failed(id, KeywayError(error))) }
                }
            case .cancel(let id):
                state.entries[id]?.task?.cancel()
                state.entries[id]?.attempt?.interrupt()
                fallthrough
            case .askForTouch(let id), .perform(let id, _): state.entries[id]?.waiting.take()?.resume(returning: effect)
            case .forget(let id): state.entries[id] = nil
            case .tell(let notice): ceremony.tell(notice)
            case .finish(let result): outcome.continuation.yield(result)
            }
        }
    }

    /// Takes one attempt through the steps that the selection orders, closes it, and gives the event of its end.
    private func run(_ attempt: isolated any Attempt<Value>, as id: Selection.KeyID) async -> Selection.Event {
        func order(after event: Selection.Event) async -> Effect {
            // Capturing the isolated parameter keeps this function on the attempt's thread.
            _ = attempt
            return await withCheckedContinuation { continuation in
                state.withLock { state in
                    state.entries[id]?.waiting = continuation
                    handle(event, &state)
                }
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
            state.withLock { $0.value = value }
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
        state.withLock { state in
            for (id, entry) in state.entries where entry.source == source && entry.isListed {
                guard !found.contains(where: entry.authenticator.isSameInsertion) else { continue }
                state.entries[id]?.isListed = false
                handle(.left(id), &state)
            }
            for key in found {
                let isKnown = state.entries.values.contains { $0.isListed && $0.authenticator.isSameInsertion(as: key) }
                guard !isKnown else { continue }
                state.lastID += 1
                Trace.log("found \(key.description)")
                state.entries[state.lastID] = Entry(authenticator: key, source: source)
                handle(.arrived(state.lastID, source: source, isCard: key.description.transport == .nfc), &state)
            }
            handle(.scanned(source: source, problem: problem), &state)
        }
    }
}

extension Authenticator {
    fileprivate func isSameInsertion(as other: any Authenticator) -> Bool {
        description.device == other.description.device && insertion == other.insertion
    }
}
