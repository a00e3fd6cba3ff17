/// The steps that Ping's mobile apps answer with an authenticator app or with PingOne Protect.
extension StepAnswerer {
    /// Shows the secret of an authenticator app on the terminal, and waits before a lone button is pressed. Going on
    /// unseen would register an app that nobody has, so without a terminal only a stored answer lets the step pass.
    mutating func showAuthenticatorSecret(in node: ContinueNode, unanswered: [Question], hasStoredAnswers: Bool)
        async throws
    {
        guard let drawQRCode else { return }
        let secrets = node.all(HiddenValueCallback.self).compactMap(\.authenticatorURI)
        guard !secrets.isEmpty else { return }
        let button = node.all(ConfirmationCallback.self).first { $0 !== node.sideButton }
        let isLone = button?.options.count == 1
        let isAcknowledged =
            button.map { button in
                !unanswered.contains { $0.callback === button } || (isLone && answers.presses(button))
            }
            ?? hasStoredAnswers
        guard let terminal else {
            guard isAcknowledged else {
                throw KeywayError(
                    .answerNeeded, "the journey has a secret for an authenticator app, and no terminal to show it on",
                    remedy: Remedy(
                        "run the journey at a terminal",
                        hint: "run the command at a terminal"
                            + (button?.options.first.map {
                                ", or go on without the secret by giving \(JSONValue([$0: true])) in a file with "
                                    + "--answers"
                            } ?? "")))
            }
            return notify(.warning("the secret for an authenticator app was not shown, as there is no terminal"))
        }
        for secret in secrets where shownSecrets.insert(secret).inserted {
            terminal.write("Scan this code with your authenticator app, or give it the address below.\n")
            do {
                terminal.write(try drawQRCode(secret) + "\n")
            } catch {
                terminal.write("The code cannot be drawn: \(KeywayError(error))\n")
            }
            terminal.write(secret.printable + "\n")
        }
        let asksNothingElse = unanswered.allSatisfy { isLone && $0.callback === button }
        if !isAcknowledged, asksNothingElse, !node.isWait {
            _ = try await terminal.ask("Press Enter when the app has it: ")
        }
    }

    /// Takes the signals and the error text from the stored answers, and tells the user if there are none.
    mutating func answer(_ step: ProtectStep) {
        // An error in the step that starts the collection would end it before the stored signals are asked for.
        if answers.has(ProtectStep.signalsID) { step.clientError?.set("") }
        for (field, id) in [(step.signals, ProtectStep.signalsID), (step.clientError, ProtectStep.errorID)] {
            guard let field, let value = answers.take([id]) else { continue }
            field.set(value.string ?? value.description)
        }
        guard (step.signals ?? step.clientError)?.isAnswered == false else { return }
        notify(.warning("the journey asks for PingOne Protect signals, which Keyway cannot collect; none are sent"))
    }
}
