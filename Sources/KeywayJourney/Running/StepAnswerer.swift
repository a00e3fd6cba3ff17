/// A callback of another module, which a signing key answers.
package protocol SigningKeyCallback {
    /// What to suggest if the server refuses the step, although the key answered.
    var remedyIfRefused: Remedy { get }
    /// If it throws, it has put its error into the callback.
    func answerWithKey() async throws
}

/// Fills in steps for the command line: from stored answers, from the terminal, and with keys.
package struct StepAnswerer {
    /// Something for the user to read. Its text comes from the server.
    package enum Notice {
        case message(String, MessageType)
        case recoveryCodes(RecoveryCodes)
        /// The address that the user must open in a browser.
        case redirect(String)
        /// Keyway's own note on something that it could not do.
        case warning(String)
        /// A ceremony failed, and the journey goes on with that outcome.
        case failure(KeywayError)
    }

    package var deviceName: String?
    package var usesRecoveryCode = false
    /// Draws a QR code for a terminal. If it is set, a step that carries an authenticator app's secret is not
    /// answered until that has been shown. It is nil where the caller has the step itself.
    package var drawQRCode: ((String) throws -> String)?

    var answers: Answers
    let terminal: Terminal?
    let notify: (Notice) -> Void
    var shownSecrets: Set<String> = []
    private var repetition = Repetition()

    package init(answers: Answers, terminal: Terminal?, notify: @escaping (Notice) -> Void) {
        self.answers = answers
        self.terminal = terminal
        self.notify = notify
    }

    /// Fills in every callback. If a ceremony fails, its error is put into the step for the server, and returned.
    /// Throws if the step cannot be answered.
    package mutating func answer(_ node: ContinueNode) async throws -> KeywayError? {
        Trace.log("the step has \(node.callbacks.map(\.type).joined(separator: ", "))")
        try requireReadableWebAuthn(in: node)
        let button = node.sideButton
        let isPressed = button.map { answers.presses($0) || (usesRecoveryCode && !node.isWait) } ?? false
        // What is asked and the stored answers to it identify the step, should it come again.
        var (asked, stored): ([String], [String]) = ([], [])
        var open: [Question] = []
        var lead = ""
        if let terminal, let header = node.header, !header.isEmpty { terminal.write(header.printableLine + "\n") }
        let protect = ProtectStep(node)
        if let protect { answer(protect) }
        for callback in node.callbacks where callback !== button && protect?.includes(callback) != true {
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
            return nil
        }
        try await showAuthenticatorSecret(in: node, unanswered: open, hasStoredAnswers: !stored.isEmpty)
        for question in open { try await ask(question) }
        return try await runCeremonies(in: node)
    }

    /// The likeliest cause if the server refuses what a key made, since the server never says. Nil for a step that
    /// used no key.
    func remedyIfRefused(_ node: ContinueNode) -> Remedy? {
        guard node.sideButton?.selectedIndex == nil else { return nil }
        guard node.all(WebAuthnCallback.self).isEmpty else {
            return Remedy(
                "if the node has Origin domains, they must include the origin", adding: "; --origin claims another")
        }
        return node.all((any SigningKeyCallback).self).first?.remedyIfRefused
    }

    /// Puts a stored answer into the callback, and returns it. Throws for a callback that nothing can answer.
    private mutating func fillFromAnswers(_ callback: Callback, _ question: Question?, in node: ContinueNode) throws
        -> JSONValue?
    {
        if let question {
            guard let value = answers.take(question.names, orTypeOf: callback, in: node) else { return nil }
            try question.set(value)
            return value
        }
        guard callback.hasInputs, !(callback is any SigningKeyCallback), !callback.isOutcome(in: node) else {
            return nil
        }
        guard let value = answers.take([callback.outputText("id"), callback.prompt], orTypeOf: callback, in: node)
        else {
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
            let type = question.callback.type
            let namePrompt =
                "give its answer under the prompt: the one under \(type.quoted) serves one prompt, and no one-time code"
            throw KeywayError(
                .answerNeeded, "the journey asks for \(question.label), and there is no terminal to ask on",
                remedy: answers.has(type)
                    ? Remedy(namePrompt, hint: "in the file of --answers, \(namePrompt)")
                    : Remedy(
                        "give the answer beforehand, under the prompt or the type",
                        hint: "give the answer in a file with --answers, under the prompt or the type"))
        }
        question.acceptDefault()
    }

    /// Runs the step's WebAuthn and binding ceremonies, and returns the error of one that failed. At a terminal, the
    /// user is then offered the recovery-code button.
    private func runCeremonies(in node: ContinueNode) async throws -> KeywayError? {
        do {
            for callback in node.callbacks {
                switch callback {
                case let request as WebAuthnRegistrationCallback:
                    try await request.register(node: node, deviceName: deviceName, usePasskeysIfAvailable: true)
                case let request as WebAuthnAuthenticationCallback:
                    try await request.authenticate(node: node, usePasskeysIfAvailable: true)
                default: try await (callback as? any SigningKeyCallback)?.answerWithKey()
                }
            }
            return nil
        } catch {
            let failure = KeywayError(error)
            if let terminal, let button = node.sideButton, failure.code != .cancelled {
                terminal.write(failure.message + "\n")
                if try await terminal.confirm("\(button.options.joined())?".printableLine) {
                    button.selectedIndex = 0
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
}

extension ContinueNode {
    var isWait: Bool { !all(PollingWaitCallback.self).isEmpty }
}

extension Callback {
    fileprivate var hasInputs: Bool { json["input"]?.array?.isEmpty == false }

    fileprivate func isOutcome(in node: ContinueNode) -> Bool {
        self === WebAuthnCallback.outcomeField(among: node.callbacks)
    }

    /// What an error calls a callback that asks no question.
    fileprivate func name(in node: ContinueNode) -> String {
        if isOutcome(in: node), let request = node.all(WebAuthnCallback.self).first {
            return "\(Swift.type(of: request))"
        }
        return outputText("id").isEmpty ? type : "\(outputText("id").quoted) (\(type))"
    }
}
