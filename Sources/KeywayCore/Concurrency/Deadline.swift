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

/// Sleeps until `instant`, and throws `cancelled` if the task is cancelled.
///
/// It replaces `Task.sleep`, which when cancelled holds its memory until it was due. Every ceremony cancels a sleep
/// that is minutes long.
package func sleep(until instant: ContinuousClock.Instant) async throws {
    let (waiting, waker) = AsyncStream<Void>.makeStream()
    let alarm = Alarm(at: instant) { waker.finish() }
    defer { alarm.cancel() }
    for await _ in waiting {}
    if Task.isCancelled { throw KeywayError.cancelled }
}
