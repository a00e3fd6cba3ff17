import FoundationEssentials
import Keyway

extension Option {
    static let secrets = Option(
        "secrets", "FILE",
        "Evaluate prf and read a large blob as the options ask, and write the results to FILE with mode 0600. With - "
            + "they stay in the output, for a server that is meant to have them")
}

/// A registration or an assertion.
protocol CeremonyResponse {
    var extensions: ExtensionResults { get }
    var authenticator: AuthenticatorDescription? { get }
    func json(includingSecrets: Bool) -> Data
}

extension RegistrationResponse: CeremonyResponse {}
extension AuthenticationResponse: CeremonyResponse {}

extension Invocation {
    /// The extension inputs to use: `asked` with `--secrets`, and otherwise `withoutSecrets`.
    func permitted<Inputs: Equatable>(_ asked: Inputs, or withoutSecrets: Inputs) -> Inputs {
        guard !has(.secrets), asked != withoutSecrets else { return asked }
        output.event("notice", "The options ask for a prf secret or a large blob, which is left out without --secrets.")
        return withoutSecrets
    }

    /// Runs `ceremony`, prints its credential, and puts its secrets where `--secrets` says.
    func printCredential(as layout: CredentialLayout, from ceremony: () async throws -> some CeremonyResponse)
        async throws
    {
        try await refusePipedOptions(waiting: true)
        let path = self[.secrets]
        let staysInOutput = path.map(Output.isStandard) ?? false
        let file = try path.flatMap { staysInOutput ? nil : try SecretsFile(path: $0) }
        let response = try await ceremony()
        // A reply may have come during the touch. A new credential is printed all the same, since the key now holds it.
        if response is AuthenticationResponse { try await refusePipedOptions(waiting: false) }
        try file?.write(response.extensions.secrets)
        // WebAuthn's JSON has no member for the authenticator, so an event names it.
        if let authenticator = response.authenticator, output.isJSON {
            output.event("done", "Signed by \(authenticator).", ["authenticator": authenticator.json])
        }
        let credential = try JSONValue(parsing: response.json(includingSecrets: staysInOutput))
        try (staysInOutput ? output.forSecret() : output).result(layout.text(of: credential))
    }
}
