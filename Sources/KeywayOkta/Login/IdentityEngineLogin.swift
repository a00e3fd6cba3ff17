import KeywayHTTP
import KeywayOAuth

/// A sign-in through Identity Engine's Interaction Code flow, where the org's policy sets the order of the steps.
struct IdentityEngineLogin {
    private static let ion = "application/ion+json; okta-version=1.0.0"

    private var attempt: LoginAttempt
    /// Each factor is selected at most once, so that two forms cannot lead to each other for ever.
    private var selected: Set<LoginFactor> = []
    private var hasIdentified = false
    private var hasSelectedEnrollment = false

    init(_ attempt: LoginAttempt) { self.attempt = attempt }

    mutating func token(for request: AuthorizationRequest, of client: OAuthClient, interactAt url: String) async throws
        -> Token
    {
        let handle = try await interact(request, at: url)
        var step = try await post(["interactionHandle": handle], to: "\(attempt.org.origin)/idp/idx/introspect")
        for _ in 0..<LoginAttempt.stepLimit {
            if !step.remediations.isEmpty { attempt.show(step.messages) }
            guard let success = step.document["successWithInteractionCode"] else {
                step = try await answer(step)
                continue
            }
            guard let code = success.field("interaction_code")?["value"]?.string else {
                throw LoginFailure.unreadable("it reports success without an interaction code")
            }
            try checkUser(of: step)
            attempt.show(step.messages)
            attempt.noteSuccess()
            return try await client.redeem(code: code, of: .interactionCode, for: request, at: success["href"]?.string)
        }
        throw LoginFailure.endless
    }

    private func interact(_ request: AuthorizationRequest, at url: String) async throws -> JSONValue {
        let response = try await attempt.transport.post(url, form: request.parameters)
        let refusal = response.object?["error"]?.string
        if ["unauthorized_client", "access_denied", "unsupported_grant_type"].contains(refusal) {
            let detail = attempt.detail(code: refusal, response.object?["error_description"]?.string)
            throw KeywayError(
                .oauthRefused, "the app may not use the Interaction Code grant\(detail)",
                remedy: "ask an admin to switch that grant on for the org, the app and its authorization server")
        }
        guard let handle = try response.oauthObject("interaction handle")["interaction_handle"] else {
            throw response.unexpected("interaction handle")
        }
        return handle
    }

    private mutating func answer(_ step: IdentityEngineStep) async throws -> IdentityEngineStep {
        if let form = step["challenge-authenticator"] {
            if form.factor == .securityKey { return try await signOrUsePassword(form, in: step) }
            if form.factor == .password, attempt.canGivePassword || choice(of: .securityKey, in: step) == nil {
                selected.insert(.password)
                return try await submit(["credentials": ["passcode": attempt.takePassword()]], to: form)
            }
        }
        if let form = step.keyEnrollment, attempt.wantsToEnrollKey { return try await enroll(form, in: step) }
        if let form = step["identify"], !hasIdentified { return try await identify(form, in: step) }
        // A password that is at hand costs the user nothing. Otherwise the key may be all that the policy wants.
        let order: [LoginFactor] =
            attempt.settings.password == nil ? [.securityKey, .password] : [.password, .securityKey]
        for factor in order where choice(of: factor, in: step) != nil { return try await select(factor, in: step) }
        if let form = step["select-authenticator-enroll"], attempt.wantsToEnrollKey, !hasSelectedEnrollment,
            let members = form.selection(of: .securityKey)
        {
            hasSelectedEnrollment = true
            return try await submit(members, to: form)
        }
        return try await pass(step)
    }

    /// Goes past a step that has nothing for the password or the key.
    private mutating func pass(_ step: IdentityEngineStep) async throws -> IdentityEngineStep {
        if step["poll"] != nil { return try await waitOut(step) }
        // An org that begins with its form for signing up has a link to the one for signing in.
        if let form = step["select-identify"], !hasIdentified, step.document["user"] == nil {
            return try await submit([:], to: form)
        }
        guard let (form, members) = step.wayPast else { throw attempt.failure(stuckAt: step) }
        if step["reenroll-authenticator-warning"] ?? step["reenroll-custom-password-expiry-warning"] != nil {
            attempt.notify("The password expires soon. Change it in a browser.")
        }
        return try await submit(members, to: form)
    }

    /// Polls a busy org at the pace that it sets in milliseconds, for as long as one request may take.
    private mutating func waitOut(_ first: IdentityEngineStep) async throws -> IdentityEngineStep {
        attempt.notify("The org is busy, and asks to wait.")
        let end = ContinuousClock.now + min(attempt.settings.timeout, .seconds(3600))
        var step = first
        while let form = step["poll"] {
            guard ContinuousClock.now < end else { throw LoginFailure.busy }
            let pause = min(max(form.form["refresh"]?.lenientInt ?? 2000, 100), 60_000)
            try await sleep(until: min(.now + .milliseconds(pause), end))
            step = try await submit([:], to: form)
        }
        return step
    }

