import Keyway

/// One member of what is posted back: where its value comes from, and how it is written.
struct CredentialField {
    private enum Source {
        case credential
        case member(String)
        /// A value of the server's reply, until ``resolve(in:form:)`` has made it a fixed one.
        case input(String)
        case fixed(JSONValue)
    }

    private enum Encoding: String {
        case base64, hex, string
    }

    static let topMembers = ["id", "rawId", "type", "response", "authenticatorAttachment", "clientExtensionResults"]
    private static let byteMembers = [
        "rawId", "clientDataJSON", "authenticatorData", "attestationObject", "signature", "userHandle", "publicKey",
    ]
    private static let members = topMembers + byteMembers.dropFirst() + ["transports", "publicKeyAlgorithm"]

    let name: String
    private var source: Source
    private var encoding: Encoding?

    init(name: String, value: String) { (self.name, source) = (name, .fixed(JSONValue(value))) }

    /// Reads `NAME=TEXT`. An error does not repeat it, since it may be a password.
    init(setting text: String) throws {
        let (name, value) = text.halves(at: text.utf8.firstIndex(of: UInt8(ascii: "=")))
        guard let value else { throw KeywayError(.usage, "--set takes NAME=TEXT") }
        self.init(name: name, value: value)
    }

    /// Reads `NAME[=SOURCE[:AS]]`.
    init(parsing text: String) throws {
        let (name, given) = text.halves(at: text.utf8.firstIndex(of: UInt8(ascii: "=")))
        let whole = given ?? name
        let (head, suffix) = whole.halves(at: whole.utf8.lastIndex(of: UInt8(ascii: ":")))
        (self.name, encoding) = (name, suffix.flatMap(Encoding.init))
        // A page's own names may have colons, so only a known AS is taken off.
        let word = encoding == nil ? whole : head
        func mistake(_ fault: String, _ remedy: String) -> KeywayError {
            KeywayError(.usage, "--field \(name.quoted) \(fault)", remedy: remedy)
        }
        if given == nil, encoding != nil { throw mistake("has an AS but no SOURCE", "write NAME=SOURCE:AS") }
        if Self.members.contains(word) {
            source = .member(word)
        } else if given == nil || word == "credential" {
            source = .credential
        } else if word.hasPrefix("input.") {
            source = .input(String(word.dropFirst("input.".count)))
            return
        } else if let suffix, encoding == nil {
            throw mistake("has the unknown AS \(suffix.quoted)", "write base64, hex or string")
        } else {
            let known = Self.members.joined(separator: ", ")
            throw mistake("has the unknown SOURCE \(word.quoted)", "write credential, input.PATH, or one of: \(known)")
        }
        let isBytes = word == "id" || Self.byteMembers.contains(word)
        let holdsBytes = ["credential", "response", "clientExtensionResults"].contains(word)
        if let encoding, !isBytes, encoding == .hex || encoding == .base64 && !holdsBytes {
            throw mistake("asks for \(word) as \(encoding), but that is not bytes", "leave out :\(encoding)")
        }
    }

    /// Looks an `input.PATH` up. On a page, the inputs of `form` come first.
    mutating func resolve(in reply: OptionsDocument, form: Page.Form?) throws {
        guard case .input(let path) = source else { return }
        let onPage = reply.page?.value(named: path, preferring: form)
        let steps = path.split(whereSeparator: ".[]".contains).map(String.init)
        let inJSON = steps.reduce(Optional(reply.reply)) { value, step in
            value?[step] ?? UInt16(step).flatMap { value?.array?.dropFirst(Int($0)).first }
        }
        guard var value = onPage.map({ JSONValue($0) }) ?? inJSON, !steps.isEmpty else {
            let kind = reply.page == nil ? "member" : "input or meta element"
            throw KeywayError(
                .invalidInput,
                "--field \(name.quoted) needs the \(kind) \(path.quoted), which the server's reply lacks",
                remedy: "check that name, or give the value with --set")
        }
        if encoding == .base64 || encoding == .hex {
            value = .base64URL(try JSONField(value, path: "input." + path).bytes())
        }
        source = .fixed(value)
    }

    /// Nil if the credential lacks the member.
    func value(in credential: JSONValue) -> JSONValue? {
        let value: JSONValue? =
            switch source {
            case .credential: credential
            case .member(let member): credential[member] ?? credential["response"]?[member]
            case .fixed(let value): value
            case .input: nil
            }
        return value.map(encoded)
    }

    private func encoded(_ value: JSONValue) -> JSONValue {
        guard let encoding else { return value }
        if encoding == .string { return JSONValue(value.string ?? value.description) }
        if let bytes = value.string.flatMap({ Bytes(base64: $0) }) {
            return JSONValue(encoding == .hex ? bytes.hex : bytes.base64)
        }
        // The last four are the bytes among the extensions' results.
        let names = Self.byteMembers + ["first", "second", "blob", "getCredBlob"]
        let changed = (value.members ?? []).filter { $1.members != nil || names.contains($0) }
        return value.merging(changed.map { ($0, encoded($1)) })
    }
}

extension String {
    /// The text before the byte at `index`, and after it. With no index, the whole and nil.
    fileprivate func halves(at index: Index?) -> (String, String?) {
        guard let index else { return (self, nil) }
        return (
            String(decoding: utf8[..<index], as: UTF8.self), String(decoding: utf8[index...].dropFirst(), as: UTF8.self)
        )
    }
}
