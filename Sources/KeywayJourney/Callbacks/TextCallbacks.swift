/// Asks for a user name, a one-time code or a recovery code.
public final class NameCallback: Callback, @unchecked Sendable {
    /// The name or the code that the user gives. Set it to answer.
    public var name: String {
        get { inputText }
        set { inputText = newValue }
    }
}

/// Asks for a password, or another secret that is not to be shown.
public final class PasswordCallback: Callback, @unchecked Sendable {
    /// The password that the user gives. Set it to answer.
    public var password: String {
        get { inputText }
        set { inputText = newValue }
    }
}

/// Asks for any text.
public final class TextInputCallback: Callback, @unchecked Sendable {
    /// What the server suggests.
    public var defaultText: String { outputText("defaultText") }
    /// The text that the user gives. Set it to answer.
    public var text: String {
        get { inputText }
        set { inputText = newValue }
    }
}

/// Carries a value that the user does not see, such as the outcome of WebAuthn.
public final class HiddenValueCallback: Callback, @unchecked Sendable {
    /// What the value is for, such as `webAuthnOutcome`.
    public var valueId: String { outputText("id") }
    /// What goes to the server, which presets it to ``valueId``.
    public var value: String {
        get { inputText }
        set { inputText = newValue }
    }

    /// Whether this is the field that takes the outcome of a WebAuthn ceremony.
    public var isWebAuthnOutcome: Bool { valueId == WebAuthnCallback.outcomeID }

    /// The `otpauth:`, `pushauth:` or `mfauth:` URI with which the server registers an authenticator app; nil if this
    /// callback carries none. It holds a secret that the server sends only now, so show it before you submit the step.
    public var authenticatorURI: String? {
        for text in [outputText("value"), inputText] {
            let starts = ["otpauth://", "pushauth://", "mfauth://"].compactMap { text.firstRange(of: $0)?.lowerBound }
            if let start = starts.min() { return String(text[start...].prefix { $0 != "\"" }).trimmed }
        }
        return nil
    }

    /// Sets the value that goes to the server.
    public func setValue(_ value: String) { self.value = value }
}

/// Asks the user to choose a security question and to answer it.
public final class KbaCreateCallback: Callback, @unchecked Sendable {
    /// The questions on offer.
    public var predefinedQuestions: [String] { outputList("predefinedQuestions") }
    /// Whether the user may write another.
    public var allowUserDefinedQuestions: Bool { outputFlag("allowUserDefinedQuestions") }
    /// The text of the question.
    public var selectedQuestion: String {
        get { input(suffix: "question")?.string ?? "" }
        set { setInput(JSONValue(newValue), suffix: "question") }
    }
    /// The user's answer to the selected question.
    public var selectedAnswer: String {
        get { input(suffix: "answer")?.string ?? "" }
        set { setInput(JSONValue(newValue), suffix: "answer") }
    }
}
