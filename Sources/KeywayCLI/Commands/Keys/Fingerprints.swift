import Keyway

extension Command {
    static let fingerprints = Command(
        name: "fingerprints", summary: "Manage the fingers that are enrolled on a key",
        details: "These need the key's PIN.",
        subcommands: [listFingerprints, addFingerprint, renameFingerprint, deleteFingerprint])

    private static let listFingerprints = Command(
        name: "list", summary: "List them: id and name", options: Option.managementOptions, needsExistingKey: true,
        examples: ["keyway fingerprints list"]
    ) { invocation in
        let fingers = try await invocation.keyToManage().withSecurityKey { try await $0.fingerprints() }
        try invocation.output.result(JSONValue(fingers.map(\.json)), rows: fingers.map { [$0.id.hex, $0.name] })
    }

    private static let addFingerprint = Command(
        name: "add", summary: "Enrol a finger", operands: ["[NAME]"], options: Option.managementOptions,
        examples: ["keyway fingerprints add \"right thumb\""]
    ) { invocation in
        let name = invocation.operands.first ?? ""
        let finger = try await invocation.keyToManage().withSecurityKey { try await $0.addFingerprint(named: name) }
        try invocation.output.result(finger.json, lines: ["The finger is enrolled, with the id \(finger.id.hex)."])
    }

    private static let renameFingerprint = Command(
        name: "rename", summary: "Name a finger", operands: ["ID", "NAME"], options: Option.managementOptions,
        examples: ["keyway fingerprints rename 8f3a \"left index\""]
    ) { invocation in
        try await invocation.manageKey(done: "The fingerprint is renamed.") { key in
            try await key.rename(key.fingerprints().identified(by: invocation), to: invocation.operands.last ?? "")
        }
    }

    private static let deleteFingerprint = Command(
        name: "delete", summary: "Remove a finger", operands: ["ID"], options: Option.confirmingOptions,
        examples: ["keyway fingerprints delete 8f3a"]
    ) { invocation in
        try await invocation.manageKey(done: "The fingerprint is deleted.") { key in
            let fingers = try await key.fingerprints()
            let finger = try fingers.identified(by: invocation)
            let label = finger.name.isEmpty ? finger.id.hex : finger.name.quoted
            let last = fingers.count == 1 ? " It is the last, so only the PIN will verify you." : ""
            try await key.confirming {
                try await invocation.confirm(
                    "This deletes the fingerprint \(label) from \(await key.description).\(last)")
            }
            try await key.delete(finger)
        }
    }
}

extension [Fingerprint] {
    fileprivate func identified(by invocation: Invocation) throws -> Fingerprint {
        let text = invocation.operands.first ?? ""
        guard let match = first(where: { $0.id.hex == text.lowercased() }) else {
            throw KeywayError(
                .noCredential, "the key has no fingerprint with the id \(text.quoted)",
                remedy: "see keyway fingerprints list")
        }
        return match
    }
}

extension Fingerprint {
    fileprivate var json: JSONValue { .object(["id": id.hex, "name": name]) }
}
