extension CheckCase {
    /// The credential: its key, its attestation, and the account that it belongs to.
    static let credentialCases: [[Self]] = [
        group(
            harm: "Users whose authenticator takes your offer cannot use it.",
            remedy: "Offer only the algorithms that the server can verify.",
            Self("algorithm-each", ("20", "21"), .accept, "a key of each offered algorithm") {
                KeyKind.allCases.map { kind in registered("\(kind.algorithm)") { try $0.useKey(kind) } }
            }),
        group(
            harm: "A key that is weak, or that cannot be verified later, is stored for an account.",
            remedy: "Require an offered alg, and load the key as that algorithm's before you store it.",
            Self("algorithm-not-offered", ("20", nil), .refuse, "a sound key of an algorithm that is not offered") {
                with { try $0.useKeyNotOffered(skipping: 0) }
                with { try $0.useKeyNotOffered(skipping: 1) }
            },
            Self("key-wrong-curve", ("20, §5.8.5", nil), .shouldRefuse, "a key that says ES256, and is on P-384") {
                $0.needs($0.offered.contains(.es256), else: "ES256 is not offered")
                $0.credential.key = try .generate(.p384)
                $0.editPublicKey = { $0[3] = .int(COSEAlgorithm.es256.rawValue) }
            },
            Self("key-off-curve", ("§5.8.5", nil), .shouldRefuse, "an ES256 key whose point is not on P-256") {
                try $0.useKey(.p256)
                $0.editPublicKey = { $0[-3] = $0[-2] }
            }),
        group(
            harm: "Software can pass for any make of key.",
            remedy: "Verify the statement by the rules of its exact format, and refuse a format that you do not know.",
            Self("format-unknown", ("21", nil), .refuse, "an unknown attestation format") {
                with("a new word") { $0.editAttestation = { $0["fmt"] = "made-up" } }
                with("NONE") { $0.editAttestation = { $0["fmt"] = "NONE" } }
            },
            Self("none-with-statement", ("22, §8.7", nil), .shouldRefuse, "the format none, with a statement") {
                with("that of packed") { draft in
                    draft.attestation = .packedSelf
                    draft.editAttestation = { $0["fmt"] = "none" }
                }
                with("an unknown member") { draft in
                    draft.attestation = .none
                    draft.editAttestation = { $0["attStmt"] = ["madeUp": 1] }
                }
            },
            Self("attestation-bad-signature", ("22, §8.2", nil), .refuse, "a packed attestation signed over other data")
            {
                with("self") { $0.forge(.packedSelf) { $0.signedAs = { $0.signCount &+= 1 } } }
                with("with a certificate") { $0.forge(.packed) { $0.signedAs = { $0.signCount &+= 1 } } }
            },
            Self(
                "attestation-wrong-algorithm", ("22, §8.2", nil), .refuse,
                "a self attestation whose alg is not the key's"
            ) {
                let other: COSEAlgorithm = $0.credential.key.kind == .rsa ? .es256 : .rs256
                $0.forge(.packedSelf) { $0.editAttestation = { $0["attStmt"]?["alg"] = .int(other.rawValue) } }
            },
            Self("attestation-wrong-aaguid", ("22, §8.2", nil), .refuse, "a certificate that names another AAGUID") {
                $0.forge(.packed) { $0.aaguid.reverse() }
            }),
        group(
            harm: "Users whose browser does as you asked cannot register.", remedy: "Accept none, with any AAGUID.",
            Self("attestation-none", ("24", nil), .accept, "the attestation none with an AAGUID of zeros, as asked") {
                $0.needs(!$0.wantsAttestation, else: "the options ask for attestation")
                $0.aaguid = Bytes(zeros: 16)
            }),
        group(
            harm: "Accepting these leaves the make of a key unproven; refusing them turns away most passkeys.",
            remedy: "Decide which kinds of attestation you need, and check certificates against roots that you trust.",
            Self("attestation-withheld", ("24", nil), .policy, "the attestation none, where one is asked for") {
                let asked = $0.creation?.attestation
                $0.needs(asked == .direct || asked == .enterprise, else: "the options ask for no direct attestation")
                $0.attestation = .none
            },
            Self("attestation-self", ("24", nil), .policy, "a sound packed attestation with no certificate") {
                $0.attestation = .packedSelf
            },
            Self("attestation-untrusted", ("23, 24", nil), .policy, "a sound attestation under Keyway's test root") {
                with("packed") { $0.attestation = .packed }
                with("fido-u2f") {
                    try $0.useKey(.p256)
                    ($0.attestation, $0.aaguid) = (.u2f, Bytes(zeros: 16))
                }
            }),
        group(
            harm: "An id that is cut short locks its user out, and one with no limit fills your storage.",
            remedy: "Store ids of up to 1,023 bytes whole, and refuse longer ones.",
            Self("id-longest", ("25, 27", "6"), .accept, "a credential id of an allowed length") {
                [1023, 16, 255].map { count in
                    registered("\(count) bytes") { $0.credential.id = try Crypto.random(count) }
                }
            },
            Self("id-too-long", ("25", nil), .shouldRefuse, "a credential id of 1,024 bytes") {
                $0.credential.id = try Crypto.random(Limit.credentialIDBytes + 1)
            }),
        group(
            harm:
                "Anyone who learns a credential's id can lock its owner out, or have them sign in to the wrong account.",
            remedy: "Make credential ids unique among all accounts, and refuse a registration that repeats one.",
            Self("id-taken", ("26", nil), .refuse, "the credential id of another account") {
                script("with a new key") { try await $0.takeID(of: $0.enroll(), withKey: false) }
                script("with the same key") { try await $0.takeID(of: $0.enroll(), withKey: true) }
            },
            Self("owner-survives", (nil, "6"), .accept, "a credential whose id other accounts have tried to register") {
                script { try await $0.signInAfterTaking() }
            }),
        group(
            harm: "A user who adds a spare key cannot use one of the two.",
            remedy: "Keep a list of credentials for each account, and find the one that answers by its id.",
            Self("second-credential", ("29", "5, 6"), .accept, "each of an account's two credentials") {
                script { try await $0.useSecondCredential() }
            }),
        group(
            harm: "A credential that you did not admit signs in.",
            remedy: "Store a credential only once it has passed, and take only a stored id that the allow list named.",
            Self("refused-not-stored", (nil, "6"), .refuse, "a credential whose registration was refused") {
                script { try await $0.useRefusedCredential() }
            },
            Self("credential-not-listed", (nil, "5"), .shouldRefuse, "a credential added after the allow list was sent")
            {
                script { try await $0.useUnlistedCredential() }
            },
            Self("credential-unknown", (nil, "5, 6"), .refuse, "a credential that was never registered") {
                with("with a new key") { try $0.useUnknownCredential() }
                with("with the account's key") { $0.credential.id = try Crypto.random(32) }
                nameless("naming nobody") { try $0.useUnknownCredential() }
            }),
        group(
            harm: "If the unchecked name or handle is ever trusted, anyone with an account can pass for another.",
            remedy: "Require that the credential belongs to the account that was named, and to the user handle.",
            Self(
                "credential-of-other-account", (nil, "5, 6"), .refuse, "Bob's credential, in a sign-in that names Alice"
            ) {
                script("with no user handle") { try await $0.impersonate(naming: .alice, handle: .nobody) }
                script("with Bob's handle") { try await $0.impersonate(naming: .alice, handle: .bob) }
                script("with Alice's handle") { try await $0.impersonate(naming: .alice, handle: .alice) }
            },
            Self("user-handle-of-other-account", (nil, "6"), .refuse, "Bob's credential, with Alice's user handle") {
                script("naming Bob") { try await $0.impersonate(naming: .bob, handle: .alice) }
                script("naming nobody") { try await $0.impersonate(naming: .nobody, handle: .alice) }
            }),
        group(
            harm: "A credential that is not discoverable signs in with no name given.",
            remedy: "Require the user handle in a sign-in that names nobody.",
            Self("user-handle-missing", (nil, "6"), .shouldRefuse, "no user handle, in a sign-in that names nobody") {
                nameless { $0.credential.userHandle = nil }
            }),
        group(
            harm: "Users of security keys, which give no handle unless they store the credential, cannot sign in.",
            remedy: "Where the account was named, check the user handle only if there is one.",
            Self("user-handle-optional", (nil, "6"), .accept, "no user handle, in a sign-in that names the account") {
                withoutHandle("null", .null)
                withoutHandle("left out", nil)
            },
            Self("user-handle-empty", (nil, "6"), .policy, "an empty user handle, as Safari has sent") {
                withoutHandle("", "")
            }),
    ]

    private static func nameless(_ label: String = "", _ change: @escaping Change) -> Variant {
        script(label) { try await $0.signIn($0.regular, naming: "", $1) }.then(change)
    }

    private static func withoutHandle(_ label: String, _ value: JSONValue?) -> Variant {
        script(label) { try await $0.signInUndiscoverably($1) }.then {
            $0.setMember("userHandle", value, inResponse: true)
        }
    }
}
