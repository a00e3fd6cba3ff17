import KeywayOAuth
import KeywayOkta

extension OAuthAdvice: CommandLineAdvice {
    var hint: String {
        switch self {
        case .giveConsent: "add --consent to give it, or ask an admin to let the app skip consent"
        case .askForRefreshToken: "sign in again; on Okta, put offline_access in --scope to get a refresh token"
        case .useTokenFile: "give the output of `keyway journey login` or `keyway okta login`, run with --client-id"
        }
    }
}

extension LoginAdvice: CommandLineAdvice {
    var hint: String {
        switch self {
        case .givePassword: "give it with --password-file or KEYWAY_OKTA_PASSWORD, or run this on a terminal"
        case .nameApp: "add --client-id and --redirect-uri of an app that has the Interaction Code grant"
        case .registerKey: "add --register to enroll the key now"
        }
    }
}
