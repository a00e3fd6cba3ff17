import Glibc
import Keyway

/// Runs one command as a wrapper should: signals go on to it, and only its end ends the wait.
enum ChildProcess {
    nonisolated(unsafe) private static var child: pid_t = 0
    /// A signal that came before there was a child to pass it to.
    nonisolated(unsafe) private static var early: sig_atomic_t = 0

    /// The exit status, as a shell gives it. Throws `Errno` if the command cannot be started.
    static func run(_ command: [String], environment: [String: String]) async throws -> Int32 {
        forwardSignals()
        if Signals.received != nil { throw KeywayError.cancelled }
        let pid = try spawn(command, environment: environment.map { "\($0)=\($1)" })
        child = pid
        if early != 0 { kill(pid, early) }
        let status = try await WorkerThread.run { _ in
            var status: Int32 = 0
            try Errno.check { waitpid(pid, &status, 0) }
            return status
        }
        child = 0
        let fatalSignal = status & 0x7F
        return fatalSignal == 0 ? status >> 8 & 0xFF : 128 + fatalSignal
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
        // Were it ignored, as a parent can leave it, the kernel would discard the child's status.
        signal(SIGCHLD, SIG_DFL)
    }

    private static func spawn(_ command: [String], environment: [String]) throws -> pid_t {
        let (arguments, variables) = (command.map { strdup($0) }, environment.map { strdup($0) })
        var (attributes, noSignals, pid) = (posix_spawnattr_t(), sigset_t(), pid_t())
        posix_spawnattr_init(&attributes)
        defer {
            posix_spawnattr_destroy(&attributes)
            for string in arguments + variables { free(string) }
        }
        // Swift's threads block signals, which the child must not inherit.
        sigemptyset(&noSignals)
        posix_spawnattr_setsigmask(&attributes, &noSignals)
        posix_spawnattr_setflags(&attributes, Int16(POSIX_SPAWN_SETSIGMASK))
        let failure = posix_spawnp(&pid, command.first ?? "", nil, &attributes, arguments + [nil], variables + [nil])
        guard failure == 0 else { throw Errno(failure) }
        return pid
    }
}
