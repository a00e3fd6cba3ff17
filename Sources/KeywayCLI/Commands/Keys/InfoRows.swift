import FoundationEssentials
import Keyway

extension KeyInfo {
    /// What each CTAP extension or option lets a site or the owner do.
    private static let abilities: KeyValuePairs = [
        "hmac-secret": "derive secrets for encryption (prf)",
        "hmac-secret-mc": "derive them already at registration",
        "largeBlobs": "store data beside a credential (largeBlob)",
        "credBlob": "store a few bytes with a credential",
        "credProtect": "hide a credential until the user is verified",
        "minPinLength": "tell chosen sites its minimum PIN length",
        "thirdPartyPayment": "mark a credential for payments on other sites",
        "credMgmt": "list and delete its passkeys", "credentialMgmtPreview": "list and delete its passkeys",
        "perCredMgmtRO": "let a trusted program list its passkeys without the PIN",
        "authnrCfg": "have its settings changed", "setMinPINLength": "have its minimum PIN length raised",
        "ep": "give an attestation that identifies this very key",
    ]

    /// The key's abilities in words, for people who do not know CTAP. A row with a nil is left out.
    var rows: [[String?]] {
        let levels = certifications.map { "\($0.key) level \($0.value)" }.sorted()
        let identity: [[String?]] = [
            ["model id", aaguid.uuidString.lowercased() + " (AAGUID)"], ["firmware", firmwareVersion.map(String.init)],
            ["protocols", versions.map(Self.protocolName).listed],
            ["connects by", transports.map(\.rawValue).listed], ["algorithms", algorithmNames.listed],
            ["attestation", reply.attestationFormats.listed],
            ["certified", levels.listed],
        ]
        let state: [[String?]] = [
            ["PIN", pinState], ["PIN rules", supportsPIN ? pinRules : nil],
            hasFingerprintReader
                ? ["fingerprint", options["uv"].map { $0 ? "enrolled" : "none enrolled" }]
                : ["verifies you", options["uv"].map { $0 ? "on the key itself" : "on the key itself, once set up" }],
            ["always verifies", options["alwaysUv"].map { $0 ? "yes, even if the site does not ask" : "no" }],
            ["passkeys", passkeyState], ["reset", resetRules],
        ]
        var abilities: [String] = []
        for (name, words) in Self.abilities where (extensions.contains(name) || has(name)) && !abilities.contains(words)
        {
            abilities.append(words)
        }
        var rows = identity + state
        for (index, words) in abilities.enumerated() { rows.append([index == 0 ? "it can" : "", words]) }
        rows.append(["extensions", extensions.listed])
        return rows
    }

    var pinState: String {
        guard supportsPIN else { return "not supported" }
        return hasPIN ? requiresPINChange ? "set, and must be changed" : "set" : "not set"
    }

    private var pinRules: String {
        let length = reply.maxPINLength.map { "\(minimumPINLength) to \($0)" } ?? "at least \(minimumPINLength)"
        guard reply.pinComplexityPolicy == true else { return "\(length) characters" }
        let page = pinComplexityPolicyURL.map { " (\($0))" } ?? ""
        return "\(length) characters, and not easy to guess\(page)"
    }

    private var passkeyState: String {
        guard has("rk") else { return "cannot be stored, so sites must ask for the user name first" }
        return "can be stored (discoverable credentials)"
            + (remainingDiscoverableCredentials.map { ", with room for \($0) more" } ?? "")
    }

    private var resetRules: String? {
        let touch = reply.longTouchForReset == true ? "needs a long touch" : nil
        return [touch, reply.transportsForReset.listed.map { "only over " + $0 }].compactMap(\.self).listed
    }

    /// `CTAP 2.1 (FIDO_2_1)`, for instance.
    private static func protocolName(_ version: String) -> String {
        if version == "U2F_V2" { return "U2F (U2F_V2)" }
        guard version.hasPrefix("FIDO_2_") else { return version }
        return "CTAP 2.\(version.dropFirst(7).replacing("_PRE", with: " preview")) (\(version))"
    }
}