    private mutating func identify(_ form: Remediation, in step: IdentityEngineStep) async throws -> IdentityEngineStep
    {
        var members: JSONValue = ["identifier": JSONValue(attempt.settings.user)]
        if form.credentialFields.contains("passcode") {
            // With no password to give, a discoverable credential may be a way in.
            if !attempt.canGivePassword,
                let key = step["challenge-webauthn-autofillui-authenticator"] ?? step["launch-passkeys-authenticator"]
            {
                let challenge = step.document["webauthnAutofillUIChallenge"]?["value"]?["challengeData"]
                return try await sign(challenge, by: [], for: key)
            }
            if !attempt.canGivePassword, let launch = step["launch-webauthn-authenticator"] {
                return try await submit([:], to: launch)
            }
            members["credentials"] = ["passcode": try await attempt.takePassword()]
            selected.insert(.password)
        }
        hasIdentified = true
        return try await submit(members, to: form)
    }

    /// Signs the challenge. If no enrolled key is here and the org would take the password instead, selects that.
    private mutating func signOrUsePassword(_ form: Remediation, in step: IdentityEngineStep) async throws
        -> IdentityEngineStep
    {
        selected.insert(.securityKey)
        do {
            return try await sign(
                form.authenticator?["contextualData"]?["challengeData"], by: step.enrolledKeys, for: form)
        } catch let error as KeywayError where [.noKey, .noCredential].contains(error.code) {
            guard attempt.canGivePassword, choice(of: .password, in: step) != nil else { throw error }
            attempt.notify("The password is used, because \(error.message).")
            return try await select(.password, in: step)
        }
    }

    private mutating func sign(_ challenge: JSONValue?, by ids: [JSONValue], for form: Remediation) async throws
        -> IdentityEngineStep
    {
        _ = try form.link.map(attempt.checked)
        var credentials = try await attempt.assertion(of: challenge, by: ids)
        if !form.credentialFields.contains("userHandle") { credentials["userHandle"] = nil }
        return try await submit(["credentials": credentials], to: form)
    }

    private mutating func enroll(_ form: Remediation, in step: IdentityEngineStep) async throws -> IdentityEngineStep {
        _ = try form.link.map(attempt.checked)
        var credentials = try await attempt.attestation(
            for: form.authenticator?["contextualData"]?["activationData"], besides: step.enrolledKeys)
        for name in ["transports", "clientExtensions"] where !form.credentialFields.contains(name) {
            credentials[name] = nil
        }
        let next = try await submit(["credentials": credentials], to: form)
        // The errors of a grace period are about the device. Any other means that the key was not enrolled.
        if let error = next.error, next["device-assurance-grace-period"] == nil { throw attempt.failure(for: error) }
        guard next.keyEnrollment == nil else { throw LoginFailure.keyRefused("") }
        attempt.noteEnrollment()
        return next
    }

    private func choice(of factor: LoginFactor, in step: IdentityEngineStep) -> JSONValue? {
        selected.contains(factor) ? nil : step["select-authenticator-authenticate"]?.selection(of: factor)
    }

    private mutating func select(_ factor: LoginFactor, in step: IdentityEngineStep) async throws -> IdentityEngineStep
    {
        guard let form = step["select-authenticator-authenticate"], let members = choice(of: factor, in: step) else {
            throw attempt.failure(stuckAt: step)
        }
        selected.insert(factor)
        return try await submit(members, to: form)
    }

    private mutating func submit(_ members: JSONValue, to form: Remediation) async throws -> IdentityEngineStep {
        let next = try await post(
            form.body(with: members), to: form.link, type: "application/json", accept: form.form["accepts"]?.string)
        // An error with the same question again, or with the first one, refuses the credentials whatever the status.
        let asksAgain = next[form.name].map { $0.factor == form.factor } == true || next["identify"] != nil
        if members["credentials"] != nil, asksAgain, let error = next.error { throw attempt.failure(for: error) }
        return next
    }

    /// A reply with an error status is still a step, and its messages say what went wrong. With status 2xx, errors
    /// end the sign-in only if no form leads on.
    private mutating func post(_ body: JSONValue, to link: String?, type: String = ion, accept: String? = nil)
        async throws -> IdentityEngineStep
    {
        let (response, document) = try await attempt.post(body, to: link, type: type, accept: accept ?? Self.ion)
        let step = IdentityEngineStep(document: document)
        if response.status == 401, response.header("WWW-Authenticate")?.hasPrefix("Oktadevicejwt") == true {
            // This status is for Okta Verify to intercept. The forms are for a device without it.
            guard !step.remediations.isEmpty else { throw LoginFailure.oktaVerifyNeeded }
            return step
        }
        guard (200..<300).contains(response.status) else {
            if let error = step.error { throw attempt.failure(for: error) }
            let summary = step.messages.first?["message"] ?? document["errorSummary"]
            throw LoginFailure.refused(attempt.detail(code: "HTTP \(response.status)", summary?.string))
        }
        return step
    }

    /// A discoverable credential signs its own user in, who need not be the one that was named.
    private func checkUser(of step: IdentityEngineStep) throws {
        guard !hasIdentified, let login = step.document["user"]?["value"]?["identifier"]?.string else { return }
        let named = attempt.settings.user.lowercased()
        guard login.lowercased() != named, !login.lowercased().hasPrefix(named + "@") else { return }
        throw KeywayError(
            .oktaRefused, "the key signed in \(login.quoted), and not \(attempt.settings.user.quoted)",
            remedy: "use that user's key, or give the password")
    }
}
