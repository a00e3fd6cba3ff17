import FoundationEssentials

/// What an HTML page holds for a ceremony: the texts that may have options in them, and its forms.
package struct Page: Sendable {
    package struct Input: Sendable {
        package let name: String
        /// Nil for a text area or a menu, whose value is not in its tag.
        package let value: String?
        /// Whether a browser posts it without the user's doing.
        package let isHidden: Bool
        /// The index of the form that it is inside, and the id that its `form` attribute names instead.
        fileprivate let owner: (index: Int?, id: String?)
    }

    package struct Form: Sendable {
        package fileprivate(set) var inputs: [Input] = []
        let action: String
    }

    package private(set) var forms: [Form] = []
    private(set) var inputs: [Input] = []
    private var metas: [String: String] = [:]
    /// The address of the page's `<base>`.
    private var base: String?
    /// The attributes and scripts that mention a challenge, in the document's order.
    private(set) var sources: [OptionsSearch.Source] = []
    /// The first attribute, input or meta element that is named after a challenge.
    private(set) var challengeName: String?

    static func read(_ html: Bytes, name: String) throws -> Page {
        var page = Page()
        var (formIDs, openForm, scriptID, scriptCount): ([String: Int], Int?, String, Int) = ([:], nil, "", 0)
        // For each open element: whether what is inside is no part of the page, and whether it is disabled.
        var open: [(isInert: Bool, isDisabled: Bool)] = []
        try HTMLReader { event in
            let (isInert, isInDisabled) = open.last ?? (false, false)
            switch event {
            case .script(let text): page.add(text, at: "script[\(scriptCount)]", label: scriptID)
            case .formEnd: if !isInert { openForm = nil }
            case .end: _ = open.popLast()
            case .start(let tag, let attributes):
                func attribute(_ name: String) -> String? { attributes.first { $0.name == name }?.value }
                let name = attribute("name")
                let isDisabled = isInDisabled || ["fieldset", "input"].contains(tag) && attribute("disabled") != nil
                open.append((isInert || ["template", "textarea", "noscript"].contains(tag), isDisabled))
                for (key, value) in attributes {
                    let label = ["value", "content"].contains(key) ? name ?? attribute("id") ?? key : key
                    page.add(value, at: "\(tag.truncated(toBytes: 64))[\(label.truncated(toBytes: 64))]", label: label)
                }
                switch tag {
                case "script": (scriptID, scriptCount) = (attribute("id") ?? "", scriptCount + 1)
                case _ where isInert: break
                case "base": page.base = page.base ?? attribute("href")
                case "meta": if let name, page.metas[name] == nil { page.metas[name] = attribute("content") }
                case "form" where openForm == nil:
                    openForm = page.forms.count
                    if let id = attribute("id"), formIDs[id] == nil { formIDs[id] = openForm }
                    page.forms.append(Form(action: attribute("action") ?? ""))
                case "input", "textarea", "select", "button":
                    guard let name, !name.isEmpty else { break }
                    let isHidden = tag == "input" && attribute("type")?.lowercased() == "hidden" && !isDisabled
                    let value = ["textarea", "select"].contains(tag) ? nil : attribute("value") ?? ""
                    let owner = (openForm, attribute("form"))
                    page.inputs.append(Input(name: name, value: value, isHidden: isHidden, owner: owner))
                default: break
                }
            }
        }.read(html, name: name)
        for input in page.inputs {
            if let index = input.owner.id.map({ formIDs[$0] }) ?? input.owner.index {
                page.forms[index].inputs.append(input)
            }
        }
        return page
    }

    /// The value of the first input of that name, in `form` or else anywhere, or else of the first such meta element.
    package func value(named name: String, preferring form: Form?) -> String? {
        ((form?.inputs ?? []) + inputs).first { $0.name == name }?.value ?? metas[name]
    }

    private mutating func add(_ text: String, at place: @autoclosure () -> String, label: String) {
        if text.mentions("hallenge") { sources.append(OptionsSearch.Source(text: text, place: place(), label: label)) }
        if challengeName == nil, !text.isEmpty, label.isNamedAfterChallenge { challengeName = label }
    }
}

extension Page {
    /// Where `form` posts to, if the page came from `source`: its whole address, or only its origin. Throws unless that is
    /// on the same origin, and certain.
    package func address(of form: Form, from source: String) throws -> String {
        let (origin, subject) = (try Origin(url: source), "the form's address \(form.action.quoted)")
        let ownPath = source.trimmed.drop { $0 != ":" }.dropFirst("://".count).drop { !"/?#\\".contains($0) }
        // With no path given, two that have nothing in common must lead to the same address.
        let addresses = (ownPath.isEmpty ? ["/", "/a/b/c/d/e/f/g/h?i"] : [ownPath]).map { path in
            let page = Self.resolve(origin.description + path, from: nil)
            return form.action.trimmed.isEmpty
                ? page : Self.resolve(form.action, from: Self.resolve(base ?? "", from: page))
        }
        guard let url = addresses[0], (try? Origin(url: url.absoluteString)) == origin,
            let parts = URLComponents(url: url, resolvingAgainstBaseURL: true)
        else {
            throw KeywayError(
                .originRefused, "\(subject) is not on the origin \(origin)",
                remedy: "check that the origin is where the page came from")
        }
        guard addresses.last == url else {
            throw KeywayError(
                .invalidInput, "\(subject) is relative to the page's own, which Keyway does not know",
                remedy: "give the page's whole address as --origin, such as \(origin)/login or \(origin)/")
        }
        // Built on the origin itself, so that no other parser can read another host in it.
        let path = parts.percentEncodedPath.isEmpty ? "/" : parts.percentEncodedPath
        return origin.description + path + (parts.percentEncodedQuery.map { "?" + $0 } ?? "")
    }

    /// As in a browser, tabs and line ends are dropped, and a backslash before the query is a slash. What a URL may not hold
    /// is escaped here, since `URL` would then escape the existing escapes again.
    private static func resolve(_ address: String, from base: URL?) -> URL? {
        let text = Bytes(address.trimmed.utf8.prefix { !$0.isAmong("#") }.filter { !$0.isAmong("\t\r\n") })
        let query = text.firstIndex(of: UInt8(ascii: "?")) ?? text.endIndex
        let escaped = text.enumerated().map { index, byte in
            if byte.isAmong("\\"), index < query { return "/" }
            let digits = text[index...].prefix(3).dropFirst()
            let isEscape = byte.isAmong("%") && digits.count { $0.isAmong("0123456789abcdefABCDEF") } == 2
            let isPlain = isEscape || byte.isWordCharacter || byte.isAmong("-.~!&'()*+,;=:@/?")
            return isPlain ? String(Unicode.Scalar(byte)) : "%" + [byte].hex.uppercased()
        }.joined()
        return escaped.isEmpty ? base : URL(string: escaped, relativeTo: base)?.absoluteURL
    }
}
