internal import CLinux
import Glibc
import Keyway

/// Turns the first SIGINT, SIGTERM or SIGHUP into cancellation, so that keys stop blinking and the terminal is
/// restored. A second one ends the program at once.
enum Signals {
    nonisolated(unsafe) private static var event: Int32 = -1
    nonisolated(unsafe) private static var first: sig_atomic_t = 0

    /// The signal that cancelled the command, if one did.
    static var received: Int32? { first == 0 ? nil : first }

    /// Calls `onInterrupt` on the first signal. It uses handlers, since a child would inherit a mask or an ignored signal.
    static func install(onInterrupt: @escaping @Sendable () -> Void) throws {
        let (wakeup, thread) = (try Wakeup(), try WorkerThread())
        event = wakeup.descriptor
        thread.submit {
            _ = try? Waiter().wait(for: wakeup.descriptor)
            onInterrupt()
        }
        signal(SIGPIPE) { _ in }
        for number in [SIGINT, SIGTERM, SIGHUP] {
            let previous = signal(number) { number in
                if Signals.first != 0 { _exit(128 + number) }
                Signals.first = number
                eventfd_write(Signals.event, 1)
            }
            // Keep SIGHUP ignored if the parent ignored it (nohup).
            if number == SIGHUP, unsafeBitCast(previous, to: Int.self) == 1 { signal(number, SIG_IGN) }
        }
    }
}
