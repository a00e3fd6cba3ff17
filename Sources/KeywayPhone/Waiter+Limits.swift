extension Waiter {
    /// A waiter that ignores cancellation and gives up after a second, for closing messages.
    static var parting: Waiter { Waiter(deadline: .now + .seconds(1)) }

    /// This waiter, giving up after `limit` at the latest.
    func limited(to limit: Duration) -> Waiter {
        let end = ContinuousClock.now + limit
        return Waiter(stop: stop, deadline: min(deadline ?? end, end))
    }
}

/// Runs `step`, and throws `overdue` in place of its timeout, so that the error says what was awaited.
func replacingTimeout<Value>(with overdue: any Error, _ step: () throws -> Value) throws -> Value {
    do {
        return try step()
    } catch let error as KeywayError where error.code == .timedOut {
        throw overdue
    }
}
