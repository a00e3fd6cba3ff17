/// One value that a callback needs, and how to get it from a file or from a person.
struct Question {
    enum Kind {
        case text(default: String)
        case secret
        case number
        case yesOrNo
        case choice([String], default: Int)
        /// A question of the user's choosing, and its answer.
        case securityQuestion([String], allowsOwn: Bool)
    }

    let callback: Callback
    let prompt: String
    let kind: Kind

    /// The question that a callback puts to the user. Nil if the callback asks nothing that can be typed. `lead` is the
    /// message shown just before it.
    init?(_ callback: Callback, lead: String) {
        var prompt = callback.prompt
        switch callback {
        case is NameCallback, is ValidatedUsernameCallback: kind = .text(default: "")
        case is PasswordCallback, is ValidatedPasswordCallback: kind = .secret
        case let text as TextInputCallback: kind = .text(default: text.defaultText)
        case let text as StringAttributeInputCallback: kind = .text(default: text.value)
        case is NumberAttributeInputCallback: kind = .number
        case is BooleanAttributeInputCallback: kind = .yesOrNo
        case is TermsAndConditionsCallback: (prompt, kind) = ("Accept the terms?", .yesOrNo)
        case let consent as ConsentMappingCallback: (prompt, kind) = (consent.message, .yesOrNo)
        case let choice as ChoiceCallback where !choice.choices.isEmpty:
            kind = .choice(choice.choices, default: choice.defaultChoice)
        case let buttons as ConfirmationCallback where !buttons.options.isEmpty:
            (prompt, kind) = (prompt.isEmpty ? lead : prompt, .choice(buttons.options, default: buttons.defaultOption))
        case let kba as KbaCreateCallback:
            kind = .securityQuestion(kba.predefinedQuestions, allowsOwn: kba.allowUserDefinedQuestions)
        default: return nil
        }
        self.callback = callback
        self.prompt = prompt
    }

    /// What an answers file may call it besides its type, the most exact first.
    var names: [String] { [prompt, (callback as? AttributeInputCallback)?.name ?? ""] }

    var label: String { prompt.isEmpty ? callback.type : "\(prompt.quoted) (\(callback.type))" }

    /// Whether the step may go back without an answer to it. A choice is never made for the user.
    var isOptional: Bool {
        if case .text(let standing) = kind, !standing.isEmpty { return true }
        return (callback as? AttributeInputCallback)?.required == false
    }

    /// Throws if the callback has no input to take the answer, which would otherwise be dropped unnoticed.
    func requireInput() throws {
        guard callback.input(suffix: callback is KbaCreateCallback ? "answer" : "") == nil else { return }
        throw KeywayError(
            .malformedInput, "the step has no input for \(label)", remedy: "pass the server's step on unchanged")
    }

    func acceptDefault() {
        if case .text(let standing) = kind { callback.inputText = standing }
    }

    /// Puts an answer from the file into the callback. Errors do not quote the value,
    /// which may be a secret that was put under the wrong name.
    func set(_ value: JSONValue) throws {
        switch kind {
        case .text, .secret:
            guard let text = value.string ?? value.double.map({ _ in value.description }) else { throw wrong("text") }
            callback.inputText = text
        case .number:
            guard let number = value.double ?? value.string.flatMap({ Double($0.trimmed) }), number.isFinite else {
                throw wrong("a number")
            }
            callback.setInput(value.double == nil ? JSONValue(number) : value)
        case .yesOrNo:
            let word = value.string?.trimmed.lowercased() ?? value.description
            guard let flag = ["true": true, "yes": true, "false": false, "no": false][word] else {
                throw wrong("true or false")
            }
            callback.inputFlag = flag
        case .choice(let choices, _):
            let named = value.string.flatMap { text in
                choices.firstIndex(of: text) ?? choices.firstIndex { $0.lowercased() == text.trimmed.lowercased() }
            }
            guard let index = named ?? value.lenientInt, choices.indices.contains(index) else {
                throw wrong("one of \(choices.map(\.quoted).joined(separator: ", ")), or its index from 0")
            }
            callback.setInput(JSONValue(index))
        case .securityQuestion(let offered, _):
            let listed = value["question"]?.int.flatMap { offered.indices.contains($0) ? offered[$0] : nil }
            guard let question = listed ?? value["question"]?.string, let answer = value["answer"]?.string else {
                throw wrong(#"{"question": "…", "answer": "…"}"#)
            }
            callback.setInput(JSONValue(question), suffix: "question")
            callback.setInput(JSONValue(answer), suffix: "answer")
        }
    }

    func ask(on terminal: Terminal) async throws {
        let title = (prompt.isEmpty ? callback.type : prompt.trimmed).printableLine
        let line = title.hasSuffix(":") || title.hasSuffix("?") ? title + " " : title + ": "
        switch kind {
        case .text(let standing):
            let typed = try await terminal.ask(standing.isEmpty ? line : "\(line)[\(standing)] ")
            callback.inputText = typed.isEmpty ? standing : typed
        case .secret: callback.inputText = try await terminal.ask(line, secret: true)
        case .number:
            while case let typed = try await terminal.ask(line), !(typed.isEmpty && isOptional) {
                if (try? set(JSONValue(typed))) != nil { break }
            }
        case .yesOrNo: callback.inputFlag = try await terminal.confirm(title)
        case .choice(let choices, let standing):
            let suggested = choices.indices.contains(standing) ? standing : nil
            callback.setInput(JSONValue(try await terminal.choose(title, from: choices, default: suggested)))
        case .securityQuestion(let offered, let allowsOwn):
            let own = allowsOwn || offered.isEmpty ? ["Write your own question"] : []
            let index = try await terminal.choose(title, from: offered + own)
            let question = index < offered.count ? offered[index] : try await terminal.ask("Question: ")
            let answer = try await terminal.ask("Answer: ", secret: true)
            try set(.object(["question": question, "answer": answer]))
        }
    }

    private func wrong(_ expected: String) -> KeywayError {
        KeywayError(.invalidInput, "the answer to \(label) must be \(expected)")
    }
}
