/// Remedies for refused options and origins, which the command line words with its own flags and commands.
package enum WebAuthnAdvice: Advice {
    /// The rp id is another site's, and no list of related origins was consulted.
    case foreignRelyingParty(String)
    /// Request options came where creation options were expected.
    case optionsAreForSigningIn
    /// Creation options came where request options were expected.
    case optionsAreForRegistering

    package var text: String {
        switch self {
        case .foreignRelyingParty(let id):
            "check that the origin is where the options came from; if \(id) shares its credentials with it, allow "
                + "related origins"
        case .optionsAreForSigningIn: "sign in with them, or ask the server to start a registration"
        case .optionsAreForRegistering: "register with them, or ask the server to start a sign-in"
        }
    }
}
