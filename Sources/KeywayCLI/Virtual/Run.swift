import FoundationEssentials
import Glibc
import KeywayVirtual

private let importOption = Option("import", "FILE", "Start with the credentials in this file of WebDriver's JSON")

extension Command {
    static let runWithKey = Command(
        name: "run", summary: "Run a command with a fresh virtual key", operands: ["COMMAND..."],
        options: NewKey.options + [importOption] + Option.hardwareOptions,
        details: """
            The command gets KEYWAY_DEVICE and KEYWAY_CONTROL, and with --pin-file, KEYWAY_PIN. It inherits neither \
            KEYWAY_PIN nor KEYWAY_FALLBACK. The key is kept in memory, and is gone when the command ends.
            The exit status is the command's; 126 if it cannot be run, and 127 if it is not found.
            """,
        examples: ["keyway virtual run -- ./run-tests", "keyway virtual run --profile u2f --seed 1 -- pytest"]
    ) { invocation in
        let new = try await NewKey(invocation)
        let key = VirtualKey(profile: new.profile, pin: new.pin, seed: new.seed)
        if let path = invocation[importOption] { try key.importCredentials(json: await Input.data(path)) }
        let folder = try makePrivateFolder()
        defer { rmdir(folder) }
        let (socket, control) = ("\(folder)/key", "\(folder)/control")

        var environment = ProcessInfo.processInfo.environment
        environment["KEYWAY_DEVICE"] = "socket:\(socket)"
        environment["KEYWAY_CONTROL"] = control
        environment["KEYWAY_PIN"] = new.pin
        environment["KEYWAY_FALLBACK"] = nil
        let status = try await invocation.serving(key, at: invocation.ports(socket: socket, control: control)) {
            do {
                return try await ChildProcess.run(invocation.operands, environment: environment)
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
