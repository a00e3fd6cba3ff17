extension CheckCase {
    private static let synced: Change = { $0.flags.formUnion([.backupEligible, .backedUp]) }
    private static let otherEligibility: Change = {
        $0.flags = $0.flags.subtracting(.backedUp).symmetricDifference(.backupEligible)
    }

    /// The authenticator data, and the signature over it.
    static let authenticatorCases: [[Self]] = [
        group(
            harm: "What a key signed for another site counts on yours.",
            remedy: "Compare rpIdHash with the SHA-256 of your own rp id, or of an AppID that you asked for.",
            Self("rp-id-foreign", ("14", "15"), .refuse, "the rp id hash of an unrelated domain") {
                try $0.setRPID("unrelated.test")
            },
            Self("rp-id-neighbour", ("14", "15"), .refuse, "the rp id hash of a neighbouring domain") {
                with("a subdomain") {
                    try $0.setRPID($0.origin.host == $0.rpID ? "made-up." + $0.rpID : $0.origin.host)
                }
                with("the parent") { try $0.setRPID(Draft.parent(of: $0.rpID)) }
            },
            Self("appid-unrequested", (nil, "15, §10.1.1"), .refuse, "the hash of a foreign AppID, with appid: true") {
                try $0.setRPID("https://unrelated.test/app-id.json")
                $0.clientOutputs["appid"] = true
            }),
        group(
            harm: "Malware can use an attached key with no touch.", remedy: "Require the UP flag, whatever UV says.",
            Self("presence-missing", ("15", "16"), .refuse, "the UP flag clear") {
                with("UV set") { $0.flags.remove(.userPresent) }
                with("UV clear") { $0.flags.subtract([.userPresent, .userVerified]) }
            }),
        group(
            harm: "Whoever finds a key can use it without its PIN.",
            remedy: "Require the UV flag where the options do.",
            Self("verification-missing", ("16", "17"), .refuse, "the UV flag clear, where verification is required") {
                $0.needs($0.verification == .required, else: "the options do not require verification")
                $0.flags.remove(.userVerified)
            }),
        group(
            harm: "Users who did as the options asked are turned away.",
            remedy: "Look at the UV flag only where the options say required.",
            Self(
                "verification-optional", ("16, §5.8.6", "17"), .shouldAccept, "the UV flag clear, where it is optional"
            ) {
                $0.needs($0.verification != .required, else: "the options require verification")
                $0.flags.remove(.userVerified)
            },
            Self("verification-unasked", ("16", "17"), .accept, "the UV flag set, where verification is discouraged") {
                $0.needs($0.verification == .discouraged, else: "the options do not discourage verification")
            }),
        group(
            harm: "Flags that no authenticator sets are trusted, so what you record of backups can be false.",
            remedy: "Refuse a response that has BS without BE.",
            Self("backed-up-not-eligible", ("17", "18"), .refuse, "the BS flag set, and BE clear") {
                own { $0.flags = $0.flags.subtracting(.backupEligible).union(.backedUp) }
            }),
        group(
            harm: "Refusing these turns away users of synced passkeys; accepting them admits keys that can be copied.",
            remedy: "Store BE and BS with the credential, and apply one policy to registration and sign-in.",
            Self("synced-passkey", ("18, 19", nil), .policy, "the flags BE and BS set", change: synced),
            Self("synced-passkey-signs-in", (nil, "19, 24"), .accept, "BE and BS set, as they were at registration") {
                registered("", synced).then(synced)
            },
            Self("backup-state-changed", (nil, "19"), .policy, "a BS flag that differs from last time") {
                registered("now clear", synced).then {
                    $0.flags = $0.flags.union(.backupEligible).subtracting(.backedUp)
                }
                registered("now set") { $0.flags.insert(.backupEligible) }.then(synced)
            },
            Self("backup-eligibility-changed", (nil, "19"), .policy, "a BE flag that differs from the registration's") {
                own("now set", otherEligibility)
                registered("now clear", synced).then(otherEligibility)
            }),
        group(
            harm: "Anyone who knows a credential's id, or has seen a response, may sign in as its owner.",
            remedy: "Verify the signature with the stored key, over the bytes that came, and act on the result.",
            Self("signature-wrong", (nil, "21"), .refuse, "a signature by another key") { try $0.useAnotherKey() },
            Self("signature-empty", (nil, "21"), .refuse, "an empty signature") {
                with("no bytes") { $0.editSignature = { $0 = [] } }
                with("r and s both 0") { $0.editSignature = { $0 = [0x30, 6, 2, 1, 0, 2, 1, 0] } }
            },
            Self("signature-stale", (nil, "20, 21"), .refuse, "a response that was changed after signing") {
                with("the counter") { $0.signedAs = { $0.signCount &-= 1 } }
                with("an extra member of the client data") {
                    $0.clientData["extra"] = "added after signing"
                    $0.signedAs = { $0.clientData["extra"] = nil }
                }
            }),
        group(
            harm: "Some right signatures fail at random, or one that no authenticator makes is trusted.",
            remedy: "Hand an ECDSA signature, unchanged, to a library that reads DER.",
            Self("signature-raw", (nil, "21, §6.5.5"), .shouldRefuse, "an ECDSA signature as plain r and s") { draft in
                try draft.requireECDSA()
                let kind = draft.credential.key.kind
                draft.editSignature = { $0 = ECDSASignature.fixedWidth(der: $0, kind: kind) ?? [] }
            },
            Self("signature-odd-form", (nil, "21, §6.5.5"), .accept, "a valid ECDSA signature of a less common form") {
                form("s in the upper half", .highS)
                form("a short r", .shortR)
                form("a short s", .shortS)
            }),
        group(
            harm: "Users with a sound authenticator are locked out.",
            remedy:
                "Keep the counter as 32 bits unsigned, store it only after success, and pass over it while it stays 0.",
            Self("counter-always-zero", (nil, "22"), .accept, "a counter of 0 at registration and in two sign-ins") {
                script { try await $0.signInTwice(registered: $1, $1, $1) }.then { $0.signCount = 0 }
            },
            Self("counter-large", (nil, "22, 24"), .accept, "a counter that jumps above 2^31, and then rises by one") {
                script { try await $0.signInTwice(registered: { _ in }, $1) { $0.signCount = 0x8000_0002 } }.then {
                    $0.signCount = 0x8000_0001
                }
            },
            Self(
                "counter-after-refusal", (nil, "24"), .accept, "a right response after a forged one with a high counter"
            ) {
                script { try await $0.signInAfterForgery() }
            }),
        group(
            harm: "A cloned key goes unnoticed.",
            remedy: "Refuse a counter that has not risen, unless it always was 0.",
            Self("counter-not-raised", (nil, "22, 24"), .policy, "a counter that has not risen") {
                own("equal") { $0.signCount -= min($0.signCount, 1) }
                own("lower") { $0.signCount -= min($0.signCount, 2) }
                own("fallen to 0") { $0.signCount = 0 }
            }),
    ]

    private static func form(_ label: String, _ form: SignatureForm) -> Variant {
        with(label) {
            try $0.requireECDSA()
            $0.signatureForm = form
        }
    }
}
