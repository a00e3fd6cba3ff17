/// Answers given beforehand, by a callback's prompt or its type. An array gives one element each time it is asked.
package struct Answers: Sendable {
    private var values: [String: JSONValue] = [:]
    private var used: Set<String> = []

    package init() {}

    package init(_ document: JSONValue) throws {
        guard let members = document.members else {
            throw KeywayError(
                .invalidInput, "the answers are not a JSON object",
                remedy: #"write them as {"User Name": "alice", "PasswordCallback": "…"}"#)
        }
        for (name, value) in members { values[Self.key(name)] = value }
    }

    /// The answer under the first of `names` that has one.
    mutating func take(_ names: [String]) -> JSONValue? {
        for key in names.map(Self.key) where !key.isEmpty {
            guard let value = next(key) else { continue }
            if let list = values[key]?.array {
                values[key] = JSONValue(Array(list.dropFirst()))
            } else {
                used.insert(key)
            }
            return value
        }
        return nil
    }

    /// Whether the user asks for a side button, by its label or its type. An index that has already answered another
    /// confirmation was meant for that one.
    mutating func presses(_ button: ConfirmationCallback) -> Bool {
        let (label, type) = (button.options.first ?? "", Self.key(button.type))
        if let wish = take([label]) { return wish.lenientBool == true }
        guard let value = next(type), value == JSONValue(label) || (value == 0 && !used.contains(type)) else {
            return false
        }
        return take([type]) != nil
    }

    /// Whether there is an answer under `name`.
    func has(_ name: String) -> Bool { next(Self.key(name)) != nil }

    /// Drops a used answer for `NameCallback`. A recovery code is asked for in one too, and must not get the user name.
    mutating func forgetUserName() { if used.contains("namecallback") { values["namecallback"] = nil } }

    private func next(_ key: String) -> JSONValue? { values[key].flatMap { $0.array.map(\.first) ?? $0 } }

    /// A name in lower case and without a closing colon, since prompts differ in both between versions.
    private static func key(_ name: String) -> String {
        let text = name.trimmed.lowercased()
        return text.hasSuffix(":") ? String(text.dropLast()).trimmed : text
    }
}
