import Keyway

private let newPINSource = SecretOption("new-pin-file", variable: "KEYWAY_NEW_PIN", "the new PIN")

extension Command {
    static let pin = Command(
        name: "pin", summary: "Set, change or check a key's PIN",
        subcommands: [setPIN, changePIN, verifyPIN, pinStatus])

    private static let setPIN = Command(
        name: "set", summary: "Set the first PIN",
        options: [newPINSource.option] + Option.managementOptions(without: SecretOption.pin.option),
        examples: ["keyway pin set", "keyway pin set --new-pin-file pin.txt"]
    ) { invocation in
        let given = try await invocation.givenNewPIN()
        try await invocation.manageKey(done: "The PIN is set.") { key in
            try await key.checkReadyToSetPIN()
            try await invocation.untilAccepted(given, by: key) { try await key.setPIN($0()) }
        }
    }

    private static let changePIN = Command(
        name: "change", summary: "Change the PIN", options: [newPINSource.option] + Option.managementOptions,
        examples: ["keyway pin change", "keyway pin change --pin-file old.txt --new-pin-file new.txt"]
    ) { invocation in
        let given = try await invocation.givenNewPIN()
        try await invocation.manageKey(done: "The PIN is changed.") { key in
            try await invocation.untilAccepted(given, by: key) { try await key.changePIN(to: $0) }
        }
    }

    private static let verifyPIN = Command(
        name: "verify", summary: "Check that you know the PIN", options: Option.managementOptions,
        needsExistingKey: true, details: "A wrong PIN spends a try and exits with 5. The right one restores all tries.",
        examples: ["keyway pin verify"]
    ) { invocation in
        try await invocation.manageKey(done: "The PIN is right.") { try await $0.verifyPIN() }
    }

    private static let pinStatus = Command(
        name: "status", summary: "Show whether a PIN is set, and the tries left",
        options: Option.managementOptions(without: .askpass, SecretOption.pin.option), needsExistingKey: true,
        examples: ["keyway pin status"]
    ) { invocation in
        let (info, tries) = try await invocation.keyToManage().withSecurityKey {
            try await ($0.info, $0.pinTriesLeft())
        }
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
        try await keyToManage().withSecurityKey(change)
        try output.result(["done": true], lines: [done])
    }

    fileprivate func givenNewPIN() async throws -> String? {
        guard let pin = try await secret(newPINSource) else { return nil }
        try PINSlips.refuse(inNew: pin, from: self[newPINSource.option], or: newPINSource.variable)
        return pin
    }

    /// Has `send` give the key a new PIN: the `given` one, or else one that the user enters twice.
    ///
    /// At a terminal it asks again after a refusal. If it ended, the PIN that is typed next would go to the shell in
    /// clear. An askpass program is asked once, since it may give the same answer for ever.
    fileprivate func untilAccepted(
        _ given: String?, by key: KeySession, send: (_ newPIN: @Sendable () async throws -> String) async throws -> Void
    ) async throws {
        let terminal = given == nil && askpass == nil ? Terminal() : nil
        @Sendable func retrying<Value>(_ step: () async throws -> Value) async throws -> Value {
            while true {
                do {
                    return try await step()
                } catch let error as KeywayError where error.code == .pinRejected {
                    guard let terminal else { throw error }
                    terminal.write("Not accepted: \(error.explanation).\n")
                }
            }
        }
        try await retrying {
            try await send { if let given { given } else { try await retrying { try await askForNewPIN(of: key) } } }
        }
    }

    private func askForNewPIN(of key: KeySession) async throws -> String {
        let (name, info) = try await (key.description.name, key.info)
        let pin = try await askForSecret("New PIN for \(name) (at least \(info.minimumPINLength) characters): ")
        try PINRules.check(new: pin, info: info)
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
