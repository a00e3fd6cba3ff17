import FoundationEssentials

extension Explanation {
    /// Explains authenticator data. Nil if even the rp id hash, the flags and the counter are incomplete. With
    /// `origin`, it names the rp id if that is the origin's host or a parent of it.
    init?(authenticatorData bytes: Bytes, in object: AttestationObject?, origin: Origin?, model: ModelLookup) {
        var reader = ByteReader(bytes)
        guard let hash = reader.bytes(32), let flags = reader.byte().map(AuthenticatorData.Flags.init),
            let counter = reader.bigEndian(UInt32.self)
        else { return nil }
        self.init()
        let labels = origin?.host.split(separator: ".") ?? []
        let site = labels.indices.map { labels[$0...].joined(separator: ".") }
            .first { (try? Crypto.sha256(Bytes($0.utf8))) == hash }
        let unmatched = origin == nil ? "" : " (not that of the origin's host or a parent of it)"
        add("rpId", row: "rp id", site)
        add("rpIdHash", hash.hex, row: "rp id hash", hash.hex + (site == nil ? unmatched : ""))
        include(Self(flags), as: "flags")
        add("signCount", counter, row: "counter", String(counter))

        guard let data = AuthenticatorData(bytes) else {
            add("problem", row: "problem", "the \(reader.rest.count) bytes after the counter do not fit the flags")
            return
        }
        if let credential = data.credential { include(Self(credential, model: model(credential, object))) }
        let outputs = data.extensions.map(JSONValue.init(cbor:))
        add("extensions", outputs)
        add(row: "signed extensions", lines: outputs?.members?.map { "\($0): \($1)" } ?? [])
    }

    private init(_ flags: AuthenticatorData.Flags) {
        self.init()
        let meanings: [(AuthenticatorData.Flags, member: String, label: String, ifSet: String)] = [
            (.userPresent, "userPresent", "user present", "yes (touched)"),
            (.userVerified, "userVerified", "user verified", "yes (PIN or biometric)"),
            (.backupEligible, "backupEligible", "backup eligible", "yes (a passkey that can be synced)"),
            (.backedUp, "backedUp", "backed up", "yes"),
        ]
        for (flag, member, label, ifSet) in meanings {
            add(member, JSONValue(flags.contains(flag)), row: label, flags.contains(flag) ? ifSet : "no")
        }
        add("value", Int(flags.rawValue))
    }

    private init(_ credential: AuthenticatorData.AttestedCredential, model: String?) {
        self.init()
        let aaguid = UUID(aaguid: credential.aaguid).uuidString.lowercased()
        let isAnonymous = credential.aaguid.allSatisfy { $0 == 0 }
        add("model", row: "model", model)
        add("aaguid", aaguid, row: "model id (AAGUID)", aaguid + (isAnonymous ? " (not given)" : ""))
        add("credentialId", .base64URL(credential.id), row: "attested id", credential.id.base64URL)
        add(
            "algorithm", credential.algorithm?.rawValue, row: "algorithm",
            COSEAlgorithm.isSM2(key: credential.key) ? COSEAlgorithm.canoKeySM2 : credential.algorithm?.description)
        add("publicKey", row: "public key (COSE)", credential.encodedKey.base64URL)
        add("publicKeySpki", (try? CredentialKey(credential.key).publicKey().spki()).map(JSONValue.base64URL))
    }
}

extension JSONValue {
    /// The nearest JSON to `cbor`: bytes become base64url, and a map's keys become text.
    fileprivate init(cbor: CBOR) {
        switch cbor {
        case .int(let number): self.init(number)
        case .text(let text): self.init(text)
        case .bool(let truth): self.init(truth)
        case .null: self = .null
        case .bytes(let bytes), .other(let bytes): self = .base64URL(bytes)
        case .array(let elements): self.init(elements.map(JSONValue.init(cbor:)))
        case .map(let map):
            func name(_ key: CBOR) -> String { key.text ?? key.int.map { String($0) } ?? key.encoded.hex }
            let named = map.inCanonicalOrder.map { (name($0.key), JSONValue(cbor: $0.value)) }
            self.init(Dictionary(named) { first, _ in first })
        }
    }
}
