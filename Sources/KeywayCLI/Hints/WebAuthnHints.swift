import Keyway

extension WebAuthnAdvice: CommandLineAdvice {
    var hint: String {
        switch self {
        case .foreignRelyingParty(let id):
            "check that the origin is where the options came from; if \(id) lists it in /.well-known/webauthn, add "
                + "--related-origins"
        case .optionsAreForSigningIn: "use keyway assert for them, or ask the server to start a registration"
        case .optionsAreForRegistering: "use keyway register for them, or ask the server to start a sign-in"
        }
    }
}
