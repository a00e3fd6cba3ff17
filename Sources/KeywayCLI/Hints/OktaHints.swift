import KeywayOkta

extension OktaAdvice: CommandLineAdvice {
    var hint: String {
        switch self {
        case .enrollWithVerification: "use --user-verification pin or security-key"
        case .addVerificationKey: "add one with `keyway okta update --user-verification pin`, or security-key"
        case .settleKeys:
            "first approve a challenge with user verification, or run `keyway okta update --user-verification off`"
        case .useFingerprint: "use a security key with a fingerprint reader: --user-verification fingerprint"
        case .enableCIBA: "run `keyway okta update --ciba`"
        case .allowCIBA: "for --ciba, ask an admin to allow CIBA"
        case .signInByRedirect:
            "ask an admin to allow the grant (Device Authorization), or sign in without it by --redirect-uri"
        case .enrollAgain, .removeEnrollment, .removeIfDeleted, .checkTokenUser, .removeDamaged:
            sentence { id in
                "remove it with `keyway okta delete --local\(id.map { " --enrollment \($0.shellQuoted)" } ?? "")`"
            }
        }
    }
}
