import Keyway

private let informedSite = Option(
    "rp", "ID", "A site that may learn the minimum PIN length through the minPinLength extension", isRepeatable: true)

extension Command {
    static let config = Command(
        name: "config", summary: "Change a key's settings", details: "`keyway info` shows them as they are.",
        subcommands: [alwaysUV, minimumPINLength, forcePINChange, enterpriseAttestation])

    private static let alwaysUV = Command(
        name: "always-uv", summary: "Have the key verify the user for every request", operands: ["on|off"],
        options: Option.managementOptions, examples: ["keyway config always-uv on"]
    ) { invocation in
        guard let state = invocation.operands.first, state == "on" || state == "off" else {
            throw invocation.usageError("always-uv takes on or off")
        }
        try await invocation.manageKey(done: "Always-UV is \(state).") { try await $0.setAlwaysVerify(state == "on") }
    }

    private static let minimumPINLength = Command(
        name: "min-pin-length", summary: "Raise the minimum PIN length", operands: ["LENGTH"],
        options: [informedSite] + Option.confirmingOptions,
        examples: ["keyway config min-pin-length 8 --rp example.com"]
    ) { invocation in
        guard let length = invocation.operands.first.flatMap({ Int($0) }) else {
            throw invocation.usageError("LENGTH is not a number")
        }
        try await invocation.manageKey(done: "The minimum PIN length is \(length).") { key in
            try await key.checkMinimumPINLength(length)
            try await key.confirming {
                try await invocation.confirm(
                    "This raises the minimum PIN length of \(await key.description) to \(length). Only a reset, "
                        + "which erases all credentials, lowers it again, and a shorter PIN must be changed before its "
                        + "next use.")
            }
            try await key.setPINPolicy(minimumLength: length, informing: invocation.informedSites)
        }
    }

    private static let enterpriseAttestation = Command(
        name: "enterprise-attestation", summary: "Let the key give an attestation that identifies it",
        options: Option.managementOptions,
        details: "It goes only to a registration that asks for it, at a site that the key's maker has listed on the "
            + "key. Only a reset switches it off.",
        examples: ["keyway config enterprise-attestation"]
    ) { invocation in
        try await invocation.manageKey(done: "Enterprise attestation is on.") {
            try await $0.enableEnterpriseAttestation()
        }
    }

    private static let forcePINChange = Command(
        name: "force-pin-change", summary: "Make the key refuse its PIN until it is changed",
        options: [informedSite] + Option.managementOptions, examples: ["keyway config force-pin-change"]
    ) { invocation in
        try await invocation.manageKey(done: "The PIN must now be changed.") {
            try await $0.setPINPolicy(informing: invocation.informedSites, forcesChange: true)
        }
    }
}

extension Invocation {
    fileprivate var informedSites: [String]? { has(informedSite) ? all(informedSite) : nil }
}
