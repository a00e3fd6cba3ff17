/// The changes that several cases share.
extension Draft {
    var rpID: String { credential.rpID ?? "" }
    var offered: [COSEAlgorithm] { creation?.effectiveAlgorithms ?? [] }

    mutating func needs(_ condition: Bool, else reason: String) { if !condition { unmetCondition = reason } }

    mutating func setChallenge(_ bytes: some Sequence<UInt8>) { clientData["challenge"] = .base64URL(bytes) }

    mutating func setOrigin(scheme: String? = nil, host: String? = nil, port: UInt16? = nil) {
        let port = (port ?? origin.port).map { ":\($0)" } ?? ""
        clientData["origin"] = "\(scheme ?? origin.scheme)://\(host ?? origin.host)\(port)"
    }

    mutating func setRPID(_ id: String) throws { rpIDHash = try Crypto.sha256(Bytes(id.utf8)) }

    /// Sets a member of the credential's JSON, or with `inResponse` one of its `response`.
    mutating func setMember(_ name: String, _ value: JSONValue?, inResponse: Bool = false) {
        editJSON = { json in if inResponse { json["response"]?[name] = value } else { json[name] = value } }
    }

    mutating func useKey(_ kind: KeyKind) throws {
        try Skip.unless(kind.isAvailable && offered.contains(kind.algorithm), "\(kind.algorithm) is not offered")
        credential.key = try .generate(kind)
    }

    mutating func useAnotherKey() throws { credential.key = try .generate(credential.key.kind) }

    mutating func useUnknownCredential() throws {
        credential.id = try Crypto.random(32)
        try useAnotherKey()
    }

    func requireECDSA() throws { try Skip.unless(credential.key.kind.isECDSA, "the credential's key is not ECDSA") }

    static func parent(of domain: String) throws -> String {
        let parent = domain.drop { $0 != "." }.dropFirst()
        try Skip.unless(!parent.isEmpty, "\(domain) has no parent domain")
        return String(parent)
    }

    var wantsAttestation: Bool { [.direct, .indirect, .enterprise].contains(creation?.attestation) }

    /// Makes an attestation with a `flaw`, which matters little to a server that asked for none.
    mutating func forge(_ kind: Attestation, flaw: (inout Draft) -> Void) {
        (attestation, isMinor) = (kind, !wantsAttestation)
        flaw(&self)
    }

    /// The commonest algorithms come first, since a server that fails to check is likeliest to have them.
    mutating func useKeyNotOffered(skipping count: Int) throws {
        let kinds: [KeyKind] = [.p256, .ed25519, .rsa, .p384, .p521, .rsaPSS, .ed448, .secp256k1]
        guard let kind = kinds.filter({ !offered.contains($0.algorithm) }).dropFirst(count).first else {
            throw Skip(reason: "the options offer every common algorithm")
        }
        credential.key = try .generate(kind)
    }
}
