import Keyway

private let newPINSource = SecretOption("new-pin-file", variable: "KEYWAY_NEW_PIN", "the new PIN")

extension Option {
    /// What every command that manages a key accepts.
    static let managementOptions = keyOptions + [.yes]
}

extension Command {
    static let pin = Command(
        name: "pin", summary: "Set or change a key's PIN", subcommands: [setPIN, changePIN, pinStatus])

    private static let setPIN = Command(
        name: "set", summary: "Set the first PIN", options: [newPINSource.option] + Option.managementOptions,
        examples: ["keyway pin set", "keyway pin set --new-pin-file pin.txt"]
    ) { invocation in
        let given = try await invocation.givenNewPIN()
        try await invocation.manageKey(done: "The PIN is set.") { key in
            try await key.checkReadyToSetPIN()
            try await key.setPIN(invocation.newPIN(unless: given, for: key))
        }
    }

    private static let changePIN = Command(
        name: "change", summary: "Change the PIN", options: [newPINSource.option] + Option.managementOptions,
        examples: ["keyway pin change", "keyway pin change --pin-file old.txt --new-pin-file new.txt"]
    ) { invocation in
        let given = try await invocation.givenNewPIN()
        try await invocation.manageKey(done: "The PIN is changed.") { key in
            try await key.changePIN { try await invocation.newPIN(unless: given, for: key) }
        }
    }

    private static let pinStatus = Command(
        name: "status", summary: "Show whether a PIN is set, and the tries left", options: Option.managementOptions,
        needsExistingKey: true,
        examples: ["keyway pin status"]
    ) { invocation in
        let (info, tries) = try await invocation.keyAccess().withSecurityKey { try await ($0.info, $0.pinTriesLeft()) }
        try invocation.output.result(
            .object([
                "supported": info.supportsPIN, "set": info.hasPIN, "triesLeft": tries,
                "minimumLength": info.minimumPINLength, "changeRequired": info.requiresPINChange,
            ]),
            rows: [
                ["PIN", tries == 0 ? "blocked" : info.pinState], ["tries left", tries.map(String.init)],
                ["minimum length", info.supportsPIN ? String(info.minimumPINLength) : nil],
            ])
    }
}

extension Invocation {
    /// Changes something on one key, and says so.
    func manageKey(done: String, _ change: @Sendable (KeySession) async throws -> Void) async throws {
        try await keyAccess().withSecurityKey(change)
        try output.result(["done": true], lines: [done])
    }

    fileprivate func givenNewPIN() async throws -> String? {
        guard let pin = try await secret(newPINSource) else { return nil }
        try PINSlips.refuse(inNew: pin, from: self[newPINSource.option], or: newPINSource.variable)
        return pin
    }

    /// The `given` PIN, or else one that the user enters twice.
    fileprivate func newPIN(unless given: String?, for key: KeySession) async throws -> String {
        if let given { return given }
        let pin = try await askForSecret("New PIN for \(await key.description.name): ")
        try PINRules.check(new: pin, info: await key.info)
        guard try await askForSecret("Repeat the new PIN: ") == pin else {
            throw KeywayError(
                .pinRejected, "the two entries of the new PIN differ, so nothing was changed", remedy: "try again")
        }
        return pin
    }

    private func askForSecret(_ prompt: String) async throws -> String {
        if let askpass { return try await askpass.ask(prompt) }
        guard let terminal = Terminal() else {
            throw KeywayError(
                .pinRequired, "the new PIN is needed, and there is no terminal to ask on",
                remedy: "give it with --new-pin-file FILE or KEYWAY_NEW_PIN")
        }
        return try await terminal.ask(prompt, secret: true)
    }
}
