/// Lets tasks run one at a time, in the order of their arrival. A task that is cancelled leaves the queue.
package final class TaskQueue: Sendable {
    private struct State {
        var nextTicket = 0
        /// The queued tasks, of which the first is running. Finishing an entry's stream wakes its task.
        var entries: [(ticket: Int, wake: AsyncStream<Void>.Continuation)] = []
    }

    private let state = Locked(State())

    package init() {}

    package func run<Value>(_ body: () async throws -> Value) async throws -> Value {
        let (turn, wake) = AsyncStream<Void>.makeStream()
        let (ticket, isFirst) = state.withLock { state in
            state.nextTicket += 1
            state.entries.append((state.nextTicket, wake))
            return (state.nextTicket, state.entries.count == 1)
        }
        defer {
            let next = state.withLock { state in
                state.entries.removeAll { $0.ticket == ticket }
                return state.entries.first?.wake
            }
            next?.finish()
        }
        if !isFirst { for await _ in turn {} }
        guard !Task.isCancelled else { throw KeywayError.cancelled }
        return try await body()
    }
}
