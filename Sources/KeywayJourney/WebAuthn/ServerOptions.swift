/// WebAuthn options in whichever form a version of AM sent them.
enum ServerOptions {
    /// A MetadataCallback's `data`, or the `scriptContext` of an 8.1 script, which has the same members.
    case metadata(JSONValue)
    /// A script from before 8.1, with the options as a literal.
    case script(Bytes)

    /// Finds the WebAuthn options in a callback. Nil if the callback carries no WebAuthn options.
    init?(_ callback: Callback) {
        if let data = callback.output("data"), data["_type"] == "WebAuthn" {
            self = .metadata(data)
            return
        }
        guard MessageType(callback.output("messageType")) == .script else { return nil }
        let script = Bytes(callback.outputText("message").utf8)
        if let context = Self.variable("scriptContext", in: script), context["challenge"] != nil {
            self = .metadata(context)
        } else if script.contains("navigator.credentials.".utf8) {
            self = .script(script)
        } else {
            return nil
        }
    }

    var isRegistration: Bool {
        switch self {
        case .metadata(let data):
            data["_action"].map { $0 == "webauthn_registration" } ?? (data["pubKeyCredParams"] != nil)
        case .script(let script): script.contains("navigator.credentials.create".utf8)
        }
    }

    /// A Boolean member of the metadata; false if it is missing, and for a script.
    func flag(_ name: String) -> Bool {
        guard case .metadata(let data) = self else { return false }
        return data[name]?.lenientBool ?? false
    }

    /// The options in WebAuthn's JSON form. An empty rp id is left out, which means the origin's host.
    func standard() throws -> JSONValue {
        var options =
            switch self {
            case .metadata(let data): try isRegistration ? Self.creation(data) : Self.request(data)
            case .script(let script): try Self.literal(in: script)
            }
        // The user handle is the UTF-8 of the server's id. That id looks like base64url, but is not to be decoded.
        if let id = options["user"]?["id"]?.string { options["user"]?["id"] = .base64URL(id.utf8) }
        if options["rpId"] == "" { options["rpId"] = nil }
        if options["rp"]?["id"] == "" { options["rp"]?["id"] = nil }
        return options
    }

    private static func request(_ data: JSONValue) throws -> JSONValue {
        let allowed =
            try data["_allowCredentials"] ?? fragment("allowCredentials", of: data, in: "{}")?["allowCredentials"]
            ?? fragment("acceptableCredentials", of: data, in: "[]")
        return .object([
            "challenge": data["challenge"], "timeout": data["timeout"], "rpId": try relyingPartyID(data),
            "allowCredentials": allowed, "userVerification": data["userVerification"], "extensions": data["extensions"],
        ])
    }

    private static func creation(_ data: JSONValue) throws -> JSONValue {
        func member(_ name: String, in brackets: String = "") throws -> JSONValue? {
            try data["_" + name] ?? fragment(name, of: data, in: brackets)
        }
        let user = JSONValue.object([
            "id": data["userId"], "name": data["userName"], "displayName": data["displayName"] ?? data["userName"],
        ])
        return try .object([
            "challenge": data["challenge"], "timeout": data["timeout"], "user": user,
            "rp": .object(["id": relyingPartyID(data), "name": data["relyingPartyName"]]),
            "pubKeyCredParams": member("pubKeyCredParams"), "authenticatorSelection": member("authenticatorSelection"),
            "excludeCredentials": member("excludeCredentials", in: "[]"),
            "attestation": data["attestationPreference"], "extensions": data["extensions"],
        ])
    }

    private static func relyingPartyID(_ data: JSONValue) throws -> JSONValue? {
        try data["_relyingPartyId"] ?? fragment("relyingPartyId", of: data, in: "{}")?.members?.first?.value
    }

    /// Parses a member whose text is a piece of JavaScript, after putting it between `brackets` to make it a literal.
    private static func fragment(_ name: String, of data: JSONValue, in brackets: String) throws -> JSONValue? {
        guard let text = data[name]?.string, !text.trimmed.isEmpty else { return nil }
        guard let value = ScriptLiteral.read("\(brackets.prefix(1))\(text)\(brackets.suffix(1))".utf8) else {
            throw unreadable("the member \(name) of the server's WebAuthn options")
        }
        return value
    }

    /// Parses the object literal that contains `challenge:`. Its variable's name differs between versions.
    private static func literal(in script: Bytes) throws -> JSONValue {
        var depth = 0
        let start = script.firstRange(of: "challenge:".utf8).flatMap { challenge in
            script[..<challenge.lowerBound].lastIndex { byte in
                depth += byte == UInt8(ascii: "}") ? 1 : byte == UInt8(ascii: "{") ? -1 : 0
                return depth < 0
            }
        }
        guard let start, var options = ScriptLiteral.read(script[start...]) else {
            throw unreadable("the options in the server's WebAuthn script")
        }
        // Up to 6.5 the allow list is in a variable. It must be read, or any account on the key could answer.
        if options["allowCredentials"]?.array == nil, options["user"] == nil,
            options["allowCredentials"] != nil || script.contains("var acceptableCredentials".utf8)
        {
            guard let list = variable("acceptableCredentials", in: script) else {
                throw unreadable("the list of credentials in the server's WebAuthn script")
            }
            options["allowCredentials"] = list
        }
        return options
    }

    /// The value of a `var` that starts a line.
    private static func variable(_ name: String, in script: Bytes) -> JSONValue? {
        let declaration = "var \(name) =".utf8
        let lines = script.split(separator: 0x0A).lazy.map { $0.drop { $0 <= 0x20 } }
        guard let line = lines.first(where: { $0.starts(with: declaration) }) else { return nil }
        return ScriptLiteral.read(script[(line.startIndex + declaration.count)...])
    }

    private static func unreadable(_ what: String) -> KeywayError {
        KeywayError(
            .malformedInput, "cannot read \(what)",
            remedy: "have \"Return challenge as JavaScript\" turned off in the journey's WebAuthn node")
    }
}
