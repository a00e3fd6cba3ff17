import CProcess
import FoundationEssentials
import Glibc
import Keyway

extension Option {
    static let askpass = Option(
        "askpass", "PROGRAM", "Ask this program for PINs: its argument is the prompt, and it prints the answer",
        environment: "KEYWAY_ASKPASS")
}

extension Invocation {
    /// The program that `--askpass` names, if any.
    var askpass: Askpass? { self[.askpass].map(Askpass.init) }
}

/// A program that asks for a secret, as OpenSSH's `SSH_ASKPASS` does. It is run with no shell.
struct Askpass: Sendable {
    private static let outputLimit = 64 << 10

    let program: String

    /// The first line that the program prints. A non-zero status is `declined`. Cancelling the task ends the program,
    /// and nothing that it starts outlives it.
    func ask(_ prompt: String) async throws -> String {
        Trace.log("askpass: running \(program)")
        let output = try await WorkerThread.run { try run(prompt: prompt.printable, waiter: $0) }
        let line = output.prefix { $0 != 0x0A && $0 != 0x0D }
        guard let answer = String(bytes: line, encoding: .utf8), !line.contains(0) else {
            throw KeywayError(.malformedInput, "the answer of the askpass program \(program.quoted) is not UTF-8 text")
        }
        return answer
    }

    private func run(prompt: String, waiter: Waiter) throws -> Bytes {
        let (child, pipe) = try start(prompt: prompt)
        var (output, status, isOpen) = (Bytes(), Int32(0), true)
        do {
            // Waits for the program to end, and not for the pipe to close: it may have handed that to another process.
            var hasEnded = false
            while !hasEnded {
                _ = try waiter.ready(among: isOpen ? [pipe.raw] : [], atMost: .milliseconds(isOpen ? 50 : 2))
                hasEnded = waitpid(child, &status, WNOHANG) != 0
                while isOpen, output.count <= Self.outputLimit, let piece = try? pipe.read(upTo: 4096) {
                    output += piece
                    isOpen = !piece.isEmpty
                }
                guard hasEnded || output.count <= Self.outputLimit else {
                    throw Limit.tooLarge("the output of the askpass program", limit: Self.outputLimit)
                }
            }
        } catch {
            keyway_end_child(child)
            throw error
        }
        guard status == 0 else {
            throw KeywayError(.declined, "the askpass program \(program.quoted) declined to answer")
        }
        return output
    }

    /// Starts the program with no input, since standard input may carry the options, and with a pipe for its output.
    private func start(prompt: String) throws -> (pid_t, Descriptor) {
        var ends: [Int32] = [-1, -1]
        guard pipe(&ends) == 0 else { throw KeywayError(.system, "cannot make a pipe: \(Errno())") }
        let (reader, writer) = (Descriptor(owning: ends[0]), Descriptor(owning: ends[1]))
        for end in ends { _ = fcntl(end, F_SETFD, FD_CLOEXEC) }
        _ = fcntl(reader.raw, F_SETFL, O_NONBLOCK)

        let arguments = [strdup(program), strdup(prompt)]
        defer {
            for argument in arguments { free(argument) }
            withExtendedLifetime(writer) {}
        }
        let child = keyway_start_child(arguments + [nil], environ, writer.raw)
        guard child > 0 else {
            let failure = Errno()
            throw KeywayError(
                .usage, "cannot run the askpass program \(program.quoted): \(failure)",
                remedy: "give --askpass or KEYWAY_ASKPASS the path of one executable, with no arguments")
        }
        return (child, reader)
    }
}
