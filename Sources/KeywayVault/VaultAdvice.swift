/// The remedies of this module that a front end may word differently.
package enum VaultAdvice: Advice {
    case supplyApplicationPIN
    case setSecurityKeyPIN

    package var text: String {
        switch self {
        case .supplyApplicationPIN: "have the program collect the PIN, or run it on a terminal"
        case .setSecurityKeyPIN: "set a PIN on the security key"
        }
    }
}
