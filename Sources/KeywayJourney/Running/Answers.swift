/// Answers given beforehand, by a callback's prompt or its type. An array gives one element each time it is asked.
package struct Answers: Sendable {
    private static let codeWords = [
        "code", "otp", "one time", "one-time", "onetime", "token", "verification", "einmal", "código", "codice",
    ]
    /// What PingAM's own nodes ask for a name and a password with.
    private static let defaultPrompts = ["NameCallback": ["user name", "username"], "PasswordCallback": ["password"]]

    /// Whether another process may have answered earlier steps, so that no prompt is known to be the first of its type.
    package var joinsMidway = false
    private var values: [String: JSONValue] = [:]
    /// For each type whose answer has been used, what the callback that got it is called.
    private var served: [String: [String]] = [:]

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
            if let list = values[key]?.array { values[key] = JSONValue(Array(list.dropFirst())) }
            return value
        }
        return nil
    }

    /// The answer under one of the callback's own `names`, or else the one under its type.
    ///
    /// An answer under a type serves only the first prompt that takes it, since PingAM asks for a password and for a
    /// one-time code in the same type. The code may come first, so a prompt that reads like one cannot be that first.
    mutating func take(_ names: [String], orTypeOf callback: Callback, in step: ContinueNode) -> JSONValue? {
        if let value = take(names) { return value }
        if joinsMidway, Self.mayAskForCode(callback, in: step) { return nil }
        let type = Self.key(callback.type)
        let asker = names.map(Self.key) + ((callback as? ConfirmationCallback)?.options ?? [])
        if let first = served[type] {
            guard first == asker || values[type]?.array != nil else { return nil }
        } else if callback is PasswordCallback, Self.readsLikeCode(callback) {
            return nil
        }
        served[type] = asker
        return take([type])
    }

    /// Whether the user asks for a lone button by its label. An answer under its type may be meant for another
    /// confirmation, and must not skip the key.
    mutating func presses(_ button: ConfirmationCallback) -> Bool { take(button.options)?.lenientBool == true }

    /// Whether there is an answer under `name`.
    func has(_ name: String) -> Bool { next(Self.key(name)) != nil }

    private func next(_ key: String) -> JSONValue? { values[key].flatMap { $0.array.map(\.first) ?? $0 } }

    /// Whether a name or password callback may be asking for something else. It is not if it has a default prompt, or
    /// is on a page with one name and one password.
    private static func mayAskForCode(_ callback: Callback, in step: ContinueNode) -> Bool {
        guard let defaults = defaultPrompts[callback.type], !defaults.contains(key(callback.prompt)) else {
            return false
        }
        let isSignInPage = step.all(NameCallback.self).count == 1 && step.all(PasswordCallback.self).count == 1
        return !isSignInPage || readsLikeCode(callback)
    }

    private static func readsLikeCode(_ callback: Callback) -> Bool {
        codeWords.contains(where: key(callback.prompt).contains)
    }

    /// A name in lower case and without a closing colon, since prompts differ in both between versions.
    private static func key(_ name: String) -> String {
        let text = name.trimmed.lowercased()
        return text.hasSuffix(":") ? String(text.dropLast()).trimmed : text
    }
}
