extension CheckCase {
    /// The credential's JSON, and the encoding of what is in it.
    static let envelopeCases: [[Self]] = [
        group(
            harm: "Nobody can use a passkey.", remedy: "Check the driver, and the server's log.",
            Self("baseline", ("29", "25"), .accept, "a right response") { _ in }),
        group(
            harm: "What was signed for one purpose serves another, such as a sign-in that adds a passkey.",
            remedy: "Require the members of this ceremony's response, and its exact type in the client data.",
            Self("other-ceremony", ("3", "3"), .refuse, "a whole response of the other ceremony, for this challenge") {
                $0.clientData["type"] = $0.isRegistration ? "webauthn.get" : "webauthn.create"
                $0.isRegistration.toggle()
            },
            Self("type-swapped", ("7", "10"), .refuse, "the other ceremony's type in the client data") {
                $0.clientData["type"] = $0.isRegistration ? "webauthn.get" : "webauthn.create"
            },
            Self("type-unknown", ("7", "10"), .refuse, "client data of no known type") {
                with("other text") { $0.clientData["type"] = "payment.made-up" }
                with("missing") { $0.clientData["type"] = nil }
            }),
        group(
            harm: "One credential can be checked while another is stored or credited.",
            remedy: "Require id, rawId and the attested credential id to be the same.",
            Self("id-mismatch", ("27", "6"), .shouldRefuse, "credential ids that disagree") {
                with("another id") { $0.setMember("id", .base64URL(try Crypto.random(32))) }
                with("another rawId") { $0.setMember("rawId", .base64URL(try Crypto.random(32))) }
                with("neither is the attested one") { draft in
                    try Skip.unless(draft.isRegistration, "an assertion attests no id")
                    let id = JSONValue.base64URL(try Crypto.random(32))
                    draft.editJSON = { $0 = $0.merging([("id", id), ("rawId", id)]) }
                }
            }),
        group(
            harm: "Users of newer browsers and authenticators are turned away.",
            remedy: "Pass over values and extension outputs that you do not know, and do without optional ones.",
            Self("attachment-unknown", ("§5.1", "§5.1"), .shouldAccept, "an unknown authenticatorAttachment") {
                with("a new word") { $0.setMember("authenticatorAttachment", "wearable") }
                with("null") { $0.setMember("authenticatorAttachment", .null) }
            },
            Self("transports-unknown", ("27, §5.2.1", nil), .shouldAccept, "an unusual list of transports") {
                with("a new word") { $0.setMember("transports", ["infrared", "usb"], inResponse: true) }
                with("empty") { $0.setMember("transports", [], inResponse: true) }
            },
            Self("extension-unasked", ("4, 28", "4, 23"), .policy, "the output of an extension that was not asked for")
            {
                with("in the authenticator data") {
                    let isNew = $0.isRegistration && $0.extensionOutputs["credProtect"] == nil
                    $0.extensionOutputs[isNew ? "credProtect" : "madeUp"] = 2
                }
                with("from the client") { $0.clientOutputs["madeUp"] = true }
            },
            Self("extension-unanswered", ("28", "23"), .policy, "no output for the extensions that were asked for") {
                $0.needs($0.hasExtensionInputs, else: "the options ask for no extension")
                ($0.extensionOutputs, $0.clientOutputs) = ([:], [:])
            }),
        group(
            harm: "Users whose browser writes the client data in its own way are turned away.",
            remedy:
                "Hash the bytes as they came, decode them as UTF-8, and parse them as JSON with room for more members.",
            Self("client-data-bom", ("5", "8"), .shouldAccept, "client data that starts with a byte-order mark") {
                $0.editClientData = { $0 = [0xEF, 0xBB, 0xBF] + $0 }
            },
            Self("client-data-extra-member", ("6, §5.8.1", "9"), .accept, "client data with an unknown member") {
                $0.clientData["other_keys_can_be_added_here"] = "do not compare this with a template"
            },
            Self("client-data-respelled", ("6, 12", "9, 20"), .accept, #"client data reordered, spaced, and with \/"#) {
                let members = ($0.clientData.members ?? []).reversed().map { "\"\($0.name)\": \($0.value)" }
                let text = "{ \(members.joined(separator: ", ")) }".map { $0 == "/" ? #"\/"# : String($0) }.joined()
                $0.editClientData = { $0 = Bytes(text.utf8) }
            },
            Self("cross-origin-absent", ("10", "13"), .accept, "client data with no crossOrigin member") {
                $0.clientData["crossOrigin"] = nil
            }),
        group(
            harm: "Data that no authenticator writes is trusted, and two readers of it may disagree.",
            remedy: "Parse strictly, and refuse whatever is cut short, repeated or left over.",
            Self("client-data-not-json", ("6", "9"), .refuse, "client data that is cut short") {
                $0.editClientData = { $0.removeLast(3) }
            },
            Self("cbor-truncated", ("13", nil), .refuse, "an attestation object without its last bytes") {
                $0.editAttestationBytes = { $0.removeLast(8) }
            },
            Self("cbor-duplicate-key", ("13, §2.4", nil), .shouldRefuse, "an attestation object with fmt twice") {
                $0.editAttestationBytes = { $0 = CBOR.map(of: CBOR.members(in: $0).prefix(1) + CBOR.members(in: $0)) }
            },
            Self("cbor-not-canonical", ("13, §2.4", nil), .policy, "an attestation object whose keys are out of order")
            {
                $0.editAttestationBytes = { $0 = CBOR.map(of: CBOR.members(in: $0).reversed()) }
            },
            Self("credential-data-missing", ("13, §6.1", nil), .refuse, "the AT flag clear, and no credential") {
                draft in
                let bare = AuthenticatorData.encode(
                    rpIDHash: draft.rpIDHash, flags: draft.flags, signCount: draft.signCount)
                draft.editAuthenticatorData = { $0 = bare }
            },
            Self("auth-data-short", ("13, §6.1", "7"), .refuse, "authenticator data that ends inside the counter") {
                own { $0.editAuthenticatorData = { $0 = Bytes($0.prefix(36)) } }
            },
            Self(
                "auth-data-trailing", ("13, §6.1", "7"), .shouldRefuse,
                "bytes after the authenticator data, with ED clear"
            ) {
                $0.extensionOutputs = [:]
                $0.editAuthenticatorData = { $0 += [1, 2, 3, 4] }
            }),
    ]
}

extension CBOR {
    /// The encoded members of an encoded map.
    fileprivate static func members(in map: Bytes) -> [Bytes] {
        CBOR(decoding: map)?.map?.inCanonicalOrder.map { $0.key.encoded + $0.value.encoded } ?? []
    }

    /// A small map of encoded members, in the order given.
    fileprivate static func map(of members: [Bytes]) -> Bytes { [0xA0 + UInt8(members.count)] + members.joined() }
}
