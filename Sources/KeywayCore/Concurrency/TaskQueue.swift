/// Lets tasks run one at a time, in the order of their arrival. A task that is cancelled leaves the queue.
package final class TaskQueue: Sendable {
    /// A place in the queue. Those behind it wait until it has been run.
    package struct Turn: Sendable {
        fileprivate let queue: TaskQueue
        fileprivate let ticket: Int
        fileprivate let wait: AsyncStream<Void>?

        package func run<Value>(_ body: () async throws -> Value) async throws -> Value {
            defer { queue.leave(ticket) }
            if let wait { for await _ in wait {} }
            guard !Task.isCancelled else { throw KeywayError.cancelled }
            return try await body()
        }
    }

    private struct State {
        var nextTicket = 0
        /// The ticket of the task that is running.
        var first = 0
        /// Finishing an entry's stream wakes its task.
        var entries: [Int: AsyncStream<Void>.Continuation] = [:]
    }

    private let state = Locked(State())

    package init() {}

    package func run<Value>(_ body: () async throws -> Value) async throws -> Value { try await reserve().run(body) }

    /// Joins the queue now, for a task that is yet to start.
    package func reserve() -> Turn {
        let (wait, wake) = AsyncStream<Void>.makeStream()
        return state.withLock { state in
            defer { state.nextTicket += 1 }
            state.entries[state.nextTicket] = wake
            return Turn(queue: self, ticket: state.nextTicket, wait: state.entries.count == 1 ? nil : wait)
        }
    }

    private func leave(_ ticket: Int) {
        let next = state.withLock { state in
            state.entries[ticket] = nil
            while state.first < state.nextTicket, state.entries[state.first] == nil { state.first += 1 }
            return state.entries[state.first]
        }
        next?.finish()
    }
}
