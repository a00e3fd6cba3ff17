import Keyway

private let selfTest = Option(
    "self-test", "Register, sign in and verify on a key, and print a report that holds no secret")

extension Command {
    static let doctor = Command(
        name: "doctor", summary: "Find out why no key works, and how to fix it",
        options: [selfTest] + Option.managementOptions(without: .fallback), needsExistingKey: true,
        details:
            "Checks libfido2, each USB key and who holds it, udev rules, groups, pcscd, polkit, uhid, Bluetooth, and "
            + "the devices that --device or KEYWAY_DEVICE names, and ends with a verdict. "
            + "It changes nothing, and exits with 0 whatever it finds. A self-test stores nothing on the key; if "
            + "it fails, "
            + "the report says where, and the exit status is the failure's.",
        examples: ["keyway doctor", "keyway doctor --self-test > report.txt"]
    ) { invocation in
        if invocation.has(selfTest) { return try await runSelfTest(invocation) }
        let machine = try await Diagnosis.findings() + Diagnosis.bluetooth()
        let devices = try await invocation.deviceFindings(given: machine)
        let findings = machine + devices
        let json = findings.map { finding in
            JSONValue.object([
                "topic": finding.topic.rawValue, "status": finding.status.rawValue, "message": finding.message,
                "fix": finding.fix,
            ])
        }
        let lines = findings.flatMap { finding in
            [finding.status.rawValue.padded(to: 9) + finding.topic.rawValue.padded(to: 11) + finding.message]
                + (finding.fix.map { ["".padded(to: 20) + "fix: " + $0] } ?? [])
        }
        try invocation.output.result(
            JSONValue(json), lines: lines + ["", "Verdict: " + verdict(machine: machine, devices: devices)])
    }
}

/// One sentence on whether a key can be used. If devices are named, only they count.
private func verdict(machine: [Finding], devices: [Finding]) -> String {
    let problems = (devices.isEmpty ? machine : devices).count { $0.status == .problem }
    guard problems == 0 else {
        return
            "not ready. Fix the \(problems == 1 ? "problem" : "\(problems) problems") above, and run keyway "
            + "doctor again."
    }
    guard !devices.isEmpty || machine.contains(where: \.showsKey) else {
        return "no problem was found, but no security key is attached."
    }
    let keys = devices.isEmpty ? machine.filter(\.showsKey) : devices
    guard !keys.allSatisfy({ $0.topic == .reader || $0.place?.hasPrefix("nfc") == true }) else {
        return "ready, if the card has a FIDO applet. A new YubiKey shows none until it has been plugged into USB for "
            + "3 seconds. keyway list asks the card."
    }
    return "ready. keyway doctor --self-test tries the key."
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
        let trial = try await Trial(keys: keys, thorough: true, output: invocation.output) { step = $0 }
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
    var rows: [[String?]] = facts.map { [$0, $1] } + info.rows
    rows.append(["CTAP options", info.options.map { $0.value ? $0.key : "\($0.key) (off)" }.sorted().listed])
    try invocation.output.result(json, rows: rows)
    if let failure { throw failure }
}
