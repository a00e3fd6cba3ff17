import KeywayHTTP

extension KeywayError.Code {
    /// The org did not accept the user name and password. It may say the same of a locked account.
    public static let wrongPassword = Self("wrongPassword", .refused)
    /// The account is locked.
    public static let accountLocked = Self("accountLocked", .refused)
    /// The password has expired.
    public static let passwordExpired = Self("passwordExpired", .refused)
    /// The org asks for a password, and there is none to give.
    public static let passwordNeeded = Self("passwordNeeded", .input)
    /// The org asks for something that neither a password nor a security key can answer.
    public static let unansweredStep = Self("unansweredStep", .refused)
}

/// The ways in which a sign-in fails on both of Okta's pipelines. `detail` is the org's own words, in brackets.
enum LoginFailure {
    static func wrongPassword(_ detail: String) -> KeywayError {
        KeywayError(
            .wrongPassword, "the org did not accept the user name and password\(detail)",
            remedy: "check both before you try again; if they are right, the account may be locked")
    }

    static func locked(_ detail: String = "") -> KeywayError {
        KeywayError(
            .accountLocked, "the account is locked\(detail)", remedy: "unlock it in a browser, or ask an admin to")
    }

    static func keyRefused(_ detail: String) -> KeywayError {
        KeywayError(
            .oktaRefused, "the org did not accept the security key's answer\(detail)",
            remedy: "check that this key is enrolled for the user, at this address of the org")
    }

    static func expired(_ detail: String) -> KeywayError {
        KeywayError(.oktaRefused, "the sign-in has expired at the org\(detail)", remedy: "start again")
    }

    static func refused(_ detail: String) -> KeywayError {
        KeywayError(
            .oktaRefused, "the org refused the sign-in\(detail)",
            remedy: "try it in a browser, or ask an admin to look in the org's System Log")
    }

    /// The org wants `what`, and offers only `choices` for it.
    static func unanswered(_ what: String, choices: [String] = []) -> KeywayError {
        let offer = choices.isEmpty ? "" : " (\(choices.prefix(12).map(\.quoted).joined(separator: ", ")))"
        return KeywayError(
            .unansweredStep, "the org asks for \(what)\(offer), which Keyway cannot answer",
            remedy: "do that step once in a browser, or ask an admin to let a password and a security key suffice")
    }

    static let oktaVerifyNeeded = unanswered("Okta Verify on this device")

    static let busy = KeywayError(
        .oauthUnavailable, "the org keeps the sign-in waiting, as it does during maintenance",
        remedy: "try again in a few minutes")

    static let passwordExpired = KeywayError(
        .passwordExpired, "the password has expired", remedy: "change it in a browser, then sign in again")

    static let enrollmentNeeded = KeywayError(
        .unansweredStep, "the org wants the user to enroll a security key first",
        remedy: Remedy(
            "sign in again and enroll the key", hint: "add --register to enroll the key now"))

    static let endless = KeywayError(
        .oktaBadReply, "the org keeps asking without ending the sign-in", remedy: "try it in a browser")

    static func unreadable(_ cause: String) -> KeywayError {
        KeywayError(
            .oktaBadReply, "cannot read the org's reply: \(cause)",
            remedy: "check the org's address, and that no proxy or maintenance page answers in its place")
    }
}
