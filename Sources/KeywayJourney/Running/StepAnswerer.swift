/// Fills in steps for the command line: from stored answers, from the terminal, and with keys.
package struct StepAnswerer {
    /// Something for the user to read. Its text comes from the server.
    package enum Notice {
        case message(String, MessageType)
        case recoveryCodes(RecoveryCodes)
        /// A ceremony failed, and the journey goes on with that outcome.
        case failure(KeywayError)
    }

    /// How to answer a callback that another module adds.
    package struct Ceremony {
        /// What to suggest if the server refuses the step, although `run` succeeded.
        let remedyIfRefused: String
        /// If it throws, it has put its error into the callback.
        let run: (Callback) async throws -> Void
        /// Called once the answer has been handed on, and was not refused.
        let conclude: (Callback) async throws -> Void

        package init(
            remedyIfRefused: String, run: @escaping (Callback) async throws -> Void,
            conclude: @escaping (Callback) async throws -> Void
        ) {
            self.remedyIfRefused = remedyIfRefused
            self.run = run
            self.conclude = conclude
        }
    }

    package var deviceName: String?
    package var usesRecoveryCode = false
    /// By the callback's type.
    package var ceremonies: [String: Ceremony] = [:]

    var answers: Answers
    let terminal: Terminal?
    let notify: (Notice) -> Void
    private var repetition = Repetition()

    package init(answers: Answers, terminal: Terminal?, notify: @escaping (Notice) -> Void) {
        self.answers = answers
        self.terminal = terminal
        self.notify = notify
    }

    /// Gives the error of a ceremony, which the step now carries to the server. Throws if the step cannot go back.
    package mutating func answer(_ node: ContinueNode) async throws -> KeywayError? {
        try requireReadableWebAuthn(in: node)
        let button = node.sideButton
        let isPressed = button.map { answers.presses($0) || (usesRecoveryCode && !node.isWait) } ?? false
        var (asked, stored): ([String], [String]) = ([], [])
        var open: [Question] = []
        var lead = ""
        if let terminal, let header = node.header, !header.isEmpty { terminal.write(header.printable + "\n") }
        for callback in node.callbacks where callback !== button {
            show(callback)
            if let text = callback as? TextOutputCallback, text.messageType != .script { lead = text.message }
            (callback as? AbstractValidatedCallback)?.validateOnly = false
            let question = Question(callback, lead: lead)
            try question?.requireInput()
            if callback.hasInputs { asked.append(question?.label ?? callback.name(in: node)) }
            if let value = try fillFromAnswers(callback, question, in: node) {
                stored.append(value.description)
            } else if let question, !isPressed {
                open.append(question)
            }
        }
        let shape = asked.isEmpty ? node.callbacks.map { $0.outputText("message") } : asked + stored
        guard node.isWait || repetition.allows(shape, hasStoredAnswers: !stored.isEmpty, isAttended: terminal != nil)
        else { throw stalled(at: node, asking: asked, hasStoredAnswers: !stored.isEmpty) }
        guard !isPressed else {
            button?.selectedIndex = 0
            if !node.isWait { answers.forgetUserName() }
            return nil
        }
        for question in open { try await ask(question) }
        return try await runCeremonies(in: node)
    }

    /// Call it once the step has been handed on, unless the server refused it.
    package func conclude(_ node: ContinueNode) async throws {
        for callback in node.callbacks { try await ceremonies[callback.type]?.conclude(callback) }
    }

    /// The server never says why it refused what a key made, so this names the likeliest cause. Nil for a
    /// step that used no key.
    func remedyIfRefused(_ node: ContinueNode) -> String? {
        guard node.sideButton?.selectedIndex == nil else { return nil }
        guard node.all(WebAuthnCallback.self).isEmpty else {
            return "if the node has Origin domains, they must include the origin; --origin claims another"
        }
        return node.callbacks.compactMap { ceremonies[$0.type]?.remedyIfRefused }.first
    }

    private mutating func fillFromAnswers(_ callback: Callback, _ question: Question?, in node: ContinueNode) throws
        -> JSONValue?
    {
        if let question {
            guard let value = answers.take(question.names) else { return nil }
            try question.set(value)
            return value
        }
        guard callback.hasInputs, ceremonies[callback.type] == nil, !callback.isOutcome(in: node) else { return nil }
        guard let value = answers.take([callback.outputText("id"), callback.prompt, callback.type]) else {
            try (callback as? DeviceProfileCallback)?.collect()
            guard callback is HiddenValueCallback || callback is DeviceProfileCallback else {
                throw unhandled(callback)
            }
            return nil
        }
        let takesText = callback.input()?.string != nil && value.string == nil
        callback.setInput(takesText ? JSONValue(value.description) : value)
        return value
    }

    private func ask(_ question: Question) async throws {
        // A lone button only submits the page.
        if case .choice(let choices, _) = question.kind, choices.count == 1 { return try question.set(0) }
        if let terminal { return try await question.ask(on: terminal) }
        guard question.isOptional else {
            throw KeywayError(
                .answerNeeded, "the journey asks for \(question.label), and there is no terminal to ask on",
                remedy: "give the answer in a file with --answers, under the prompt or the type")
        }
        question.acceptDefault()
    }

    private mutating func runCeremonies(in node: ContinueNode) async throws -> KeywayError? {
        do {
            for callback in node.callbacks {
                switch callback {
                case let request as WebAuthnRegistrationCallback:
                    try await request.register(node: node, deviceName: deviceName, usePasskeysIfAvailable: true)
                case let request as WebAuthnAuthenticationCallback:
                    try await request.authenticate(node: node, usePasskeysIfAvailable: true)
                default: try await ceremonies[callback.type]?.run(callback)
                }
            }
            return nil
        } catch {
            let failure = KeywayError(error)
            if let terminal, let button = node.sideButton, failure.code != .cancelled {
                terminal.write(failure.message + "\n")
                if try await terminal.confirm("\(button.options.joined())?") {
                    button.selectedIndex = 0
                    answers.forgetUserName()
                    return nil
                }
            }
            return failure
        }
    }

    private func show(_ callback: Callback) {
        switch callback {
        case let text as TextOutputCallback:
            if let codes = text.recoveryCodes { notify(.recoveryCodes(codes)) }
            if text.messageType != .script { notify(.message(text.message, text.messageType)) }
        case let terms as TermsAndConditionsCallback: notify(.message(terms.terms, .information))
        case let checked as AbstractValidatedCallback:
            for policy in checked.failedPolicies {
                notify(.message("\(checked.prompt) breaks the rule \(policy)", .error))
            }
        default: break
        }
    }

    /// Without this, a WebAuthn request in a form that Keyway does not know would go back untouched.
    private func requireReadableWebAuthn(in node: ContinueNode) throws {
        guard WebAuthnCallback.outcomeField(among: node.callbacks) != nil, node.all(WebAuthnCallback.self).isEmpty
        else { return }
        throw KeywayError(
            .unhandledCallback, "the step has a HiddenValueCallback for WebAuthn, and no options that Keyway can read")
    }

    private func unhandled(_ callback: Callback) -> KeywayError {
        KeywayError(
            .unhandledCallback,
            "the journey asks for a \(callback.type.truncated(toBytes: 120)), which Keyway cannot handle",
            remedy: "use a journey without it, or give its value in a file with --answers, under its type")
    }

    private func stalled(at node: ContinueNode, asking asked: [String], hasStoredAnswers: Bool) -> KeywayError {
        let what = (asked.isEmpty ? node.callbacks.map(\.type) : asked).joined(separator: ", ")
        return KeywayError(
            .journeyStalled, "the server keeps repeating the step with \(what.isEmpty ? "no callbacks" : what)",
            remedy: hasStoredAnswers
                ? "it may have refused an answer, so that was not sent again; check the answers file"
                : "check the journey for a loop")
    }
}

extension ContinueNode {
    var isWait: Bool { !all(PollingWaitCallback.self).isEmpty }
}

extension Callback {
    fileprivate var hasInputs: Bool { json["input"]?.array?.isEmpty == false }

    fileprivate func isOutcome(in node: ContinueNode) -> Bool {
        self === WebAuthnCallback.outcomeField(among: node.callbacks)
    }

    fileprivate func name(in node: ContinueNode) -> String {
        if isOutcome(in: node), let request = node.all(WebAuthnCallback.self).first {
            return "\(Swift.type(of: request))"
        }
        return outputText("id").isEmpty ? type : "\(outputText("id").quoted) (\(type))"
    }
}
