import FoundationEssentials

// What creation and request options share in JSON.

extension JSONField {
    /// A WebIDL dictionary. As in a browser, an array is one with no members, which is how PHP writes an empty map.
    func dictionary() throws -> JSONField { value.array == nil ? try object() : JSONField([:], path: path) }

    /// A WebIDL string, which any value can be: a number, say, or the list in which a directory gives a name.
    var text: String {
        if let elements = try? elements() { return elements.map(\.text).joined(separator: ",") }
        return value.string ?? (value.isNull || value.members != nil ? "" : value.description)
    }

    /// A WebIDL number, which may be written in a string; nil for anything else.
    var number: Double? { value.double ?? value.string.flatMap { Double($0.trimmed) } }

    /// Like ``required(_:)``, but null counts as a value, as it does for a required member in WebIDL.
    func present(_ name: String) throws -> JSONField {
        value[name] == .null ? JSONField(.null, path: childPath(name)) : try required(name)
    }

    /// A WebIDL boolean, which any value can be. Unlike a browser, Keyway reads `"false"` as false.
    var isTruthy: Bool { value.lenientBool ?? (value != "") }

    func challenge() throws -> Data {
        let challenge = try required("challenge")
        do {
            return try challenge.bytes()
        } catch let error as KeywayError where challenge.value.string != nil {
            let remedy = Remedy(error.remedy ?? "", adding: "; if it means the text itself, add --challenge-is-text")
            throw error.reworded(error.message, remedy: remedy)
        }
    }

    /// The bytes of `user.id`. As in a browser, a number's digits are read as base64.
    func userHandle() throws -> Data {
        try (value.int == nil ? self : JSONField(JSONValue(text), path: path)).exactBytes()
    }

    /// A U2F AppID. As in Chromium, an empty one is none.
    func appID() throws -> String? { value == "" ? nil : try string() }

    /// Milliseconds. Zero, a negative number and anything that is no number mean that the server has no wish.
    var timeout: Duration? {
        guard let milliseconds = number, milliseconds > 0 else { return nil }
        return .milliseconds(min(milliseconds, 86_400_000))
    }

    /// The value as required, preferred or discouraged. Nil for a value that a later WebAuthn may define.
    var requirement: Requirement? { value.string.flatMap(Requirement.init) }

    var strings: [String] { value.array?.compactMap(\.string) ?? [] }

    /// The entries of a list whose type is `public-key`. WebAuthn has clients skip the others.
    func publicKeyEntries() throws -> [JSONField] {
        try elements().filter { try $0.object()["type"]?.text ?? "public-key" == "public-key" }
    }

    func descriptors() throws -> [CredentialDescriptor] { try publicKeyEntries().map(CredentialDescriptor.init) }
}

extension CredentialDescriptor {
    init(_ entry: JSONField) throws {
        self.init(
            id: try entry.required("id").bytes(), transports: entry["transports"]?.strings.map(Transport.init) ?? [])
    }

    var jsonValue: JSONValue {
        .object([
            "type": "public-key", "id": .base64URL(id),
            "transports": transports.isEmpty ? nil : transports.map(\.rawValue),
        ])
    }
}

extension [CredentialDescriptor] {
    var jsonValue: JSONValue { JSONValue(map(\.jsonValue)) }

    func checkLimits(name: String) throws {
        guard count <= Limit.credentialListLength else {
            throw KeywayError(
                .limitExceeded, "\(name) has \(count) ids, more than the limit of \(Limit.credentialListLength)")
        }
        if let index = firstIndex(where: { $0.id.count > Limit.credentialIDBytes }) {
            throw Limit.tooLarge("\(name)[\(index)].id", limit: Limit.credentialIDBytes)
        }
    }
}

extension Duration {
    var jsonMilliseconds: JSONValue { JSONValue(Int(exactly: (self / .milliseconds(1)).rounded(.up)) ?? .max) }
}

func checkChallenge(_ challenge: Data) throws {
    guard challenge.isEmpty else { return }
    throw KeywayError(.invalidInput, "the challenge is empty", remedy: "pass the server's options on unchanged")
}

extension KeywayError.Code {
    /// The options ask for something that WebAuthn does not allow together, or for no type of credential that exists.
    public static let unsupportedOptions = Self("unsupportedOptions", .input, exception: "NotSupportedError")
    /// No key that was asked holds a credential that fits.
    public static let noCredential = Self("noCredential", .noCredential, exception: "NotAllowedError")
}
