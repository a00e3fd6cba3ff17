import Keyway

private let selfTest = Option(
    "self-test", "Register, sign in and verify on a key, and print a report that holds no secret")

extension Command {
    static let doctor = Command(
        name: "doctor", summary: "Find out why no key works, and how to fix it",
        options: [selfTest] + Option.keyOptions,
        details:
            "Checks libfido2, each USB key and who holds it, udev rules, groups, pcscd, polkit, uhid and Bluetooth. "
            + "It changes nothing, and exits with 0 whatever it finds. A self-test stores nothing on the key; if it fails, "
            + "the report says where, and the exit status is the failure's.",
        examples: ["keyway doctor", "keyway doctor --self-test > report.txt"]
    ) { invocation in
        if invocation.has(selfTest) { return try await runSelfTest(invocation) }
        let findings = try await Diagnosis.findings() + bluetoothFindings()
        let json = findings.map { finding in
            JSONValue.object([
                "topic": JSONValue(finding.topic), "status": JSONValue(finding.status.rawValue),
                "message": JSONValue(finding.message), "fix": finding.fix.map { JSONValue($0) },
            ])
        }
        let lines = findings.flatMap { finding in
            [finding.status.rawValue.padded(to: 9) + finding.topic.padded(to: 11) + finding.message]
                + (finding.fix.map { ["".padded(to: 20) + "fix: " + $0] } ?? [])
        }
        try invocation.output.result(JSONValue(json), lines: lines)
    }
}

/// The report names the key's model and nothing that tells one key or user from another: no path, id or certificate.
private func runSelfTest(_ invocation: Invocation) async throws {
    var keys = try await invocation.keyAccess()
    keys.fallback = nil
    let key = try await keys.chooseKey()
    keys.sources = [AuthenticatorSource(scan: { [key] })]
    let info = try await key.info()
    var failure: KeywayError?
    var (step, outcome) = ("", "")
    do {
        let trial = try await Trial(keys: keys, thorough: true) { line in
            if line.first != " " { step = String(line.prefix { $0 != ":" }) }
            invocation.output.event("step", line)
        }
        outcome =
            "passed: \(trial.registration.algorithm), \(trial.registration.attestationFormat) attestation, "
            + "user \(trial.assertion.isUserVerified ? "verified" : "not verified")"
    } catch let error as KeywayError where error.code != .cancelled {
        failure = error
        let cause = error.message.replacing(key.description.description, with: "the key")
        outcome = "failed at \(step): \(error.code): \(cause.replacing(key.description.name, with: "…"))"
    }
    // A reader's name may hold its serial number.
    let name = key.description.transport == .nfc ? "a card on a reader" : key.description.name
    let facts: KeyValuePairs = [
        "keyway": keywayVersion, "libfido2": libfido2Version, "key": name + (info.isVirtual ? " (virtual)" : ""),
        "transport": key.description.transport.rawValue, "result": outcome,
    ]
    var json: JSONValue = ["passed": JSONValue(failure == nil), "info": info.json]
    for (name, value) in facts { json[name] = JSONValue(value) }
    try invocation.output.result(json, rows: facts.map { [$0, $1] } + info.rows)
    if let failure { throw failure }
}
