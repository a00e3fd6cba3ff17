import FoundationEssentials

/// What an HTML page holds for a ceremony: the texts that may have options in them, and its forms.
package struct Page: Sendable {
    package struct Input: Sendable {
        package let name: String
        package let value: String
        /// Whether a browser posts it without the user's doing.
        package let isHidden: Bool
        /// The index of the form that it is inside, and the id that its `form` attribute names instead.
        fileprivate let owner: (index: Int?, id: String?)
    }

    package struct Form: Sendable {
        package fileprivate(set) var inputs: [Input] = []
        let action: String
        /// The address of the page's `<base>`.
        fileprivate(set) var base: String?
    }

    package private(set) var forms: [Form] = []
    private(set) var inputs: [Input] = []
    private var metas: [String: String] = [:]
    /// The attributes and scripts that mention a challenge, in the document's order.
    private(set) var sources: [OptionsSearch.Source] = []
    /// The first attribute, input or meta element that is named after a challenge.
    private(set) var challengeName: String?

    init(_ html: Bytes, name: String) throws {
        var page = Page()
        var (formIDs, openForm, base): ([String: Int], Int?, String?) = ([:], nil, nil)
        var (script, scriptID, scriptCount, inertDepth) = (Bytes(), "", 0, 0)
        try HTMLReader.read(html, name: name) { event in
            switch event {
            case .rawText(let piece): script += piece
            case .end("script"):
                page.add(String(decoding: script, as: UTF8.self), at: "script[\(scriptCount)]", label: scriptID)
            case .end("form"): openForm = nil
            case .end("template"), .end("textarea"): inertDepth -= 1
            case .end: break
            case .start(let tag, let attributes):
                func attribute(_ name: String) -> String? { attributes.first { $0.name == name }?.value }
                let name = attribute("name")
                for (key, value) in attributes {
                    let label = ["value", "content"].contains(key) ? name ?? attribute("id") ?? key : key
                    page.add(value, at: "\(tag.truncated(toBytes: 64))[\(label.truncated(toBytes: 64))]", label: label)
                }
                switch tag {
                case "script": (script, scriptID, scriptCount) = ([], attribute("id") ?? "", scriptCount + 1)
                case _ where inertDepth > 0: break
                case "base": base = base ?? attribute("href")
                case "meta": if let name, page.metas[name] == nil { page.metas[name] = attribute("content") }
                case "form":
                    openForm = page.forms.count
                    if let id = attribute("id"), formIDs[id] == nil { formIDs[id] = openForm }
                    page.forms.append(Form(action: attribute("action") ?? ""))
                case "input", "textarea", "select", "button":
                    guard let name, !name.isEmpty else { break }
                    let isHidden = attribute("type")?.lowercased() == "hidden" && attribute("disabled") == nil
                    let (value, owner) = (attribute("value") ?? "", (openForm, attribute("form")))
                    page.inputs.append(Input(name: name, value: value, isHidden: isHidden, owner: owner))
                default: break
                }
                if tag == "template" || tag == "textarea" { inertDepth += 1 }
            }
        }
        self = page
        for input in inputs {
            if let index = input.owner.id.map({ formIDs[$0] }) ?? input.owner.index {
                forms[index].inputs.append(input)
            }
        }
        for index in forms.indices { forms[index].base = base }
    }

    private init() {}

    /// The value of the first input of that name, or else of the first such meta element.
    package func value(named name: String) -> String? { inputs.first { $0.name == name }?.value ?? metas[name] }

    private mutating func add(_ text: String, at place: @autoclosure () -> String, label: String) {
        if text.mentions("hallenge") { sources.append(OptionsSearch.Source(text: text, place: place(), label: label)) }
        if challengeName == nil, !text.isEmpty, label.isNamedAfterChallenge { challengeName = label }
    }
}

extension Page.Form {
    /// Where the form posts to. Throws unless that is on `origin`, and the same whatever the page's own address is.
    package func address(on origin: Origin) throws -> String {
        let subject = "the form's address \(action.quoted)"
        let addresses = ["/", "/a/b/c/d/e/f/g/h?i"].map { path in
            let page = URL(string: origin.description + path)
            return Self.resolve(action, from: action.trimmed.isEmpty ? page : Self.resolve(base ?? "", from: page))
        }
        guard let url = addresses[0], (try? Origin(url: url.absoluteString)) == (try Origin(url: origin.description)),
            let parts = URLComponents(url: url, resolvingAgainstBaseURL: true)
        else {
            throw KeywayError(
                .originRefused, "\(subject) is not on the origin \(origin)",
                remedy: "check that the origin is where the page came from")
        }
        guard addresses[1] == url else {
            throw KeywayError(
                .invalidInput, "\(subject) is relative to the page's own, which Keyway does not know",
                remedy: "leave out --action, and work it out from the address that the page came from")
        }
        // Built on the origin itself, so that no other parser can read another host in it.
        let path = parts.percentEncodedPath.isEmpty ? "/" : parts.percentEncodedPath
        return try Origin(url: origin.description).description + path
            + (parts.percentEncodedQuery.map { "?" + $0 } ?? "")
    }

    /// As in a browser, tabs and line ends are dropped, and a backslash before the query is a slash.
    private static func resolve(_ address: String, from base: URL?) -> URL? {
        let text = address.trimmed.filter { $0 != "\t" && !$0.isNewline }.prefix { $0 != "#" }
        let path = text.prefix { $0 != "?" }
        let cleaned = String(path.replacing("\\", with: "/") + text[path.endIndex...])
        return cleaned.isEmpty ? base : URL(string: cleaned, relativeTo: base)?.absoluteURL
    }
}
