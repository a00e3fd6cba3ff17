import CProcess
import Glibc
import Keyway

/// Runs one command as a wrapper should: signals are passed on to it, the wait lasts until it ends, and nothing that it
/// starts outlives it or this process.
enum ChildProcess {
    /// Values for variables, as bytes. Nil removes a variable.
    typealias EnvironmentChanges = [String: Bytes?]

    nonisolated(unsafe) private static var child: pid_t = 0
    /// A signal that came before there was a child to pass it to.
    nonisolated(unsafe) private static var early: sig_atomic_t = 0

    /// Runs the last `count` words of this process's own command line, and returns the exit status as a shell gives it.
    /// Throws `Errno` if the command cannot be started.
    ///
    /// Arguments and variables never pass through `String`, which would replace the bytes that are not UTF-8.
    static func run(lastArguments count: Int, changing changes: EnvironmentChanges) async throws -> Int32 {
        forwardSignals()
        if Signals.received != nil { throw KeywayError.cancelled }
        // One thread both starts the child and waits for it, because the child is killed when that thread ends.
        let status = try await WorkerThread.run { _ in
            let pid = try start(Array(entries(of: keyway_argv()).suffix(count)), changing: changes)
            child = pid
            defer { child = 0 }
            if early != 0 { kill(pid, early) }
            var status: Int32 = 0
            try Errno.check { waitpid(pid, &status, 0) }
            return status
        }
        // Only SIGKILL ends the keeper. It was meant for the command's parent, which to all appearances is this process.
        if status & 0x7F != 0 { kill(getpid(), SIGKILL) }
        return status >> 8 & 0xFF
    }

    private static func forwardSignals() {
        var action = sigaction()
        action.sa_flags = SA_SIGINFO | SA_RESTART
        action.__sigaction_handler.sa_sigaction = { number, info, _ in
            guard ChildProcess.child != 0 else {
                ChildProcess.early = number
                return
            }
            // Ctrl-C has reached the child already, and many programs take a second one for "quit at once".
            let isFromKeyboard = info?.pointee.si_code == Int32(SI_KERNEL) && number != SIGHUP
            if !isFromKeyboard { kill(ChildProcess.child, number) }
        }
        for number in [SIGINT, SIGTERM, SIGHUP, SIGQUIT] {
            var previous = sigaction()
            sigaction(number, nil, &previous)
            let isIgnored = unsafeBitCast(previous.__sigaction_handler.sa_handler, to: Int.self) == 1
            if !isIgnored { sigaction(number, &action, nil) }
        }
    }

    typealias CString = UnsafeMutablePointer<CChar>

    /// Starts a program, as `keyway_start_child` does.
    static func start(
        _ arguments: [CString?], changing changes: EnvironmentChanges, streams: [Int32] = [-1, -1, -1],
        isApart: Bool = false
    ) throws -> pid_t {
        let inherited = entries(of: environ).filter { entry in
            !changes.keys.contains { name in entry.map { strncmp($0, name + "=", name.utf8.count + 1) } == 0 }
        }
        let added = changes.compactMap { name, value in
            value.map { strdup((Bytes("\(name)=".utf8) + $0 + [0]).map { CChar(truncatingIfNeeded: $0) }) }
        }
        defer { for entry in added { free(entry) } }
        return try Errno.check { keyway_start_child(arguments + [nil], inherited + added + [nil], streams, isApart) }
    }

    /// The strings of a C array that ends with a null pointer.
    private static func entries(of array: UnsafePointer<CString?>) -> [CString?] {
        sequence(first: array) { $0 + 1 }.prefix { $0.pointee != nil }.map(\.pointee)
    }
}
