import Keyway

extension Command {
    static let reset = Command(
        name: "reset", summary: "Erase every credential, the PIN and the fingerprints of a key",
        options: Option.confirmingOptions, needsExistingKey: true,
        details: "A key takes a reset only in the first seconds after it is plugged in, so you may be asked to touch "
            + "it, so that it can be known again, then to plug it in again and touch it once more. Its other applets, "
            + "such as PIV and OpenPGP, are left alone.\nGiven the PIN, it first says how many passkeys it will erase, "
            + "and for which sites. It never needs the PIN.",
        examples: ["keyway reset"]
    ) { invocation in
        let keys = try await invocation.keyToManage()
        try await keys.reset { key in
            let (name, info) = try await (key.description, key.info)
            let loss =
                "This erases all credentials, the PIN and any fingerprints on \(name), for good. It will no longer "
                + "sign in to any account that it is registered with, or open any file of `keyway secret`."
            guard info.hasPIN, info.managesCredentials else { return try await invocation.confirm(loss) }
            guard keys.interaction.hasStoredPIN else {
                return try await invocation.confirm(loss) {
                    let (summary, sites) = try await key.passkeysAtStake()
                    Terminal()?.write(loss: summary, items: sites)
                }
            }
            let (summary, sites) = try await key.passkeysAtStake()
            try await invocation.confirm("\(loss) \(summary)", items: sites)
        }
        try invocation.output.result(["done": true], lines: ["The key is reset."])
    }
}

extension KeySession {
    /// How many passkeys the key holds, and a line for each site. A key that will not say can still be reset.
    fileprivate func passkeysAtStake() async throws -> (summary: String, sites: [String]) {
        do {
            let all = try await credentialsBeforeReset()
            guard !all.isEmpty else { return ("It holds no passkeys, but may serve as a second factor.", []) }
            let sites = Dictionary(grouping: all.sortedBySite, by: \.relyingPartyID).sorted { $0.key < $1.key }
            return (
                "Besides any second factors, which cannot be listed, it holds \(all.count.counting("passkey")):",
                sites.map { "\($0) (\($1.map(\.account.label).joined(separator: ", ")))" }
            )
        } catch let error as KeywayError where ![.cancelled, .keyRemoved].contains(error.code) {
            return ("Its passkeys cannot be listed: \(error.message).", [])
        }
    }
}
