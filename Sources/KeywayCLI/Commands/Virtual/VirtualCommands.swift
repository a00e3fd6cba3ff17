import KeywayVirtual

let virtualCommands = [
    Command(
        name: "virtual", summary: "Make, serve and control software keys, for tests",
        details: "A virtual key protects nothing. Its file holds private keys in the clear, so keep it as secret as a "
            + "password.",
        subcommands: [
            .runWithKey, .createKey, .serveKey, .controlKey, .profiles, .listKeys, .importKeys, .exportKeys, .root,
            .browser,
        ])
]

extension Command {
    fileprivate static let createKey = Command(
        name: "create", summary: "Make a virtual key in a file", operands: ["FILE"], options: NewKey.options,
        details: "Use it with --device virtual:FILE, or serve it. An existing file is never replaced.",
        examples: ["keyway virtual create key.db", "keyway virtual create old.db --profile u2f --seed 1"]
    ) { invocation in
        let (file, new) = (try invocation.keyFile(), try await NewKey(invocation))
        let key = try await new.make(in: file)
        guard try key.isNew else {
            throw KeywayError(
                .invalidInput, "\(file) already holds a virtual key", remedy: "remove it first, or choose another path")
        }
        _ = new.pin(for: key, output: invocation.output)
        try invocation.output.result(
            .object(["device": key.description.device, "profile": key.profile.name]),
            lines: [
                "Made a key with the profile \(key.profile.name). Use it with --device "
                    + "\(key.description.device.shellQuoted)"
            ])
    }

    fileprivate static let profiles = Command(
        name: "profiles", summary: "List the kinds of key that can be imitated",
        details: "With --json it prints each profile in full, in the form that --profile takes as a file.",
        examples: ["keyway virtual profiles", "keyway virtual profiles --json"]
    ) { invocation in
        let all = VirtualKey.Profile.builtIn
        try invocation.output.result(JSONValue(all.map(\.jsonValue)), rows: all.map { [$0.name, $0.summary] })
    }

    fileprivate static let root = Command(
        name: "root", summary: "Print the root of every virtual key's attestation, as PEM",
        details: "Give it to a server under test. Anyone can attest under it, so never trust it in production.",
        examples: ["keyway virtual root > test-root.pem"]
    ) { invocation in
        let pem = VirtualKey.attestationRoot
        try invocation.output.result(["pem": JSONValue(pem)], lines: pem.split(separator: "\n").map(String.init))
    }
}

extension Invocation {
    /// The first operand, as the path of a key's file.
    func keyFile() throws -> String { try keyFile(operands.first ?? "") }

    func keyFile(_ file: String) throws -> String {
        guard !file.isEmpty, file != "-" else { throw usageError("FILE must be the path of a key's file") }
        return file
    }
}
