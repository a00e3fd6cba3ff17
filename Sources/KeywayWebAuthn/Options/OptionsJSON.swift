import FoundationEssentials

// What creation and request options share in JSON.

extension JSONField {
    private static let wrappers = [
        "publicKey", "publicKeyCredentialCreationOptions", "publicKeyCredentialRequestOptions", "options",
        "optionsJSON",
    ]

    /// The options themselves, out of whatever the server's library put around them.
    func unwrappingOptions() throws -> JSONField {
        guard let inner = Self.wrappers.lazy.compactMap({ self[$0] }).first(where: { $0.value.members != nil }),
            self["challenge"] == nil || inner["challenge"] != nil
        else { return try object() }
        return try inner.unwrappingOptions()
    }

    /// Milliseconds. Zero and below mean that the server has no wish.
    func timeout() throws -> Duration? {
        let milliseconds = try value.double ?? Double(int())
        return milliseconds > 0 ? .milliseconds(min(milliseconds, 86_400_000)) : nil
    }

    /// Nil for a value that a later WebAuthn may define.
    var requirement: Requirement? { value.string.flatMap(Requirement.init) }

    var strings: [String] { value.array?.compactMap(\.string) ?? [] }

    /// A list's entries, less those of another type than `public-key`.
    func publicKeyEntries() throws -> [JSONField] {
        try elements().filter { try $0.object()["type"]?.string() ?? "public-key" == "public-key" }
    }

    func descriptors() throws -> [CredentialDescriptor] {
        try publicKeyEntries().map { entry in
            CredentialDescriptor(
                id: try entry.required("id").bytes(), transports: entry["transports"]?.strings.map(Transport.init) ?? []
            )
        }
    }
}

extension [CredentialDescriptor] {
    var jsonValue: JSONValue {
        JSONValue(
            map { entry in
                .object([
                    "type": "public-key", "id": .base64URL(entry.id),
                    "transports": entry.transports.isEmpty ? nil : .strings(entry.transports.map(\.rawValue)),
                ])
            })
    }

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
