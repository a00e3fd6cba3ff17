import Glibc
import KeywayVirtual

private let formatOption = Option(
    "format", "FORM", "Whose JSON to print; webdriver by default", choices: CredentialFormat.allCases.map(\.rawValue))

extension Command {
    static let listKeys = Command(
        name: "list", summary: "List a virtual key's credentials: id, rp id and name", operands: ["[FILE]"],
        options: [.servedKeyControl],
        details: """
            FILE is the key. Without it, the served key of --control is asked. No PIN is needed.
            Credentials that are not discoverable are listed too; a key keeps no name for them. One made through U2F \
            has a dash for its rp id.
            """,
        examples: ["keyway virtual list key.db"]
    ) { invocation in
        let list = try await invocation.askKey(ControlAction(["list"]))
        let rows = (list.array ?? []).map { [$0["id"]?.string, $0["rpId"]?.string ?? "-", $0["name"]?.string ?? ""] }
        try invocation.output.result(list, rows: rows)
    }

    static let importKeys = Command(
        name: "import", summary: "Add credentials from WebDriver, DevTools or Playwright to a virtual key",
        operands: ["FILE", "[CREDENTIALS]"], options: NewKey.options + [.replace],
        details: """
            FILE is the key, and is made if it is missing. CREDENTIALS is JSON of up to 64 MiB, with one credential or \
            a list of them. If one is bad, none is added.
            A credential that the key already holds keeps what the JSON leaves out, and its counter does not go back. \
            Replacing one takes a yes at the terminal, or --replace.
            """,
        examples: ["keyway virtual import key.db credentials.json"]
    ) { invocation in
        let (file, new) = (try invocation.keyFile(), try await NewKey(invocation))
        let (key, count) = try await new.make(
            in: file, importing: invocation.operands.dropFirst().first, for: invocation)
        _ = new.pin(for: key, output: invocation.output)
        try invocation.output.result(
            ["imported": JSONValue(count)], lines: ["Imported \(count) credential\(count == 1 ? "" : "s")."])
    }

    static let exportKeys = Command(
        name: "export", summary: "Print a virtual key's credentials for WebDriver, DevTools or Playwright",
        operands: ["[FILE]"], options: [formatOption, .servedKeyControl],
        details:
            "FILE is the key. Without it, the served key of --control is asked. The output holds the private keys.",
        examples: [
            "keyway virtual export key.db > credentials.json",
            "keyway virtual export key.db --format playwright > state.json",
        ]
    ) { invocation in
        let format = invocation[formatOption].flatMap(CredentialFormat.init) ?? .webdriver
        var exported = try await invocation.askKey(ControlAction(["export", format.rawValue]))
        // Playwright refuses a whole storage state for one credential without an rp id.
        if let all = exported["credentials"]?.array, case let usable = all.filter({ $0["rpId"] != nil }),
            usable.count < all.count
        {
            exported["credentials"] = JSONValue(usable)
            invocation.output.warn(
                "left out \(all.count - usable.count) made through U2F, since Playwright needs an rp id and the key "
                    + "has only its hash")
        }
        try invocation.output.forSecret().result(exported.json())
    }
}

extension Invocation {
    /// Puts a question to the key in FILE, which is never made or changed, or without FILE to the served key.
    fileprivate func askKey(_ question: ControlAction) async throws -> JSONValue {
        if operands.isEmpty {
            guard let path = self[.servedKeyControl] else {
                throw KeywayError(
                    .usage, "FILE is missing, and no served key is named",
                    remedy: "give FILE or --control PATH, or use `keyway virtual run`, which sets KEYWAY_CONTROL")
            }
            return try await WorkerThread.run { try ControlSocket.send(question, to: path, waiter: $0) }
        }
        if has(.servedKeyControl) { throw usageError("give either FILE or --control, not both") }
        let file = try keyFile()
        var status = stat()
        if stat(file, &status) == 0, status.st_mode & S_IFMT == S_IFREG, status.st_size == 0 {
            throw KeywayError(
                .invalidInput, "\(file) is empty, so it holds no virtual key",
                remedy: "check the path, or restore the file from a copy")
        }
        return try await WorkerThread.run { try question.perform(VirtualKey(existingFile: file, waiter: $0), $0) }
    }
}
