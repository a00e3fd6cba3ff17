import Glibc
import Keyway
import KeywayVault

private let keyName = Option("name", "NAME", "What secret list is to call the key. By default, its model")
private let newDevice = Option("new-device", "DEVICE", "The key to add. Without it, the keys are asked for in turn")
private let raw = Option("raw", "Print 32 bytes, and not 64 hex digits")
private let keyOptions = Option.keyOptions.filter { $0 != .fallback }

extension Command {
    static let secret = Command(
        name: "secret", summary: "Keep a password for scripts behind a key, and its spare",
        details:
            "The file is of no use without one of its keys, and the keys are of none without the file: back it up.",
        examples: ["RESTIC_PASSWORD_COMMAND='keyway secret get vault.key restic' restic backup ~"],
        subcommands: [createSecret, getSecret, addSlot, listSlots, removeSlot])

    private static let createSecret = Command(
        name: "create", summary: "Make a random secret, sealed under a key", operands: ["FILE"],
        options: [keyName] + keyOptions,
        details: "It takes three touches, the last to prove that the key gives the secret back. If the key has a PIN, "
            + "the secret will need it too. FILE is never overwritten.",
        examples: ["keyway secret create vault.key --name keyring"]
    ) { invocation in
        let (file, output) = (try invocation.secretFile(writing: true, isNew: true), invocation.output)
        var sealed = try SealedSecret(name: file.path)
        let slot = try await sealed.slot(
            for: Secret(Crypto.random(32)), using: invocation.keyAccess(), named: invocation[keyName]
        ) { output.event("notice", "\($0), so whoever has it and the file has the secret.") }
        sealed.slots = [slot]
        try file.create(sealed)
        try output.result(slot.json, lines: ["\(file.path) holds a new secret."])
        let command = "keyway secret add \(file.path.shellQuoted)"
        output.prompt("notice", "If this key is lost or reset, so is the secret. Add a spare now: \(command)")
    }

    private static let getSecret = Command(
        name: "get", summary: "Print the secret for a label", operands: ["FILE", "[LABEL]"],
        options: [raw] + keyOptions, needsExistingKey: true,
        details: "Each LABEL gives another secret, which is the same from each of the file's keys.",
        examples: ["keyway secret get vault.key restic"]
    ) { invocation in
        let (label, output) = (invocation.operands.dropFirst().first, invocation.output)
        // An empty one is as a rule a variable that was not set.
        guard label != "" else { throw invocation.usageError("the label is empty") }
        try invocation.refuseOptionsWithOneDash()
        guard label?.last?.isNewline != true else {
            throw KeywayError(
                .usage, "the label ends in a line break, and so would give another secret",
                remedy: "remove it. In a script that was saved on Windows, each line ends in a carriage return")
        }
        guard !invocation.has(raw) || !output.isJSON && isatty(STDOUT_FILENO) != 1 else {
            throw invocation.usageError("--raw prints bytes, which suit neither --json nor a terminal")
        }
        try output.requireOpen()
        let opened = try await invocation.secretFile().read().open(using: invocation.keyAccess())
        let secret = try SealedSecret.derive(from: opened.secret, label: label ?? "")
        guard !invocation.has(raw) else { return try output.forSecret().result(bytes: secret) }
        try output.forSecret().result(["secret": JSONValue(secret.hex)], lines: [secret.hex])
    }

    private static let addSlot = Command(
        name: "add", summary: "Let another key open the secret", operands: ["FILE"],
        options: [newDevice, SecretOption.secondPIN.option, keyName] + keyOptions + [.yes],
        details:
            "One of the file's keys opens it first. Keyway asks before a key with no PIN joins keys that have one.",
        examples: ["keyway secret add vault.key --name drawer"]
    ) { invocation in
        let file = try invocation.secretFile(writing: true)
        let sealed = try await file.read()
        let second = try await SecondKey(
            invocation, device: invocation[newDevice], orElse: "name the other with --new-device")
        if !invocation.has(newDevice) { invocation.output.prompt("notice", "First, a key that already opens it.") }
        let (secret, first) = try await sealed.open(using: second.leftOut(of: invocation.keyAccess()))
        let slot = try await second.use(after: first) { keys in
            try await sealed.slot(for: secret, using: keys, named: invocation[keyName]) { reason in
                guard sealed.slots.contains(where: \.isVerified) else { return }
                try await invocation.confirm("\(reason), so whoever has it and the file will have the secret.")
            }
        }
        try await file.change(sealed) { $0.slots.append(slot) }
        try invocation.output.result(slot.json, lines: ["\(slot.name) now opens \(file.path). Back the file up again."])
    }

    private static let listSlots = Command(
        name: "list", summary: "Show the keys that open the secret", operands: ["FILE"],
        examples: ["keyway secret list vault.key"]
    ) { invocation in
        let slots = try await invocation.secretFile().read().slots
        try invocation.output.result(
            slots.map(\.json).jsonValue,
            rows: slots.map { [$0.id, "added \($0.added)", $0.isVerified ? "with PIN" : "no PIN", $0.name] })
    }

    private static let removeSlot = Command(
        name: "remove", summary: "Drop a lost key from the file", operands: ["FILE", "KEY"],
        options: keyOptions + [.yes], needsExistingKey: true,
        details: "KEY is an id or a name that secret list shows. Unless you give --yes, a key that stays must first "
            + "open the secret. The secret does not change, so the lost key still opens an older copy of the file.",
        examples: ["keyway secret remove vault.key drawer"]
    ) { invocation in
        let (file, wanted) = (try invocation.secretFile(writing: true), invocation.operands[1])
        let sealed = try await file.read()
        let matches = sealed.slots.filter { $0.id == wanted || $0.name == wanted }
        guard let slot = matches.first, matches.count == 1 else {
            throw KeywayError(
                matches.isEmpty ? .noCredential : .usage,
                "\(wanted.quoted) names \(matches.isEmpty ? "none" : "several") of the keys of \(file.path)",
                remedy: "give an id from: keyway secret list \(file.path.shellQuoted)")
        }
        @Sendable func drop(from secret: inout SealedSecret) throws {
            secret.slots.removeAll { $0 == slot }
            guard secret.slots.isEmpty else { return }
            throw KeywayError(
                .invalidInput, "\(slot.name.quoted) is the last key of \(file.path), and the secret would be lost",
                remedy: "add another key first; to give the secret up, delete the file")
        }
        var rest = sealed
        try drop(from: &rest)
        try await invocation.confirm("\(slot.name) (\(slot.id), added \(slot.added)) will no longer open \(file.path).")
        // Two keys of one model look alike, and dropping the one that is left would lose the secret.
        if !invocation.has(.yes) {
            invocation.output.prompt("notice", "Open it once with a key that stays.")
            do {
                _ = try await rest.open(using: invocation.keyAccess())
            } catch let error as KeywayError where error.code == .noCredential {
                throw error.reworded("none of the keys that would stay is attached, so nothing was removed")
            }
        }
        try await file.change(sealed, drop)
        try invocation.output.result(["done": true], lines: ["The key is removed."])
    }
}

extension Invocation {
    fileprivate func secretFile(writing: Bool = false, isNew: Bool = false) throws -> SecretFile {
        guard operands[0] != "-" else { throw usageError("FILE must be a path, and not standard input") }
        let file = SecretFile(path: operands[0])
        if writing, isNew || access(file.path, F_OK) == 0 { try file.requireWritable(isNew: isNew) }
        return file
    }
}

extension SealedSecret.Slot {
    fileprivate var json: JSONValue { .object(["id": id, "name": name, "added": added, "verified": isVerified]) }
}
