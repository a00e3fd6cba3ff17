import Keyway

private let allowed = Option(
    "credential", "FILE", "With --rp: a registration that may answer; without it, any discoverable credential may",
    isRepeatable: true)
private let quickFlags = [.quickChallenge, .quickVerification, allowed]

extension Command {
    static let assert = Command(
        name: "assert", summary: "Sign a server's request options", operands: ["[FILE]"],
        options: [.ceremonyOrigin, .topOrigin, .account, .quickSite] + quickFlags + Option.keyOptions + [.caFile],
        details: "Prints AuthenticationResponseJSON, ready to be posted back. Where the key holds several accounts for "
            + "the site it asks which; with no terminal it lists them for --account and exits with 2.",
        examples: [
            "curl -s https://example.com/login/options | keyway assert --origin https://example.com",
            "keyway assert --rp example.com --credential alice.json",
        ]
    ) { invocation in
        let site = try invocation.quickSite(flags: quickFlags)
        let origin = try invocation.ceremonyOrigin(quickSite: site)
        let topOrigin = try invocation.topOrigin()
        try invocation.output.requireOpen()
        let options =
            if let site {
                RequestOptions(
                    challenge: try invocation.quickChallenge(), relyingPartyID: site,
                    allowCredentials: try await invocation.credentials(allowed),
                    userVerification: invocation.quickVerification)
            } else {
                try RequestOptions(await Input.json(invocation.operands.first))
            }
        let assertion = try await WebAuthnClient(origin: origin, topOrigin: topOrigin, keys: invocation.keyAccess())
            .assert(options)
        try invocation.print(credential: assertion.json(), madeBy: assertion.authenticator)
    }
}
