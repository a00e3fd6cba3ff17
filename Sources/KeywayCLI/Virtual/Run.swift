import Glibc
import KeywayVirtual

private let fileOption = Option("file", "FILE", "Use and keep the key in this file, which is made if it is missing")
private let importOption = Option("import", "FILE", "Start with the credentials in this file of WebDriver's JSON")

extension Command {
    static let runWithKey = Command(
        name: "run", summary: "Run a command with a virtual key", operands: ["COMMAND..."],
        options: [fileOption] + NewKey.options + [importOption] + Option.hardwareOptions,
        details: """
            The command gets KEYWAY_DEVICE and KEYWAY_CONTROL, and with --pin or --pin-file, KEYWAY_PIN. It does not \
            inherit KEYWAY_PIN, KEYWAY_ASKPASS or KEYWAY_FALLBACK.
            Without --file the key is kept in memory, and is gone when the command ends. With it, --profile, --seed \
            and --pin shape a new file only.
            The exit status is the command's; 126 if it cannot be run, and 127 if it is not found. Signals are passed \
            on to the command, and it is killed if keyway is.
            """,
        examples: [
            "keyway virtual run -- ./run-tests", "keyway virtual run --profile u2f --seed 1 -- pytest",
            "keyway virtual run --file key.db --pin 1234 -- pytest",
        ]
    ) { invocation in
        let new = try await NewKey(invocation)
        let key = try new.make(in: invocation[fileOption].map(invocation.keyFile))
        if let path = invocation[importOption] { try key.importCredentials(json: await Input.data(path)) }
        let folder = try makePrivateFolder()
        defer { rmdir(folder) }
        let (socket, control) = ("\(folder)/key", "\(folder)/control")

        // The user's own PIN, prompt and fallback belong to a real key, and must not reach a test.
        let variables: [String: String?] = [
            "KEYWAY_DEVICE": "socket:\(socket)", "KEYWAY_CONTROL": control,
            "KEYWAY_PIN": new.pin(for: key, output: invocation.output), "KEYWAY_ASKPASS": nil, "KEYWAY_FALLBACK": nil,
        ]
        let changes = variables.mapValues { $0.map { Bytes($0.utf8) } }
        let status = try await invocation.serving(key, at: invocation.ports(socket: socket, control: control)) {
            do {
                return try await ChildProcess.run(lastArguments: invocation.operands.count, changing: changes)
            } catch let failure as Errno {
                let name = invocation.operands.first ?? ""
                invocation.output.fail(KeywayError(.system, "cannot run \(name.quoted): \(failure)"))
                return failure.code == ENOENT ? 127 : 126
            }
        }
        throw ExitStatus(status)
    }
}

private func makePrivateFolder() throws -> String {
    // A socket's path is limited to 107 bytes, and must still hold when the command changes directory.
    let parent = environmentValue("TMPDIR").flatMap { $0.hasPrefix("/") && $0.utf8.count <= 80 ? $0 : nil } ?? "/tmp"
    var template = Array("\(parent)/keyway-XXXXXX".utf8CString)
    return try template.withUnsafeMutableBufferPointer { buffer in
        guard let start = buffer.baseAddress, let made = mkdtemp(start) else {
            throw KeywayError(
                .cannotServe, "cannot make a folder in \(parent): \(Errno())",
                remedy: "set TMPDIR to a folder that you may write to")
        }
        return String(cString: made)
    }
}
