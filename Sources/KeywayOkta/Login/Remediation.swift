/// One reply of Identity Engine: the remediations, which are the forms that may be posted next, and any messages.
struct IdentityEngineStep {
    let document: JSONValue

    var remediations: [Remediation] {
        (document["remediation"]?["value"]?.array ?? []).map { Remediation(form: $0, step: document) }
    }

    subscript(name: String) -> Remediation? { remediations.first { $0.name == name } }

    /// The credential ids of the user's security keys. The options for a key have no allow list of their own.
    var enrolledKeys: [JSONValue] {
        (document["authenticatorEnrollments"]?["value"]?.array ?? []).filter { $0["key"] == "webauthn" }
            .compactMap { $0["credentialId"] }.filter { $0.string != nil }
    }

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

    init?(authenticator: JSONValue?) {
        switch authenticator?["key"]?.string {
        case "okta_password": self = .password
        case "webauthn": self = .securityKey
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
