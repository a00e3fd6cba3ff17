import KeywayVirtual

extension Option {
    static let servedKeyControl = Option(
        "control", "PATH", "The served key's control socket", environment: "KEYWAY_CONTROL")
}

extension Command {
    static let controlKey = Command(
        name: "control", summary: "Play the user of a served key, or make the key fail",
        operands: ["ACTION", "[WORD]", "[VALUE]", "[on]", "[COMMAND]"], options: [.servedKeyControl],
        details: """
            The user: plug; unplug; presence approve|deny|wait; touch, which ends a wait; finger match|mismatch; \
            account NAME|clear, which is the account to pick when several match.
            Time: clock SECONDS moves the key's clock on. Questions: status; log; log clear.
            Faults, each of which strikes once: fault error STATUS; fault delay SECONDS; fault unplug; fault \
            full-store; fault zero-counter; fault rewound-counter; fault counter N; fault bad-signature; fault \
            no-presence; fault no-verification; fault backup-flags none|eligible|backed-up|invalid. Add `on COMMAND` \
            to keep one for a command such as getAssertion. `fault clear` drops those that have not struck.
            """,
        examples: [
            "keyway virtual control presence deny", "keyway virtual control fault error 0x2f on getAssertion",
            "keyway virtual control --control control.sock log --json",
        ]
    ) { invocation in
        let action = try ControlAction(userWords: invocation.operands)
        guard let path = invocation[.servedKeyControl] else {
            throw KeywayError(
                .usage, "no key is named",
                remedy: "give --control PATH, or use `keyway virtual run`, which sets KEYWAY_CONTROL")
        }
        let result = try await WorkerThread.run(deadline: .now + .seconds(60)) {
            try ControlSocket.send(action, to: path, waiter: $0)
        }
        let rows =
            result.array?.map(logRow) ?? result.members?.map { [$0.name, $0.value.string ?? $0.value.description] }
        try invocation.output.result(result.isNull ? ["done": true] : result, rows: rows ?? [])
    }
}

/// The command, its details, the status, the signed flags and the time.
private func logRow(_ entry: JSONValue) -> [String?] {
    let details =
        [
            entry["subcommand"]?.int.map { "subcommand \($0)" }, entry["rpId"]?.string,
            entry["silent"].map { _ in "silent" },
        ] + (entry["faults"]?.array ?? []).map { $0.string.map { "fault \($0)" } }
    let number = entry["status"]?.int.map {
        "0x" + Bytes(bigEndian: UInt16(clamping: $0)).suffix($0 > 0xFF ? 2 : 1).hex
    }
    let name = entry["statusName"]?.string.flatMap { $0 == number ? nil : " \($0)" }
    return [
        entry["command"]?.string, details.compactMap { $0 }.joined(separator: ", "),
        number.map { $0 + (name ?? "") } ?? "no answer",
        (entry["flags"]?.array ?? []).compactMap(\.string).joined(separator: " "), entry["time"]?.string ?? "",
    ]
}
