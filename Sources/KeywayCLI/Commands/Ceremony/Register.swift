import Keyway

private let user = Option("user", "NAME", "With --rp: the account's name")
private let discoverable = Option(
    "discoverable", "With --rp: store the credential on the key, for signing in without a name")
private let excluded = Option(
    "credential", "FILE", "With --rp: an earlier registration, whose key must not register again", isRepeatable: true)
private let attestation = Option(
    "attestation", "KIND", "With --rp: whether to keep the key's attestation statement; none by default",
    choices: ["none", "direct", "enterprise"])
private let quickFlags = [user, .quickChallenge, discoverable, attestation, excluded]

extension Command {
    static let register = Command(
        name: "register", summary: "Make a credential from a server's creation options", operands: ["[FILE]"],
        options: Option.ceremonyOptions(quickFlags + [.replace]),
        details: "Prints RegistrationResponseJSON, ready to be posted back. The options may be nested anywhere "
            + "in the server's reply.",
        examples: [
            "keyway register options.json --origin https://example.com",
            "keyway register --rp example.com --user alice > alice.json",
        ]
    ) { invocation in
        let site = try invocation.quickSite(flags: quickFlags)
        let client = try await invocation.client(quickSite: site)
        var options: CreationOptions
        if let site {
            options = try await madeUpOptions(for: site, invocation)
        } else {
            options = try await CreationOptions(
                invocation.optionsDocument(at: invocation.operands.first, expecting: .creation))
            options.userVerification = invocation.raisedVerification(from: options.userVerification)
        }
        options.extensions = invocation.permitted(options.extensions, or: options.extensions.withoutSecrets)
        try await invocation.printCredential { try await client.register(options) }
    }
}

private func madeUpOptions(for site: String, _ invocation: Invocation) async throws -> CreationOptions {
    let name = try invocation.required(user)
    let account = Account(id: try Account.madeUpID(for: name).data, name: name, displayName: name)
    var options = CreationOptions(
        relyingParty: RelyingParty(id: site, name: site), user: account, challenge: try invocation.quickChallenge(),
        algorithms: [.es256, .edDSA, .es384, .rs256],
        residentKey: invocation.has(discoverable) ? .required : .discouraged,
        userVerification: invocation.namedVerification ?? .preferred)
    options.excludeCredentials = try await invocation.credentials(excluded)
    options.attestation = invocation[attestation].map(AttestationConveyance.init) ?? .none
    return options
}
