/// Decides which of several keys gets the user's attention, so that a PIN is asked for once and goes to one key.
final class Contest: Sendable {
    enum Standing: Sendable {
        /// Not a key, but a source that may yet find one.
        case scanning
        /// Still being opened and asked what it can do.
        case preparing
        /// Could serve the request.
        case eligible
        /// Known to hold a listed credential.
        case holder
        /// A phone. Nobody knows what it holds, so a key must be touched to be preferred to it.
        case offered
    }

    private struct State {
        var standings: [String: Standing] = [:]
        /// Every key that could have served, those that have left included.
        var contenders: Set<String> = []
        var winner: String?
        var listeners: [AsyncStream<Void>.Continuation] = []
        var onClaim: (@Sendable (String) -> Void)?
    }

    /// How long a slow or silent key may keep the others waiting.
    private static let patience = Duration.seconds(2)
    private let state = Locked(State())

    var winner: String? { state.withLock { $0.winner } }
    var hasRivals: Bool { state.withLock { $0.standings.count > 1 } }

    func onClaim(_ action: (@Sendable (String) -> Void)?) { state.withLock { $0.onClaim = action } }

    /// With nil the entrant leaves, and gives up any claim.
    func set(_ standing: Standing?, for entrant: String) {
        let listeners = state.withLock { state in
            state.standings[entrant] = standing
            if standing == .eligible || standing == .holder { state.contenders.insert(entrant) }
            if standing == nil, state.winner == entrant { state.winner = nil }
            defer { state.listeners = [] }
            return state.listeners
        }
        for listener in listeners { listener.finish() }
    }

    /// Whether `entrant` is the only key, or the only one known to hold the credential, once all have been asked.
    ///
    /// While another key is known to hold it and this one is not, there is no answer: this one stands back.
    func isUnopposed(_ entrant: String) async throws -> Bool {
        let isSettled: @Sendable ([String: Standing]) -> Bool = {
            !$0.values.contains { $0 == .scanning || $0 == .preparing }
        }
        if !isSettled(state.value.standings) {
            try? await withDeadline(.now + Self.patience) { try await self.wait(until: isSettled) }
        }
        try await wait { $0[entrant] == .holder || !$0.values.contains(.holder) }
        return state.withLock { state in
            let rivals = state.standings.filter { $0.key != entrant && $0.value != .scanning }.values
            return rivals.isEmpty || state.standings[entrant] == .holder && rivals.allSatisfy { $0 == .eligible }
        }
    }

    /// Whether `entrant` is unopposed, and not merely because it outlasted the others.
    func hasBeenAlone(_ entrant: String) async throws -> Bool {
        try await isUnopposed(entrant) && state.withLock { $0.contenders == [entrant] }
    }

    /// Makes `entrant` the chosen key and has the others stopped. Throws `cancelled` if another came first.
    func claim(_ entrant: String) throws {
        let onClaim = try state.withLock { state in
            guard state.winner ?? entrant == entrant else { throw KeywayError.cancelled }
            defer { state.winner = entrant }
            return state.winner == nil ? state.onClaim : nil
        }
        onClaim?(entrant)
    }

    private func wait(until condition: @Sendable ([String: Standing]) -> Bool) async throws {
        while true {
            guard !Task.isCancelled else { throw KeywayError.cancelled }
            let change = state.withLock { state in
                condition(state.standings) ? nil : AsyncStream<Void> { state.listeners.append($0) }
            }
            guard let change else { return }
            for await _ in change {}
        }
    }
}
