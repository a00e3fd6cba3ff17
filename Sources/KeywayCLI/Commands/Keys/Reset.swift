import Keyway

extension Command {
    static let reset = Command(
        name: "reset", summary: "Erase every credential, the PIN and the fingerprints of a key",
        options: Option.confirmingOptions, needsExistingKey: true,
        details: "A key takes a reset only in the first seconds after it is plugged in, so you may be asked to touch "
            + "it, so that it can be known again, then to plug it in again and touch it once more. Its other applets, "
            + "such as PIV and OpenPGP, are left alone.",
        examples: ["keyway reset"]
    ) { invocation in
        try await invocation.keyAccess().resetSecurityKey { key, _ in
            try await invocation.confirm(
                "This erases all credentials, the PIN and any fingerprints on \(key), for good. It will no longer sign "
                    + "in to any account that it is registered with.")
        }
        try invocation.output.result(["done": true], lines: ["The key is reset."])
    }
}
