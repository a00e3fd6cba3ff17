/// One operation's wait for a lock that another process or thread holds.
package struct LockWait {
    private let waiter: Waiter
    private let limit: ContinuousClock.Instant
    private var pause = Duration.milliseconds(1)

    package init(_ waiter: Waiter, atMost patience: Duration = .seconds(60)) {
        self.waiter = waiter
        limit = .now + patience
    }

    /// Whether the wait is still within its time limit. Throws if the waiter is stopped or the task is cancelled.
    package func mayContinue() throws -> Bool {
        if Task.isCancelled { throw KeywayError.cancelled }
        try waiter.check()
        return .now < limit
    }

    /// Sleeps before the next try for the lock, a little longer each time. Returns false once the time limit has
    /// passed.
    package mutating func pauseBeforeRetry() throws -> Bool {
        guard try mayContinue() else { return false }
        try waiter.pause(pause)
        pause = min(pause * 2, .milliseconds(25))
        return true
    }
}
