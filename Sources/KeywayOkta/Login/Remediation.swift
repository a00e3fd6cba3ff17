/// One reply of Identity Engine: the remediations, which are the forms that may be posted next, and any messages.
struct IdentityEngineStep {
    let document: JSONValue

    var remediations: [Remediation] {
        (document["remediation"]?["value"]?.array ?? []).map { Remediation(form: $0, step: document) }
    }

    subscript(name: String) -> Remediation? { remediations.first { $0.name == name } }

    /// The credential ids of the user's security keys. The options for a key have no allow list of their own.
    var enrolledKeys: [JSONValue] {
        (document["authenticatorEnrollments"]?["value"]?.array ?? [])
            .filter { LoginFactor(authenticator: $0) == .securityKey }
            .compactMap { $0["credentialId"] }.filter { $0.string != nil }
    }

    /// The form that takes a new security key, whether the org demands one or only suggests it.
    var keyEnrollment: Remediation? {
        remediations.first {
            ["enroll-authenticator", "enroll-authenticator-promotion"].contains($0.name) && $0.factor == .securityKey
        }
    }

    /// The form that leads past a step which asks for no factor, and what Okta's widget posts to it. None of them gives
    /// a consent or changes the account.
    var wayPast: (form: Remediation, members: JSONValue)? {
        if let form = self["keep-me-signed-in"] { return (form, ["keepMeSignedIn": false]) }
        // The org looks for Okta Verify on this machine, and goes on without it once the search is cancelled.
        if self["device-challenge-poll"] != nil, let challenge = document["authenticatorChallenge"]?["value"],
            let cancel = challenge["cancel"]
        {
            let reason: JSONValue =
                challenge["challengeMethod"] == "LOOPBACK" ? "OV_UNREACHABLE_BY_LOOPBACK" : "USER_CANCELED"
            return (Remediation(form: cancel, step: document), ["reason": reason, "statusCode": .null])
        }
        // On Apple's systems Okta Verify intercepts this request. When it arrives, the org offers `cancel-transaction`.
        // Beside a list of authenticators it is one of them, and no search.
        if let form = self["device-apple-sso-extension"], self["select-authenticator-authenticate"] == nil {
            return (form, .object(["challengeRequest": form.form.field("challengeRequest")?["value"]]))
        }
        return (self["cancel-transaction"] ?? self["device-assurance-grace-period"] ?? self["skip"]).map { ($0, [:]) }
    }

    /// The first message of class ERROR.
    var error: JSONValue? { messages.first { $0["class"] == "ERROR" } }

    /// The step's messages, with those on the fields of its forms, where a wrong password is reported.
    var messages: [JSONValue] {
        func all(in node: JSONValue) -> [JSONValue] {
            let children = node["value"]?.array ?? node["form"]?["value"]?.array ?? []
            return (node["messages"]?["value"]?.array ?? []) + children.flatMap(all)
        }
        return all(in: document) + remediations.flatMap { all(in: $0.form) }
    }
}

/// The two of Okta's authenticators that Keyway can answer for.
enum LoginFactor {
    case password, securityKey

    /// Goes by the authenticator's `key`, or else by its `type`. Tokens for one-time codes are of the type
    /// `security_key` too, and differ in their method.
    init?(authenticator: JSONValue?) {
        let method = authenticator?["methods"]?.array?.first?["type"]?.string
        switch (authenticator?["key"]?.string, authenticator?["type"]?.string) {
        case ("okta_password", _), (nil, "password"): self = .password
        case ("webauthn", _): self = .securityKey
        case (nil, "security_key") where method ?? "webauthn" == "webauthn": self = .securityKey
        default: return nil
        }
    }
}

/// One form of an Identity Engine reply.
struct Remediation {
    let form: JSONValue
    let step: JSONValue

    var name: String { form["name"]?.string ?? "" }
    var link: String? { form["href"]?.string }

    /// The authenticator that the form challenges or enrolls.
    var authenticator: JSONValue? {
        let related = related(to: form) ?? step["currentAuthenticatorEnrollment"] ?? step["currentAuthenticator"]
        return related?["value"] ?? related
    }

    var factor: LoginFactor? { LoginFactor(authenticator: authenticator) }

    /// The names of the fields under `credentials`.
    var credentialFields: [String] {
        form.field("credentials")?["form"]?["value"]?.array?.compactMap { $0["name"]?.string } ?? []
    }

    /// The labels of the authenticators that the form offers.
    var labels: [String] { options.compactMap { $0["label"]?.string } }

    /// The members that select `factor`, if the form offers it.
    func selection(of factor: LoginFactor) -> JSONValue? {
        let method: JSONValue = factor == .password ? "password" : "webauthn"
        let option = options.first { option in
            option["value"]?["form"]?.field("methodType")?["value"] == method
                || LoginFactor(authenticator: related(to: option)) == factor
        }
        guard let fields = option?["value"]?["form"], let id = fields.field("id")?["value"] else { return nil }
        let needsMethod = fields.field("methodType")?["required"] == true
        return ["authenticator": .object(["id": id, "methodType": needsMethod ? method : nil])]
    }

    /// `members` with the form's preset state handle.
    func body(with members: JSONValue) -> JSONValue {
        var body = members
        body["stateHandle"] = form.field("stateHandle")?["value"] ?? step["stateHandle"]
        return body
    }

    private var options: [JSONValue] { form.field("authenticator")?["options"]?.array ?? [] }

    /// Follows a `relatesTo`, which is a path in the same reply such as `$.authenticators.value[1]`.
    private func related(to node: JSONValue) -> JSONValue? {
        guard let path = (node["relatesTo"]?.array?.first ?? node["relatesTo"])?.string else { return nil }
        return path.split { "$.[]".contains($0) }.reduce(step) { (value: JSONValue?, part) in
            guard let index = Int(part), index >= 0 else { return value?[String(part)] }
            return value?.array?.dropFirst(index).first
        }
    }
}

extension JSONValue {
    /// The field of a form that has this name.
    func field(_ name: String) -> JSONValue? { self["value"]?.array?.first { $0["name"]?.string == name } }
}
