import Dispatch

/// Runs `work`, cancelling it and throwing `timedOut` if the deadline comes first.
package func withDeadline<Value: Sendable>(
    _ deadline: ContinuousClock.Instant, _ work: @escaping @Sendable () async throws -> Value
) async throws -> Value {
    try await withThrowingTaskGroup(of: Value.self) { group in
        group.addTask(operation: work)
        group.addTask {
            try await sleep(until: deadline)
            throw KeywayError(.timedOut, "timed out")
        }
        defer { group.cancelAll() }
        guard let first = try await group.next() else { throw KeywayError.cancelled }
        return first
    }
}

/// Throws `cancelled` if the task is. `Task.sleep` would do, but a cancelled one holds its memory until it was due,
/// and ceremonies set deadlines minutes away by the thousand.
package func sleep(until instant: ContinuousClock.Instant) async throws {
    let timer = DispatchSource.makeTimerSource()
    defer { timer.cancel() }
    let firings = AsyncStream<Void> { stream in timer.setEventHandler { stream.finish() } }
    timer.schedule(deadline: .now() + min(max((instant - .now) / .seconds(1), 0), 1e9))
    timer.activate()
    for await _ in firings {}
    if Task.isCancelled { throw KeywayError.cancelled }
}
