import Keyway

private let user = Option("user", "NAME", "With --rp: the account's name")
private let discoverable = Option(
    "discoverable", "With --rp: store the credential on the key, for signing in without a name")
private let excluded = Option(
    "credential", "FILE", "With --rp: an earlier registration, whose key must not register again", isRepeatable: true)
private let attestation = Option(
    "attestation", "KIND", "With --rp: whether to keep the key's attestation statement; none by default",
    choices: ["none", "direct", "enterprise"])
private let algorithm = Option(
    "algorithm", "NAME", "With --rp: an algorithm to offer, best first, such as ES256, EdDSA or a COSE number",
    isRepeatable: true)
private let quickFlags = [user, .quickChallenge, discoverable, attestation, algorithm, excluded, .quickExtensions]

extension Command {
    static let register = Command(
        name: "register", summary: "Make a credential from a server's creation options", operands: ["[FILE]"],
        options: Option.ceremonyOptions(quickFlags + [.replace]),
        details: "Prints RegistrationResponseJSON, ready to be posted back. The options may be nested anywhere "
            + "in the server's reply, which may be JSON, an HTML page or a script.",
        examples: [
            "keyway register options.json --origin https://example.com",
            "keyway register --rp example.com --user alice > alice.json",
        ]
    ) { invocation in
        let site = try invocation.quickSite(flags: quickFlags)
        let client = try await invocation.client(quickSite: site)
        var layout = try CredentialLayout(invocation)
        let reply = try await invocation.reply(.creation, site: site) {
            try await madeUpOptions(for: $0, invocation).json()
        }
        var options = try CreationOptions(reply)
        options.userVerification = invocation.raisedVerification(from: options.userVerification)
        options.extensions = invocation.permitted(options.extensions, or: options.extensions.withoutSecrets)
        try layout.prepare(with: reply)
        try await invocation.printCredential(as: layout) { try await client.register(options) }
    }
}

private func madeUpOptions(for site: String, _ invocation: Invocation) async throws -> CreationOptions {
    let name = try invocation.required(user)
    let account = Account(id: try Account.madeUpID(for: name).data, name: name, displayName: name)
    let algorithms = try invocation.all(algorithm).map { text in
        guard let algorithm = COSEAlgorithm(anyCase: text) ?? Int(text).map(COSEAlgorithm.init) else {
            throw invocation.usageError(
                "--algorithm takes a name such as ES256, ES384, EdDSA or RS256, or a COSE number")
        }
        return algorithm
    }
    var options = CreationOptions(
        relyingParty: RelyingParty(id: site, name: site), user: account, challenge: try invocation.quickChallenge(),
        algorithms: algorithms.isEmpty ? [.es256, .edDSA, .es384, .rs256] : algorithms,
        residentKey: invocation.has(discoverable) ? .required : .discouraged,
        userVerification: invocation.namedVerification ?? .preferred)
    options.excludeCredentials = try await invocation.credentials(excluded)
    options.attestation = invocation[attestation].map(AttestationConveyance.init) ?? .none
    return options
}
