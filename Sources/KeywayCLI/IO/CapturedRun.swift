import CProcess
import Glibc
import Keyway

/// A program that has been run to its end, with what it printed. Nothing that it started outlives it.
struct CapturedRun {
    private static let keptErrorBytes = 4096

    /// The exit status, as a shell gives it.
    private(set) var status: Int32 = 0
    private(set) var output = Bytes()
    /// The end of its standard error, if it was run apart.
    private(set) var errors = Bytes()

    /// Runs `command` with the file `input`, and throws `Errno` if it cannot be started. It is ended if the waiter gives
    /// up, or if it prints more than `limit`. With `isApart`, it has its own process group and standard error.
    init(
        _ command: [String], called name: String, input: String = "/dev/null",
        changing changes: ChildProcess.EnvironmentChanges = [:], isApart: Bool = false, limit: Int, waiter: Waiter
    ) throws {
        let (child, pipes) = try Self.start(command, input: input, changing: changes, isApart: isApart)
        var (open, hasEnded) = (pipes, false)
        do {
            // Waits for the program to end, and not for the pipes to close: it may have handed them to another process.
            while true {
                let pause = Duration.milliseconds(hasEnded ? 0 : open.isEmpty ? 1 : 50)
                let ready = try waiter.ready(among: open.map(\.raw), atMost: pause)
                if hasEnded, ready.isEmpty { break }
                for pipe in open where ready.contains(pipe.raw) {
                    let piece = try pipe.read(upTo: 16384)
                    if piece.isEmpty { open.removeAll { $0 === pipe } }
                    if pipe === pipes[0] {
                        output += piece
                    } else {
                        errors = (errors + piece).suffix(Self.keptErrorBytes)
                    }
                }
                guard output.count <= limit else { throw Limit.tooLarge("the output of \(name)", limit: limit) }
                hasEnded = hasEnded || waitpid(child, &status, WNOHANG) != 0
            }
        } catch {
            if !hasEnded { keyway_end_child(child) }
            throw error
        }
        status = status & 0x7F == 0 ? status >> 8 & 0xFF : 128 + status & 0x7F
    }

    private static func start(
        _ command: [String], input: String, changing changes: ChildProcess.EnvironmentChanges, isApart: Bool
    ) throws -> (pid_t, [Descriptor]) {
        let source = try Descriptor(open: input, O_RDONLY)
        let pipes = try (0..<(isApart ? 2 : 1)).map { _ in
            var ends: [Int32] = [-1, -1]
            guard pipe(&ends) == 0 else { throw KeywayError(.system, "cannot make a pipe: \(Errno())") }
            for end in ends { _ = fcntl(end, F_SETFD, FD_CLOEXEC) }
            return (reader: Descriptor(owning: ends[0]), writer: Descriptor(owning: ends[1]))
        }
        let arguments = command.map { strdup($0) }
        defer {
            for argument in arguments { free(argument) }
            withExtendedLifetime((source, pipes)) {}
        }
        let streams = [source.raw, pipes[0].writer.raw, isApart ? pipes[1].writer.raw : -1]
        return (
            try ChildProcess.start(arguments, changing: changes, streams: streams, isApart: isApart),
            pipes.map(\.reader)
        )
    }
}
