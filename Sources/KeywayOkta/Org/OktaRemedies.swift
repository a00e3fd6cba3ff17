extension Remedy {
    static let enrollWithVerification = Remedy(
        "enroll with user verification, and keep it switched on",
        hint: "use --user-verification pin or security-key")
    static let settleKeys = Remedy(
        "first approve a challenge with user verification, or switch that off",
        hint: "first approve a challenge with user verification, or run `keyway okta update --user-verification off`")
    static let signInByRedirect = Remedy(
        "ask an admin to allow the grant (Device Authorization), or sign in through a redirect",
        hint: "ask an admin to allow the grant (Device Authorization), or sign in without it by --redirect-uri")

    /// A remedy that `sentence` builds around the words for removing the enrollment `id` from this machine.
    static func removing(_ id: String?, _ sentence: (String) -> String) -> Remedy {
        let command = "keyway okta delete --local" + (id.map { " --enrollment \($0.shellQuoted)" } ?? "")
        return Remedy(sentence("remove it from this machine"), hint: sentence("remove it with `\(command)`"))
    }
}
