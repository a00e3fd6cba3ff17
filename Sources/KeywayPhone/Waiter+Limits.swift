extension Waiter {
    /// For tidying up, which must happen even after the job was cancelled, and must not hold it up.
    static var parting: Waiter { Waiter(deadline: .now + .seconds(1)) }

    /// For one step of a longer job.
    func limited(to limit: Duration) -> Waiter {
        let end = ContinuousClock.now + limit
        return Waiter(stop: stop, deadline: min(deadline ?? end, end))
    }
}

/// Runs `step`, and says with `overdue` what was being waited for if time runs out.
func replacingTimeout<Value>(with overdue: any Error, _ step: () throws -> Value) throws -> Value {
    do {
        return try step()
    } catch let error as KeywayError where error.code == .timedOut {
        throw overdue
    }
}
