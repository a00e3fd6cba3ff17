import Keyway

private let format = Option("format", "FORMAT", "The form of the key; pem by default", choices: ["pem", "ssh"])

extension Command {
    static let showCredential = Command(
        name: "show", summary: "Print a credential's public key", operands: ["ID"],
        options: [format, .onlySite] + Option.managementOptions, needsExistingKey: true,
        details: credentialIDHelp + " The SSH form is a line for authorized_keys, with the rp id as its application.",
        examples: ["keyway credentials show 3q2-7wXk", "keyway credentials show 3q2-7wXk --format ssh"]
    ) { invocation in
        let site = try invocation.wantedSite()
        let all = try await invocation.keyToManage().withSecurityKey { try await $0.credentials() }
        let credential = try all.named(invocation.operands.first ?? "", at: site)
        guard let key = credential.publicKey.flatMap({ CBOR(decoding: $0.octets) }).flatMap(PublicKey.init(cose:))
        else {
            throw KeywayError(
                .missingCapability, "the key lists this credential without a public key that Keyway knows")
        }
        let form = invocation[format] ?? "pem"
        let lines = try form == "ssh" ? [credential.sshLine(key, site: site)] : key.pemLines()
        var json = credential.json
        json[form] = JSONValue(lines.joined(separator: "\n"))
        try invocation.output.result(json, lines: lines)
    }
}

extension PublicKey {
    fileprivate func pemLines() throws -> [String] {
        try ["-----BEGIN PUBLIC KEY-----"] + spki().chunks(of: 48).map(\.base64) + ["-----END PUBLIC KEY-----"]
    }
}

extension StoredCredential {
    /// The key in the form of OpenSSH's PROTOCOL.u2f: its type, an ECDSA key's curve, the point and the application.
    fileprivate func sshLine(_ key: PublicKey, site: String?) throws -> String {
        guard key.kind == .p256 || key.kind == .ed25519 else {
            throw KeywayError(
                .invalidInput, "SSH takes only ES256 and Ed25519 credentials, and this one is \(key.kind.algorithm)",
                remedy: "use --format pem")
        }
        guard let application = [relyingPartyID, site ?? ""].first(where: belongs(to:)) else {
            throw KeywayError(
                .invalidInput,
                "the key keeps only part of the rp id, \(relyingPartyID.quoted), and SSH needs all of it",
                remedy: "give it with --rp")
        }
        let names =
            key.kind == .p256 ? ["sk-ecdsa-sha2-nistp256@openssh.com", "nistp256"] : ["sk-ssh-ed25519@openssh.com"]
        let fields: [Bytes] = try names.map { Bytes($0.utf8) } + [key.point(), Bytes(application.utf8)]
        let encoded: Bytes = fields.flatMap { Bytes(bigEndian: UInt32($0.count)) + $0 }
        return "\(names[0]) \(encoded.base64) \(account.label)"
    }
}
