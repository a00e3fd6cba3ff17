import Dispatch

/// Threads that share one ``Waiter``, so that ``stop()`` ends them all.
final class ThreadGroup: Sendable {
    let waiter: Waiter
    private let running = DispatchGroup()

    init() throws { waiter = Waiter(stop: try Wakeup()) }

    /// Runs `work` on a thread until it throws, as it does when its client leaves or ``waiter`` is stopped.
    ///
    /// The thread takes `resource` over, and has let it go before ``stop()`` returns.
    func start<Resource>(with resource: Resource, _ work: @escaping @Sendable (Resource) throws -> Void) throws {
        let (thread, handover) = (try WorkerThread(), Locked<Resource?>(resource))
        running.enter()
        thread.submit { [running] in
            _ = try? handover.withLock { $0.take() }.map(work)
            running.leave()
        }
    }

    /// Serves each of a listener's clients on a thread of its own.
    func serve(_ listener: Listener, _ work: @escaping @Sendable (Descriptor) throws -> Void) throws {
        try start(with: listener) { listener in
            while true {
                let connection = try listener.accept(waiter: self.waiter)
                // A client for which there is no thread is turned away.
                try? self.start(with: connection, work)
            }
        }
    }

    /// Interrupts every thread's wait, and blocks until all have ended.
    func stop() {
        waiter.stop?.raise()
        running.wait()
    }
}
