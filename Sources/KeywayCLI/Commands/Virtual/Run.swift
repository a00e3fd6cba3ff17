import FoundationEssentials
import Glibc
import KeywayVirtual

private let fileOption = Option("file", "FILE", "Use and keep the key in this file, which is made if it is missing")
private let importOption = Option(
    "import", "FILE", "Start with the credentials in this file, as `virtual import` reads it")
private let hidOption = Option(
    "hid", "Show the key to the command as a hidraw device, with no root and no kernel module")

extension Command {
    static let runWithKey = Command(
        name: "run", summary: "Run a command with a virtual key", operands: ["COMMAND..."],
        options: [fileOption] + NewKey.options + [importOption, .replace, hidOption] + Option.hardwareOptions,
        details: """
            The command gets KEYWAY_DEVICE and KEYWAY_CONTROL, and with --pin or --pin-file, KEYWAY_PIN. It does not \
            inherit KEYWAY_PIN, KEYWAY_ASKPASS or KEYWAY_FALLBACK.
            Without --file the key is kept in memory, and is gone when the command ends. A file whose key differs \
            from --profile, --seed or --pin is refused.
            With --hid, programs that know nothing of Keyway, such as ssh-keygen, find the key as /dev/hidraw99. It \
            preloads a library, so it does not reach static or setuid programs.
            The exit status is the command's; 126 if it cannot be run, and 127 if it is not found. Signals are passed \
            on to the command. Whatever it starts is ended when it ends, or when keyway is killed.
            """,
        examples: [
            "keyway virtual run -- ./run-tests", "keyway virtual run --profile u2f --seed 1 -- pytest",
            "keyway virtual run --file key.db --pin 1234 -- pytest",
            "keyway virtual run --hid --file key.db -- ssh-keygen -t ed25519-sk -f id_test",
        ]
    ) { invocation in
        let new = try await NewKey(invocation)
        let preload = try invocation.has(hidOption) ? HIDPreload() : nil
        let folder = try makePrivateFolder(isPreloaded: preload != nil)
        defer { try? FileManager.default.removeItem(atPath: folder) }
        let (socket, control) = ("\(folder)/key", "\(folder)/control")
        var ports = try invocation.ports(socket: socket, control: control)
        ports.hidrawFolder = preload == nil ? nil : folder
        let file = try invocation[fileOption].map(invocation.keyFile)
        let key =
            if let path = invocation[importOption] {
                try await new.make(in: file, importing: path, for: invocation).key
            } else {
                try await new.make(in: file)
            }

        // The user's own PIN, prompt and fallback belong to a real key, and must not reach a test.
        let variables: [String: String?] = [
            "KEYWAY_DEVICE": "socket:\(socket)", "KEYWAY_CONTROL": control,
            "KEYWAY_PIN": new.pin(for: key, output: invocation.output), "KEYWAY_ASKPASS": nil, "KEYWAY_FALLBACK": nil,
        ]
        let changes = try variables.mapValues { $0.map { Bytes($0.utf8) } }
            .merging(preload?.variables(for: folder) ?? [:]) { $1 }
        let status = try await invocation.serving(key, at: ports) {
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

/// A new folder for the sockets, which only this user can enter. With `isPreloaded`, LD_PRELOAD may name it.
private func makePrivateFolder(isPreloaded: Bool) throws -> String {
    // A socket's path is limited to 107 bytes, and must still hold when the command changes directory.
    let fits = { (path: String) in
        path.hasPrefix("/") && path.utf8.count <= 80 && (!isPreloaded || HIDPreload.canName(path))
    }
    let parent = environmentValue("TMPDIR").flatMap { fits($0) ? $0 : nil } ?? "/tmp"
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
