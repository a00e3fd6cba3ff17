/// Runs one operation on every authenticator, as they arrive and leave, until one succeeds or none is left.
struct Race<Value: Sendable> {
    typealias Operation = @Sendable (any Authenticator) async throws -> Value

    private enum Event: Sendable {
        case scanned(source: Int, Result<[any Authenticator], KeywayError>)
        case finished(device: String, Result<Value, KeywayError>)
        case claimed(device: String)
        case startWatching
        case deadline
    }

    private struct Source {
        let source: AuthenticatorSource
        /// Nil until the first scan is in.
        var present: [any Authenticator]?
        /// Why nothing can come from it.
        var problem: KeywayError?
    }

    private struct Attempt {
        let task: Task<Void, Never>
        let source: Int
        let start = ContinuousClock.now
    }

    /// Most ceremonies on a virtual key are over before hot-plug would matter, so it is set up only after this.
    private static var watchDelay: Duration { .milliseconds(50) }

    private let ceremony: Ceremony
    private let operation: Operation
    private let waitsForKey: Bool
    private var fallback: AuthenticatorSource?
    private let inbox = AsyncStream<Event>.makeStream()
    private var sources: [Source] = []
    private var attempts: [String: Attempt] = [:]
    private var background: [Task<Void, Never>] = []
    /// Keys that dropped out. One gets another chance when it has been away.
    private var dropped: Set<String> = []
    private var failures: [KeywayError] = []
    private var isWatching = false
    private var hasAskedForKey = false
    private var isOverdue = false

    /// Returns only when every key has been told to stop blinking.
    static func run(on access: KeyAccess, in ceremony: Ceremony, _ operation: @escaping Operation) async throws -> Value
    {
        var race = Race(
            ceremony: ceremony, operation: operation,
            waitsForKey: access.timeout != nil || access.interaction.isInteractive, fallback: access.fallback)
        let outcome = await race.outcome(among: access.sources)
        for task in race.background + race.attempts.values.map({ $0.task }) { task.cancel() }
        for attempt in race.attempts.values { await attempt.task.value }
        return try outcome.get()
    }

    private init(ceremony: Ceremony, operation: @escaping Operation, waitsForKey: Bool, fallback: AuthenticatorSource?)
    {
        self.ceremony = ceremony
        self.operation = operation
        self.waitsForKey = waitsForKey
        self.fallback = fallback
    }

    private mutating func outcome(among initial: [AuthenticatorSource]) async -> Result<Value, KeywayError> {
        guard !Task.isCancelled else { return .failure(.cancelled) }
        let (post, deadline) = (inbox.continuation, ceremony.deadline)
        ceremony.contest.onClaim { post.yield(.claimed(device: $0)) }
        // All are announced before any key starts, or the first would take itself for the only one.
        for index in initial.indices { ceremony.contest.set(.scanning, for: Self.placeholder(index)) }
        for source in initial { add(source) }
        background.append(
            Task {
                guard (try? await sleep(until: min(.now + Self.watchDelay, deadline))) != nil else { return }
                post.yield(.startWatching)
                if (try? await sleep(until: deadline)) != nil { post.yield(.deadline) }
            })
        for await event in inbox.stream {
            if let outcome = handle(event) { return outcome }
            if attempts.isEmpty, let error = errorWithNoKeyAtWork() { return .failure(error) }
        }
        return .failure(.cancelled)
    }

    private mutating func handle(_ event: Event) -> Result<Value, KeywayError>? {
        switch event {
        case .scanned(let index, let result):
            let before = Set(sources[index].present?.map { $0.description.device } ?? [])
            switch result {
            case .success(let found): (sources[index].present, sources[index].problem) = (found, nil)
            case .failure(let error):
                if sources.count > 1 || fallback != nil, sources[index].problem == nil { announce(error, of: index) }
                (sources[index].present, sources[index].problem) = ([], error)
            }
            dropped.subtract(before.subtracting(sources[index].present?.map { $0.description.device } ?? []))
            launch(from: [index])
            ceremony.contest.set(nil, for: Self.placeholder(index))
        case .claimed(let winner):
            for (device, attempt) in attempts where device != winner { attempt.task.cancel() }
        case .finished(let device, let result):
            guard let attempt = attempts.removeValue(forKey: device) else { return nil }
            guard case .failure(let error) = result else { return result }
            return withdraw(device, attempt, after: error).map(Result.failure)
        case .startWatching:
            isWatching = true
            for index in sources.indices { watch(index) }
        case .deadline: isOverdue = true
        }
        return nil
    }

