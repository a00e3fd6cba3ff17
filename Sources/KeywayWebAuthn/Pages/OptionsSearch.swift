import Glibc

/// Finds the sets of options that are written out in scripts and attributes, in one pass and without running anything.
struct OptionsSearch {
    struct Source: Sendable {
        let text: String
        /// Where it is, such as `script[2]`.
        let place: String
        /// What the page calls it.
        let label: String
    }

    /// A brace that is still open.
    private struct Brace {
        /// The script from the brace on; nil once it has been read as a literal.
        var text: ArraySlice<UInt8>?
        /// The variable or member that it is given to.
        let name: String?
        let setsBefore: Int
        /// Whether it starts a `${…}` in a template, whose text goes on after it.
        var isSubstitution = false
        /// Whether it has `mediation: "conditional"`.
        var isConditional = false
    }

    private(set) var found: [JSONField] = []
    /// The first variable or member that is named after a challenge, and is given a string or a list.
    private(set) var challengeName: String?
    private let keycloak: Keycloak
    private let inputName: String
    /// How many more bytes may be read as literals. One that is inside another is read twice, so this keeps the time linear.
    private var budget: Int

    init(_ sources: [Source], inputs: [Page.Input], name: String) throws {
        (keycloak, inputName) = (Keycloak(inputs: inputs), name)
        budget = sources.reduce(65536 + 4 * keycloak.allowListSize) { $0 + 2 * $1.text.utf8.count }
        for source in sources { try search(source, depth: 0) }
    }

    private mutating func search(_ source: Source, depth: Int) throws {
        var script = ScriptLiteral(rest: ArraySlice(source.text.utf8))
        var (braces, declared): ([Brace], JSONValue) = ([], [:])
        // The last two words or strings, and the first byte of the last token.
        var (name, nameBefore, previous) = ("", "", UInt8(ascii: ";"))
        while let next = script.peek() {
            let closed = next == UInt8(ascii: "}") ? braces.popLast() : nil
            let byte = closed?.isSubstitution == true ? UInt8(ascii: "`") : next
            defer { previous = byte }
            guard !byte.isWordCharacter else {
                (nameBefore, name) = (name, script.word())
                continue
            }
            let text = script.rest
            script.rest.removeFirst()
            switch Unicode.Scalar(byte) {
            case "\"", "'", "`":
                (nameBefore, name) = (name, script.text(upTo: byte) ?? "")
                if nameBefore == "mediation", previous.isAmong(":"), name == "conditional", !braces.isEmpty {
                    braces[braces.count - 1].isConditional = true
                }
                guard depth < 3, name.mentions("hallenge") else { continue }
                let label = previous.isAmong(":=") ? nameBefore : source.label
                try search(Source(text: name, place: source.place, label: label), depth: depth + 1)
            case "{":
                let owner = previous.isAmong(":=") ? name : nil
                braces.append(
                    Brace(text: text, name: owner, setsBefore: found.count, isSubstitution: previous.isAmong("`")))
                if braces.count > Limit.pageNesting { throw excess("braces nested over \(Limit.pageNesting) deep") }
            case "}":
                guard let closed, closed.isConditional, found.count > closed.setsBefore else { continue }
                completeLastSet("mediation", with: "conditional")
            case "/": if previous.isAmong("(,=:[!&|?{;>") || name == "return" { script.skipPattern() }
            case "(": if name == "push" { try noteAddition(to: nameBefore, from: script.rest) }
            case ":", "=":
                guard previous.isWordCharacter || previous.isQuote else { continue }
                if challengeName == nil, name.isNamedAfterChallenge, script.peek()?.isAmong("\"'[") == true {
                    challengeName = name
                }
                if byte == UInt8(ascii: ":"), name == "challenge", let brace = braces.last, let text = brace.text {
                    braces[braces.count - 1].text = nil
                    if let object = try literal(text) { try consider(object, at: brace, in: source) }
                } else if ["let", "var", "const"].contains(nameBefore), Keycloak.names.contains(name) {
                    guard let value = try literal(script.rest), !value.isComputed else { continue }
                    // Which of two values counts is the script's to decide.
                    declared[name] = declared[name] ?? value == value ? value : ScriptLiteral.computed
                } else if byte == UInt8(ascii: "=") {
                    try noteAddition(to: name, from: script.rest)
                }
            default: break
            }
        }
        if keycloak.options(from: declared) != nil {
            try consider(declared, at: Brace(name: nil, setsBefore: found.count), in: source)
        }
    }

    /// Keeps an object whose challenge is written out, if it has a member that only WebAuthn has or is named after it.
    private mutating func consider(_ object: JSONValue, at brace: Brace, in source: Source) throws {
        let translated = keycloak.options(from: object)
        let path = source.place + (brace.name.map { $0.isEmpty ? "" : "." + $0.truncated(toBytes: 64) } ?? "")
        let options = JSONField(translated ?? object, path: path)
        guard let challenge = options["challenge"], challenge.value != "", challenge.value != ScriptLiteral.computed,
            challenge.value.string != nil || (try? challenge.bytes())?.isEmpty == false
        else { return }
        let label = (brace.name ?? source.label).truncated(toBytes: 64).looseSpelling
        let members = ["pubKeyCredParams", "rp", "rpId", "allowCredentials", "userVerification", "extensions"]
        let labels = ["publickey", "webauthn", "fido", "passkey"]
        guard members.contains(where: { options[$0] != nil }) || labels.contains(where: label.mentions) else { return }
        if translated != nil { try spend(keycloak.allowListSize) }
        // What was found inside options, such as in a user's name, is only their data.
        found = found.prefix(brace.setsBefore) + [options]
        guard found.count <= Limit.optionSets else { throw excess("over \(Limit.optionSets) sets of options") }
    }

    /// A statement that writes credentials out for a list, after the options, makes that list one that the script computes.
    private mutating func noteAddition(to list: String, from text: ArraySlice<UInt8>) throws {
        guard ["allowCredentials", "excludeCredentials"].contains(list), let entries = try literal(text),
            !entries.isComputed, ![[], .null].contains(entries)
        else { return }
        completeLastSet(list, with: ScriptLiteral.computed)
    }

    /// Gives the last set of options a member that it lacks, or has empty.
    private mutating func completeLastSet(_ name: String, with value: JSONValue) {
        guard let last = found.last, last[name]?.value ?? [] == [] else { return }
        found[found.count - 1] = JSONField(last.value.merging([(name, value)]), path: last.path)
    }

    private mutating func literal(_ text: ArraySlice<UInt8>) throws -> JSONValue? {
        var reader = ScriptLiteral(rest: text.prefix(Limit.documentBytes))
        let value = reader.value(depth: 0)
        try spend(reader.rest.startIndex - text.startIndex)
        return value
    }

    private mutating func spend(_ bytes: Int) throws {
        budget -= bytes
        if budget < 0 { throw excess("too many large objects with a challenge") }
    }

    private func excess(_ what: String) -> KeywayError {
        KeywayError(
            .limitExceeded, "\(inputName) is past a limit: it has \(what)", remedy: "check that it is the right page")
    }
}

extension String {
    /// `contains`, by bytes, which is many times quicker on a long script.
    func mentions(_ word: String) -> Bool { withCString { strstr($0, word) != nil } }

    /// Whether this is a name such as `data-challenge`, and not OAuth's `code_challenge` or a captcha's.
    var isNamedAfterChallenge: Bool {
        utf8.count <= 64 && mentions("hallenge") && !["code", "aptcha", " "].contains(where: mentions)
    }
}
