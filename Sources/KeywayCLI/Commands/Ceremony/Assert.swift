import Keyway

private let allowed = Option(
    "credential", "FILE", "With --rp: a registration that may answer; without it, any discoverable credential may",
    isRepeatable: true)
private let quickFlags = [.quickChallenge, allowed, .quickExtensions]

extension Command {
    static let assert = Command(
        name: "assert", summary: "Sign a server's request options", operands: ["[FILE]"],
        options: Option.ceremonyOptions(quickFlags + [.account]), needsExistingKey: true,
        details: "Prints AuthenticationResponseJSON, ready to be posted back. Where the key holds several accounts for "
            + "the site it asks which; with no terminal it lists them for --account and exits with 2.",
        examples: [
            "curl -s https://example.com/login/options | keyway assert --origin https://example.com",
            "keyway assert page.html --origin https://example.com --form --field code",
            "keyway assert --rp example.com --credential alice.json",
        ]
    ) { invocation in
        let site = try invocation.quickSite(flags: quickFlags)
        let client = try await invocation.client(quickSite: site)
        var layout = try CredentialLayout(invocation)
        let reply = try await invocation.reply(.request, site: site) {
            try await madeUpOptions(for: $0, invocation).json()
        }
        var options = try RequestOptions(reply)
        options.userVerification = invocation.raisedVerification(from: options.userVerification)
        options.extensions = invocation.permitted(options.extensions, or: options.extensions.withoutSecrets)
        try layout.prepare(with: reply)
        try await invocation.printCredential(as: layout) {
            let assertion = try await client.assert(options)
            try assertion.requirePRF(askedBy: options.extensions)
            return assertion
        }
    }
}

private func madeUpOptions(for site: String, _ invocation: Invocation) async throws -> RequestOptions {
    RequestOptions(
        challenge: try invocation.quickChallenge(), relyingPartyID: site,
        allowCredentials: try await invocation.credentials(allowed),
        userVerification: invocation.namedVerification ?? .preferred)
}

extension AuthenticationResponse {
    /// A script that went on without the secret would encrypt under nothing.
    func requirePRF(askedBy inputs: RequestOptions.Extensions) throws {
        let wantsSecond = (inputs.prfByCredential[id] ?? inputs.prf)?.second != nil
        guard inputs.wantsPRF, extensions.prf == nil || wantsSecond && extensions.prf?.second == nil else { return }
        throw KeywayError(
            .missingCapability, "\(authenticator?.description ?? "the key") gave no prf secret for this credential",
            remedy: Remedy(
                "the key needs hmac-secret and a PIN, and the credential must have been registered with prf",
                adding: "; see keyway info and keyway pin set, or to sign in without the secret, leave out --secrets"))
    }
}