    /// Takes a failed key out. Gives the error back if it ends the ceremony for all.
    private mutating func withdraw(_ device: String, _ attempt: Attempt, after error: KeywayError) -> KeywayError? {
        let wasChosen = ceremony.contest.winner == device
        let isUsersAnswer = [.verification, .declined, .input].contains(error.code.category)
        if error.code == .alreadyRegistered || wasChosen && isUsersAnswer { return error }
        ceremony.contest.set(nil, for: device)
        var dropsOut = false
        if error.code == .noKey, sources[attempt.source].source.isAttached {
            // It was never there. The next scan may find it.
            sources[attempt.source].present?.removeAll { $0.description.device == device }
        } else if wasChosen || error.code != .cancelled && !isOutwaitedByPhone(attempt, error) {
            dropsOut = true
            dropped.insert(device)
            failures.append(error)
        }
        // Keys that stood back for this one have their turn.
        launch(from: Array(sources.indices))
        if dropsOut, !attempts.isEmpty { announce(error, of: attempt.source, wasChosen: wasChosen) }
        return nil
    }

    /// A key stops waiting for its touch after about 30 s, long before a QR code expires, and is then asked again.
    /// One that gives up at once is not, or it would be asked without end.
    private func isOutwaitedByPhone(_ attempt: Attempt, _ error: KeywayError) -> Bool {
        error.code == .timedOut && sources[attempt.source].source.isAttached
            && attempt.start.duration(to: .now) > .milliseconds(500)
            && attempts.values.contains { !sources[$0.source].source.isAttached }
    }

    /// Someone who asked for a phone, or chose a key, waits for that one, and must hear that it is out while others go on.
    private func announce(_ error: KeywayError, of source: Int, wasChosen: Bool = false) {
        guard error.code != .cancelled else { return }
        if !sources[source].source.isAttached {
            ceremony.notify(.notice, "The phone cannot be used: \(error)")
        } else if wasChosen {
            ceremony.notify(.notice, "Use another key: \(error.message).")
        }
    }

    private mutating func errorWithNoKeyAtWork() -> KeywayError? {
        guard isOverdue || sources.allSatisfy({ $0.present != nil }) else { return nil }
        if let worst = failures.min(by: { $0.urgency < $1.urgency }) { return worst }
        if let source = fallback, !isOverdue {
            fallback = nil
            ceremony.notify(.fallback, "No security key is attached, so the fallback is used.")
            add(source)
            return nil
        }
        if let problem = sources.last?.problem, sources.allSatisfy({ $0.problem != nil }) { return problem }
        guard waitsForKey, !isOverdue else { return noKey }
        if !hasAskedForKey {
            hasAskedForKey = true
            for problem in sources.filter({ $0.source.isAttached }).compactMap({ $0.problem }) {
                ceremony.notify(.notice, "Some keys cannot be found: \(problem.message).")
            }
            let site = ceremony.relyingPartyID.map { " for \($0)" } ?? ""
            ceremony.notify(.insert, "Plug in or tap your security key\(site).")
        }
        return nil
    }

    private var noKey: KeywayError {
        if sources.count == 1, let absence = sources.first?.source.absence { return absence }
        let notes = sources.compactMap { $0.problem ?? $0.source.absence }.map { "; \($0.message)" }.joined()
        return KeywayError(
            .noKey, "no security key is attached\(isOverdue ? ", and none came in time" : "")",
            remedy: "plug one in (`keyway doctor` looks for faults), or test with --device virtual\(notes)")
    }

    private mutating func add(_ source: AuthenticatorSource) {
        let (index, post) = (sources.count, inbox.continuation)
        sources.append(Source(source: source))
        background.append(Task { post.yield(.scanned(source: index, await Self.result(of: source.scan))) })
        if isWatching { watch(index) }
    }

    private mutating func watch(_ index: Int) {
        let (source, post) = (sources[index].source, inbox.continuation)
        background.append(
            Task {
                for await _ in source.changes() {
                    post.yield(.scanned(source: index, await Self.result(of: source.scan)))
                }
            })
    }

    private mutating func launch(from indices: [Int]) {
        guard ceremony.contest.winner == nil, !isOverdue else { return }
        var starting: [String: (authenticator: any Authenticator, source: Int)] = [:]
        for index in indices {
            for authenticator in sources[index].present ?? [] {
                let device = authenticator.description.device
                guard attempts[device] == nil, !dropped.contains(device) else { continue }
                starting[device] = (authenticator, index)
                ceremony.contest.set(sources[index].source.isAttached ? .preparing : .offered, for: device)
            }
        }
        for (device, (authenticator, index)) in starting {
            let task = Task { [operation, post = inbox.continuation] in
                _ = post.yield(.finished(device: device, await Self.result { try await operation(authenticator) }))
            }
            attempts[device] = Attempt(task: task, source: index)
        }
    }

    private static func placeholder(_ source: Int) -> String { "source \(source)" }

    private static func result<Success>(of body: () async throws -> Success) async -> Result<Success, KeywayError> {
        do {
            return .success(try await body())
        } catch {
            return .failure(KeywayError(error))
        }
    }
}

extension KeywayError {
    /// Of several keys' failures, the lowest is reported: that of a key which might have served, had the user done
    /// something, before that of one which never could.
    fileprivate var urgency: Int {
        switch code {
        case .missingCapability, .noSharedAlgorithm: 3
        case .noCredential: 2
        default: code.category == .verification || code.category == .declined ? 0 : 1
        }
    }
}
