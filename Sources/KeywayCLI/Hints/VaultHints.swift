import KeywayVault

extension VaultAdvice: CommandLineAdvice {
    var hint: String {
        switch self {
        case .supplyApplicationPIN: "give it with --app-pin-file or KEYWAY_APP_PIN"
        case .setSecurityKeyPIN: "set one with `keyway pin set`"
        }
    }
}
