import FoundationEssentials

/// A WebAuthn value spelled out twice: as JSON for programs, and as labelled rows for people. Nothing in it is checked.
package struct Explanation {
    /// Gives the name of the model that made a credential, if it is known. A bare authenticator data has no object.
    package typealias ModelLookup = (AuthenticatorData.AttestedCredential, AttestationObject?) -> String?

    /// An object, whose first member is `kind` if this explains a whole input.
    package private(set) var json: JSONValue = [:]
    /// A row whose label is empty continues the one above it.
    package private(set) var rows: [(label: String, text: String)] = []

    init(members: JSONValue = [:]) { json = members }

    init(kind: String, _ title: String) { add("kind", kind, row: "kind", title) }

    /// Adds a member and its row. Nil leaves out the one or the other.
    mutating func add(
        _ member: String, _ value: (any JSONRepresentable)?, row label: String = "", _ text: String? = nil
    ) {
        json[member] = value?.jsonValue
        add(row: label, text)
    }

    /// Adds a member and a row that hold the same text.
    mutating func add(_ member: String, row label: String, _ text: String?) {
        add(member, text, row: label, text)
    }

    mutating func add(row label: String, _ text: String?) { if let text { rows.append((label, text)) } }

    /// Adds a row for each line, with the label on the first.
    mutating func add(row label: String, lines: [String]) {
        for (index, line) in lines.enumerated() { add(row: index == 0 ? label : "", line) }
    }

    /// Adds the rows of `part`, and its JSON as `member`; with nil, its members join these.
    mutating func include(_ part: Explanation, as member: String? = nil) {
        rows += part.rows
        guard let member else {
            json = JSONValue(storage: .object((json.members ?? []) + (part.json.members ?? [])))
            return
        }
        json[member] = part.json
    }
}

extension Explanation {
    /// Explains options, a response, or one base64 value of a response, and calls the input `name` in errors.
    package init(decoding input: Bytes, name: String, reading: OptionsDocument.Reading = .init(), model: ModelLookup)
        throws
    {
        if let options = try PageOptions(input, name: name) {
            try self.init(OptionsDocument(options, expecting: nil, reading: reading))
            return
        }
        let text = String(bytes: input, encoding: .utf8)?.trimmed ?? ""
        let digits = text.hasPrefix("\"") ? (try? JSONValue(parsing: input))?.string ?? text : text
        if let bytes = Bytes(base64: digits.filter { !$0.isWhitespace }), let value = Self(value: bytes, model: model) {
            self = value
        } else if ["{", "[", "\""].contains(digits.trimmed.first) || text == "null" {
            try self.init(document: JSONValue(parsingReply: input, name: name), reading: reading, model: model)
        } else {
            let fault =
                input.allSatisfy { $0 <= 0x20 }
                ? "is empty"
                : "is neither JSON, nor base64 of client data, authenticator data or an attestation object"
            throw KeywayError(
                .malformedInput, "\(name) \(fault)",
                remedy:
                    "give options, a credential, or the whole of one of a credential's base64 members, and save it as UTF-8"
            )
        }
    }

    private init(document: JSONValue, reading: OptionsDocument.Reading = .init(), model: ModelLookup) throws {
        if Self.isClientData(document) {
            self.init(kind: "clientData", "client data")
            include(Self(clientData: document))
        } else if let credential = JSONField(document).firstCredential(depth: 0) {
            try self.init(credential: credential, model: model)
        } else {
            try self.init(OptionsDocument(document, expecting: nil, sought: "options or response", reading: reading))
        }
    }

    /// Explains one decoded base64 value. Nil unless `bytes` are well-formed as one of the three binary members of a
    /// response.
    private init?(value bytes: Bytes, model: ModelLookup) {
        if let object = AttestationObject(bytes.data) {
            self.init(kind: "attestationObject", "attestation object")
            let data = Self(authenticatorData: object.authenticatorData.raw, in: object, origin: nil, model: model)
            include(data ?? Self(), as: "authenticatorData")
            include(Self(statement: object.statement, format: object.format), as: "attestation")
        } else if let document = try? JSONValue(parsing: bytes) {
            guard let explained = try? Self(document: document, model: model) else { return nil }
            self = explained
        } else if let data = AuthenticatorData(bytes), data.flags.rawValue & Self.reservedFlags == 0 {
            self.init(kind: "authenticatorData", "authenticator data")
            include(Self(authenticatorData: bytes, in: nil, origin: nil, model: model) ?? Self())
        } else {
            return nil
        }
    }

    /// No key sets these. Without that test, a quarter of all 37-byte values would pass for authenticator data.
    private static let reservedFlags: UInt8 = 0x22

    private static func isClientData(_ document: JSONValue) -> Bool {
        ["type", "challenge", "origin"].allSatisfy { document[$0]?.string != nil }
    }
}

extension JSONField {
    /// The first object, at or below this one, that is a credential: it or its `response` has client data.
    fileprivate func firstCredential(depth: Int) -> JSONField? {
        guard depth <= Limit.nesting else { return nil }
        if (self["response"]?["clientDataJSON"] ?? self["clientDataJSON"]) != nil { return self }
        for child in children {
            if let credential = child.firstCredential(depth: depth + 1) { return credential }
        }
        return nil
    }
}
