import KeywayOAuth

/// The errors for Identity Engine's replies.
extension LoginAttempt {
    /// The error for a message of class ERROR. Its `i18n.key` is stable, and its text is not.
    func failure(for message: JSONValue) -> KeywayError {
        let key = message["i18n"]?["key"]?.string
        let detail = self.detail(code: key, message["message"]?.string)
        switch key ?? "" {
        case "incorrectPassword", "errors.E0000004":
            return hasSentPassword ? wrongPassword(detail) : LoginFailure.refused(detail)
        case "idx.session.expired": return LoginFailure.expired(detail)
        case "errors.E0000069", "errors.E0000119": return LoginFailure.locked(detail)
        case let key where key.contains("webauthn"): return LoginFailure.keyRefused(detail)
        case let key where key.lowercased().contains("locked"): return LoginFailure.locked(detail)
        default: return LoginFailure.refused(detail)
        }
    }

    /// The error for a step that has no form which Keyway can fill in.
    func failure(stuckAt step: IdentityEngineStep) -> KeywayError {
        if let error = step.error { return failure(for: error) }
        let names = step.remediations.map(\.name)
        if names.contains(where: { $0.hasPrefix("reenroll-") }) { return LoginFailure.passwordExpired }
        if names.contains(where: { $0.hasSuffix("consent") }) {
            return KeywayError(oauthError: "consent_required", description: nil)
        }
        if names.contains("identify") {
            return hasSentPassword ? wrongPassword("") : LoginFailure.refused("")
        }
        // After another form, `unlock-account` is only a link that every user is shown.
        if names.first?.hasSuffix("unlock-account") == true { return LoginFailure.locked() }
        if names.first == "launch-authenticator" { return LoginFailure.oktaVerifyNeeded }
        if step.document["deviceEnrollment"] != nil { return LoginFailure.unanswered("the enrollment of this device") }
        if let form = step["select-authenticator-enroll"] ?? step["enroll-authenticator"] ?? step.keyEnrollment {
            let offersKey = form.selection(of: .securityKey) != nil || step.keyEnrollment != nil
            return offersKey && !settings.registersKey
                ? LoginFailure.enrollmentNeeded
                : LoginFailure.unanswered("the enrollment of another authenticator", choices: form.labels)
        }
        if let form = step["select-authenticator-authenticate"] ?? step["challenge-authenticator"] {
            let current = form.authenticator?["displayName"]?.string.map { [$0] } ?? []
            return LoginFailure.unanswered(
                "another authenticator", choices: form.labels.isEmpty ? current : form.labels)
        }
        if !names.isEmpty { return LoginFailure.unanswered("another step", choices: names) }
        return step.messages.first.map(failure(for:)) ?? LoginFailure.unreadable("it has no next step")
    }
}
