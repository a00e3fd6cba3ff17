/// One operation's wait for a lock that another process or thread holds.
package struct LockWait {
    private let waiter: Waiter
    private let limit: ContinuousClock.Instant
    private var pause = Duration.milliseconds(1)

    package init(_ waiter: Waiter, atMost patience: Duration = .seconds(60)) {
        self.waiter = waiter
        limit = .now + patience
    }

    /// False once the wait has lasted too long. Throws if the waiter says to stop, or the calling task is cancelled.
    package func mayContinue() throws -> Bool {
        if Task.isCancelled { throw KeywayError.cancelled }
        try waiter.check()
        return .now < limit
    }

    /// Sleeps until the lock is worth trying again, a little longer each time. Otherwise as ``mayContinue()``.
    package mutating func pauseBeforeRetry() throws -> Bool {
        guard try mayContinue() else { return false }
        try waiter.pause(pause)
        pause = min(pause * 2, .milliseconds(25))
        return true
    }
}
