/// Runs PC/SC calls on a thread of their own. They cannot be cancelled, so one that hangs is left behind there,
/// and the caller still meets its deadline.
final class PCSCThread: @unchecked Sendable {
    private let thread: WorkerThread
    /// Touched on `thread` alone.
    private var context: PCSCContext?

    init() throws { thread = try WorkerThread() }

    /// Runs a PC/SC call on this thread. Throws `sharingViolation` after `limit`: pcscd makes a caller wait while
    /// another holds a transaction.
    func call<Value: Sendable>(
        waiter: Waiter, limit: Duration? = nil, _ body: @escaping @Sendable (PCSCContext) throws -> Value
    ) throws -> Value {
        let (done, outcome) = (try Wakeup(), Locked<Result<Value, any Error>?>(nil))
        thread.submit {
            let result = Result {
                let context = try self.context ?? PCSCContext()
                self.context = context
                return try body(context)
            }
            outcome.withLock { $0 = result }
            done.raise()
        }
        try waiter.wait(for: done.descriptor, atMost: limit)
        guard let result = outcome.value else { throw PCSCStatus.sharingViolation }
        return try result.get()
    }

    /// Lets go of the card and of pcscd, after whatever call is still running.
    func release(poweringOff: Bool = false) {
        guard let done = try? Wakeup() else { return }
        thread.submit {
            self.context?.disconnect(poweringOff: poweringOff)
            self.context = nil
            done.raise()
        }
        _ = try? Waiter().wait(for: done.descriptor, atMost: .milliseconds(100))
    }
}
