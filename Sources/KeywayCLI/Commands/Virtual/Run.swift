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
        let folder = try SocketFolder(isPreloaded: preload != nil)
        defer { folder.remove() }
        var ports = try invocation.ports(socket: folder.socket, control: folder.control)
        ports.hidrawFolder = preload == nil ? nil : folder.path
        let file = try invocation[fileOption].map(invocation.keyFile)
        let key =
            if let path = invocation[importOption] {
                try await new.make(in: file, importing: path, for: invocation).key
            } else {
                try await new.make(in: file)
            }

        let variables = folder.variables(pin: new.pin(for: key, output: invocation.output))
        let changes = try variables.mapValues { $0.map { Bytes($0.utf8) } }
            .merging(preload?.variables(for: folder.path) ?? [:]) { $1 }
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
