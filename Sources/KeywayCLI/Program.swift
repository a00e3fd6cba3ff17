import CProcess
import Glibc
import Keyway

@main
enum Program {
    private static let versionOption = Option("version", "Show the version")

    /// The commands under their headings in the help. Those with no heading are named together on one line.
    private static let groups: [[Command]] = [
        ([Command.demo, .register, .assert, .verify, .decode] + remoteCommands).under("Signing in"),
        [Command.list, .info, .pin, .credentials, .secret, .fingerprints, .blobs, .config, .reset, .doctor].under(
            "Your key"),
        (virtualCommands + [.checkServer]).under("Testing"),
        [journeyCommands, bindingCommands, oktaCommands, tokenCommands].flatMap { $0 }.under("Ping and Okta"),
        (metadataCommands + [.rpc, .manual, .completions]).under(nil),
    ]

    static let table: Command = Command(
        name: "keyway", summary: "Sign in with a security key, from a shell or from CI", options: [versionOption],
        details: """
            Results go to standard output, prompts to the terminal, and the rest to standard error. A FILE may be -, \
            and is standard input if it is left out.
            Exit status: 0 done; 1 other failure; 2 bad usage or input; 3 no usable key; 4 no matching credential; \
            5 PIN or verification wrong, blocked or missing; 6 not touched in time, or declined; 7 already \
            registered; 8 refused by verify or by the server; 130 interrupted.
            """,
        examples: [
            "keyway demo", "keyway register options.json --origin https://example.com",
            "curl -s https://example.com/login/options | keyway assert --origin https://example.com",
        ],
        subcommands: Array(groups.joined()))

    /// Ends with `_exit`, because `exit` would have OpenSSL free its tables while other threads may still use them.
    /// No output is buffered, so none is lost.
    static func main() async {
        let arguments = Array(commandLine.dropFirst())
        // Used for the error, which may be that the arguments cannot be parsed.
        let output = Output(isJSON: arguments.prefix { $0 != Bytes("--".utf8) }.contains(Bytes("--json".utf8)))
        do {
            let invocation = try Invocation(arguments, table: table)
            if invocation.has(.verbose) { Trace.start(invocation.output.trace) }
            // The command starts only once a signal can cancel it.
            let (started, start) = AsyncStream<Void>.makeStream()
            let task = Task.detached {
                for await _ in started {}
                try await run(invocation)
            }
            try Signals.install { task.cancel() }
            start.finish()
            try await task.value
            _exit(0)
        } catch let status as ExitStatus {
            _exit(status.code)
        } catch {
            let failure = KeywayError(error)
            // Ctrl-C at a PIN prompt may get here before its signal does.
            if let signal = Signals.received ?? (failure.code == .cancelled ? SIGINT : nil) {
                output.fail(failure.asInterruption)
                _exit(128 + signal)
            }
            output.fail(failure)
            _exit(failure.code.category.rawValue)
        }
    }

    private static var commandLine: [Bytes] {
        sequence(first: keyway_argv()) { $0 + 1 }.prefix { $0.pointee != nil }
            .compactMap { $0.pointee.map { Bytes(UnsafeRawBufferPointer(start: $0, count: strlen($0))) } }
    }

    private static func run(_ invocation: Invocation) async throws {
        let command = invocation.command
        if invocation.has(.help) { return try invocation.output.result(command.help(path: invocation.path)) }
        if invocation.has(versionOption) {
            return try invocation.output.result(
                ["version": JSONValue(keywayVersion)], lines: ["keyway \(keywayVersion)"])
        }
        if invocation.path.count == 1 { return try invocation.output.result(command.shortHelp) }
        guard let action = command.run else {
            throw invocation.usageError("name a command: \(command.subcommands.map(\.name).joined(separator: ", "))")
        }
        let (patience, output) = (try invocation.timeout(), invocation.output)
        LockWait.policy.withLock { policy in
            policy.patience = patience
            policy.notify = { output.event("notice", $0) }
        }
        do {
            try await action(invocation)
        } catch let error where !(error is ExitStatus) {
            throw invocation.slips.added(to: invocation.namingSource(of: KeywayError(error)))
        }
    }
}

extension Invocation {
    /// `failure`, with the part of the command line or the environment that led to it, which the library cannot know.
    fileprivate func namingSource(of failure: KeywayError) -> KeywayError {
        let devices = all(.device).count
        if failure.code == .keyChoiceNeeded, devices > 1, !command.options.contains(SecretOption.secondPIN.option) {
            return failure.reworded(
                "this command uses one key, but --device is given \(devices) times: \(failure.message)",
                remedy: Remedy("give --device once, for the key that you mean"))
        }
        let usedVariable =
            failure.code == .originMismatch
            ? command.options.contains { $0.name == "options" && has($0) }
            : failure.code == .originRefused && command.options.contains(.ceremonyOrigin)
        guard usedVariable, !has(.ceremonyOrigin), self[.ceremonyOrigin] != nil, failure.message.contains("origin")
        else { return failure }
        return failure.reworded(failure.message + "; KEYWAY_ORIGIN is set, and stands in for --origin")
    }
}

extension KeywayError {
    /// The error to show after a signal. It keeps whatever the failure says beyond "cancelled", such as that the server
    /// may have acted.
    fileprivate var asInterruption: KeywayError {
        guard code == .cancelled else { return KeywayError(.cancelled, "interrupted: \(message)", remedy: hint) }
        let word = Self.cancelled.message
        return message.hasPrefix(word) ? reworded("interrupted" + message.dropFirst(word.count)) : self
    }
}
