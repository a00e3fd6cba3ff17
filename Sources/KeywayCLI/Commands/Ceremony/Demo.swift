import FoundationEssentials
import KeywayVirtual

extension Command {
    static let demo = Command(
        name: "demo", summary: "Register, sign in and verify, step by step", options: Option.keyOptions,
        details: "Uses the attached key, or a throw-away virtual one if there is none. Nothing is stored on the key, "
            + "and nothing leaves this machine.",
        examples: ["keyway demo"]
    ) { invocation in
        // The result names the key, so the fallback is not announced before each ceremony as well.
        var keys = try await invocation.keyAccess(announcingFallback: false)
        let mayUseThrowAway = keys.fallback == nil && invocation.all(.device).allSatisfy { $0 == "auto" }
        if mayUseThrowAway { keys.fallback = .virtual(VirtualKey()) }
        let trial = try await Trial(keys: keys, thorough: false, output: invocation.output)
        let isThrowAway = mayUseThrowAway && trial.authenticator?.device == "virtual"
        let key =
            isThrowAway
            ? "a throw-away virtual key, since no security key is attached" : trial.authenticator?.description
        let named = isThrowAway ? ["virtual:demo.key"] : invocation.has(.device) ? invocation.all(.device) : []
        let device = named.map { " --device " + $0.shellQuoted }.joined()
        let asked = "--rp \(Trial.site) --challenge \(try Crypto.random(16).base64URL)"
        let commands = [
            "keyway register --rp \(Trial.site) --user demo\(device) > demo.json",
            "keyway assert \(asked) --credential demo.json\(device) > signed.json",
            "keyway verify signed.json \(asked) --registration demo.json",
        ]
        let next = [
            isThrowAway
                ? "keyway doctor             if your key is plugged in, why it was not found"
                : "keyway info               what your key can do",
            "keyway register --help    how to answer a real server",
            "keyway                    all the commands",
        ]
        var lines = ["Registered, signed in and verified with \(key ?? "the key")."]
        lines += ["", "The same steps as commands:"] + commands.map { "  " + $0 }
        lines += ["", "Try next:"] + next.map { "  " + $0 }
        try invocation.output.result(
            ["verified": true, "authenticator": trial.authenticator?.json ?? .null, "commands": commands.jsonValue],
            lines: lines)
    }
}

/// One registration and one sign-in against a `Verifier` in this process, for `demo` and `doctor --self-test`.
struct Trial {
    static let site = "demo.keyway.invalid"
    let authenticator: AuthenticatorDescription?
    let registration: VerifiedRegistration
    let assertion: CredentialState

    /// Runs both. A `thorough` trial uses the PIN, if the key has one, and checks the key's attestation statement.
    /// `reached` is given each step's title as it begins.
    init(keys: KeyAccess, thorough: Bool, output: Output, reached: (String) -> Void = { _ in }) async throws {
        func begin(_ title: String, _ account: String) {
            reached(title)
            output.event("step", "\(title): \(account)")
        }
        let verification: Requirement = thorough ? .preferred : .discouraged
        let client = WebAuthnClient(origin: try Origin("https://" + Self.site), keys: keys)
        let server = try Verifier(relyingPartyID: Self.site)

        begin("1. Register", "the key makes a credential for \(Self.site), and stores nothing.")
        var creation = CreationOptions(
            relyingParty: RelyingParty(name: "Keyway demo"),
            user: Account(id: try Crypto.random(16).data, name: "demo"),
            challenge: try Crypto.random(32).data, userVerification: verification)
        creation.attestation = thorough ? .direct : .none
        let credential = try await client.register(creation)
        authenticator = credential.authenticator
        registration = try server.verify(credential, challenge: creation.challenge)
        output.event(
            "step",
            "   The server checks it, and keeps the credential's id and its \(registration.algorithm) public key.")

        begin("2. Assert", "the key signs a new challenge with that credential.")
        let request = RequestOptions(
            challenge: try Crypto.random(32).data, allowCredentials: [credential.descriptor],
            userVerification: verification)
        let response = try await client.assert(request)

        begin("3. Verify", "the server checks the challenge, the origin, the signature and the counter.")
        assertion = try server.verify(response, options: request, credential: registration).state
    }
}
