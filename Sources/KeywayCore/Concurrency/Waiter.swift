internal import CLinux
import Glibc

/// A flag that one thread raises and another can poll for beside its other descriptors.
package final class Wakeup: Sendable {
    private let event: Descriptor
    private let raised = Locked(false)

    package init() throws {
        let raw = eventfd(0, Int32(EFD_CLOEXEC | EFD_NONBLOCK))
        guard raw >= 0 else { throw KeywayError(.system, "cannot create an event descriptor: \(Errno())") }
        event = Descriptor(owning: raw)
    }

    /// Readable from ``raise()`` until ``clear()``.
    package var descriptor: Int32 { event.raw }
    package var isRaised: Bool { raised.value }

    package func raise() {
        raised.withLock { raised in
            raised = true
            eventfd_write(event.raw, 1)
        }
    }

    package func clear() {
        raised.withLock { raised in
            raised = false
            var count: eventfd_t = 0
            eventfd_read(event.raw, &count)
        }
    }
}

/// The deadline and the stop signal of a blocking thread. Each wait through it ends early for either.
package struct Waiter: Sendable {
    package let stop: Wakeup?
    package let deadline: ContinuousClock.Instant?

    package init(stop: Wakeup? = nil, deadline: ContinuousClock.Instant? = nil) {
        self.stop = stop
        self.deadline = deadline
    }

    /// A waiter that ignores cancellation and gives up after a second, for closing messages.
    package static var parting: Waiter { Waiter(deadline: .now + .seconds(1)) }

    /// This waiter, giving up after `limit` at the latest.
    package func limited(to limit: Duration) -> Waiter {
        let end = ContinuousClock.now + limit
        return Waiter(stop: stop, deadline: min(deadline ?? end, end))
    }

    /// Throws `cancelled` if the stop signal was raised, or `timedOut` if the deadline has passed.
    package func check() throws {
        if stop?.isRaised == true { throw KeywayError.cancelled }
        if let deadline, deadline <= .now { throw KeywayError(.timedOut, "timed out") }
    }

    /// Waits for `descriptor` to be ready or hung up. False if `limit` passes first; throws as ``check()`` does.
    @discardableResult
    package func wait(for descriptor: Int32, events: Int32 = POLLIN, atMost limit: Duration? = nil) throws -> Bool {
        try !ready(among: [descriptor], events: events, atMost: limit).isEmpty
    }

    package func pause(_ duration: Duration) throws { _ = try ready(among: [], atMost: duration) }

    /// Waits until some of `descriptors` are ready or hung up, and gives those; none if `limit` passes first.
    package func ready(among descriptors: [Int32], events: Int32 = POLLIN, atMost limit: Duration? = nil) throws
        -> [Int32]
    {
        let end = limit.map { ContinuousClock.now + $0 }
        var watched = descriptors.map { pollfd(fd: $0, events: Int16(events), revents: 0) }
        watched.append(pollfd(fd: stop?.descriptor ?? -1, events: Int16(POLLIN), revents: 0))
        while true {
            try check()
            let timeout = [end, deadline].compactMap { $0 }.min().map(Self.milliseconds) ?? -1
            if poll(&watched, nfds_t(watched.count), timeout) < 0 {
                guard errno == EINTR else { throw KeywayError(.system, "cannot wait for input: \(Errno())") }
                continue
            }
            let ready = watched.dropLast().filter { $0.revents != 0 }.map(\.fd)
            if !ready.isEmpty { return ready }
            if let end, end <= .now { return [] }
        }
    }

    private static func milliseconds(until instant: ContinuousClock.Instant) -> Int32 {
        Int32(max(0, min((instant - .now) / .milliseconds(1), 3_600_000)).rounded(.up))
    }
}

/// Runs `step`, and throws `overdue` in place of its timeout, so that the error says what was awaited.
package func replacingTimeout<Value>(with overdue: any Error, _ step: () throws -> Value) throws -> Value {
    do {
        return try step()
    } catch let error as KeywayError where error.code == .timedOut {
        throw overdue
    }
}
