import Glibc

/// A dedicated thread for blocking calls, which must stay off Swift's cooperative pool.
///
/// Jobs run in order. When the last reference goes, the thread returns to a pool for reuse.
package final class WorkerThread: SerialExecutor {
    private static let idle = Locked<[Mailbox]>([])
    private static let idleLimit = 8
    private let mailbox: Mailbox

    package init() throws {
        mailbox = try Self.idle.withLock { $0.popLast() } ?? Mailbox.start()
    }

    deinit {
        let kept = Self.idle.withLock { idle in
            if idle.count < Self.idleLimit { idle.append(mailbox) }
            return idle.last === mailbox
        }
        if !kept { mailbox.post(nil) }
    }

    /// Queues `job` on the thread. The job retains the thread, so a thread whose job is stuck is never reused.
    package func submit(_ job: @escaping @Sendable () -> Void) {
        mailbox.post { withExtendedLifetime(self, job) }
    }

    package func enqueue(_ job: consuming ExecutorJob) {
        let job = UnownedJob(job)
        submit { job.runSynchronously(on: self.asUnownedSerialExecutor()) }
    }

    /// Runs blocking `work` on a thread. Cancelling the task stops the waiter that it is given.
    package static func run<Value: Sendable>(
        deadline: ContinuousClock.Instant? = nil, _ work: @escaping @Sendable (Waiter) throws -> Value
    ) async throws -> Value {
        let (stop, thread) = (try Wakeup(), try WorkerThread())
        // Keep `work` alive here, so that the caller frees what it captures. If the thread freed it, that could happen
        // while the program exits, after OpenSSL has shut down.
        let loan = Locked(Optional(work))
        defer { withExtendedLifetime(work) {} }
        return try await withTaskCancellationHandler {
            try await withCheckedThrowingContinuation { caller in
                thread.submit {
                    let waiter = Waiter(stop: stop, deadline: deadline)
                    let result = loan.withLock { $0.take() }.map { work in Result { try work(waiter) } }
                    caller.resume(with: result ?? .failure(KeywayError.cancelled))
                }
            }
        } onCancel: {
            stop.raise()
        }
    }
}

/// The queue of one running thread. A nil job ends it.
private final class Mailbox: @unchecked Sendable {
    private let jobs = Locked<[(@Sendable () -> Void)?]>([])
    private let pending = UnsafeMutablePointer<sem_t>.allocate(capacity: 1)

    private init() { sem_init(pending, 0, 0) }

    deinit {
        sem_destroy(pending)
        pending.deallocate()
    }

    static func start() throws -> Mailbox {
        // Block all signals, so that the new thread inherits that mask: libfido2 fails a call that a signal interrupts.
        var (all, previous) = (sigset_t(), sigset_t())
        sigfillset(&all)
        for fault in [SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP] { sigdelset(&all, fault) }
        pthread_sigmask(SIG_SETMASK, &all, &previous)
        defer { pthread_sigmask(SIG_SETMASK, &previous, nil) }

        let mailbox = Mailbox()
        let reference = Unmanaged.passRetained(mailbox)
        var thread = pthread_t()
        let failure = pthread_create(
            &thread, nil,
            { context in
                if let context { Unmanaged<Mailbox>.fromOpaque(context).takeRetainedValue().serve() }
                return nil
            }, reference.toOpaque())
        guard failure == 0 else {
            reference.release()
            throw KeywayError(.system, "cannot start a thread: \(Errno(failure))")
        }
        pthread_detach(thread)
        return mailbox
    }

    func post(_ job: (@Sendable () -> Void)?) {
        jobs.withLock { $0.append(job) }
        sem_post(pending)
    }

    private func serve() {
        while true {
            guard sem_wait(pending) == 0 else { continue }
            guard let job = jobs.withLock({ $0.removeFirst() }) else { return }
            job()
        }
    }
}
