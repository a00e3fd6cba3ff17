import FoundationEssentials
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

    /// The program gets no input, since standard input may carry the options.
    private func run(prompt: String, waiter: Waiter) throws -> Bytes {
        let result: CapturedRun
        do {
            result = try CapturedRun(
                [program, prompt], called: "the askpass program", limit: Self.outputLimit, waiter: waiter)
        } catch let failure as Errno {
            throw KeywayError(
                .usage, "cannot run the askpass program \(program.quoted): \(failure)",
                remedy: "give --askpass or KEYWAY_ASKPASS the path of one executable, with no arguments")
        }
        guard result.status == 0 else {
            throw KeywayError(.declined, "the askpass program \(program.quoted) declined to answer")
        }
        return result.output
    }
}
