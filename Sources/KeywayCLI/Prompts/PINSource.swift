import Keyway

/// Where a security key's PIN comes from: `--pin-file` or `KEYWAY_PIN`, else `--askpass`, else the terminal.
final class PINSource: Sendable {
    /// What cannot be seen at an end of the latest answer, if the key refused that.
    let slip: Locked<String?>
    private let stored: ScriptedInteraction?
    private let askpass: Askpass?
    private let answers = Locked<(latest: String?, refused: [String])>((nil, []))

    init(stored: String?, askpass: Askpass?, slip: Locked<String?>) {
        self.stored = stored.map { ScriptedInteraction(pin: $0) }
        self.askpass = askpass
        self.slip = slip
    }

    var isStored: Bool { stored != nil }

    func pin(for request: PINRequest) async throws -> String? {
        let answer =
            if let stored {
                try await stored.pin(for: request)
            } else if let askpass {
                try await ask(askpass, for: request)
            } else {
                try await TerminalInteraction().pin(for: request)
            }
        if let answer {
            answers.withLock { $0.latest = answer }
            slip.withLock { $0 = nil }
        }
        return answer
    }

    /// Records that the key refused the latest answer.
    func noteRefusal(_ event: InteractionEvent) {
        stored?.notify(event)
        guard let pin = answers.value.latest else { return }
        answers.withLock { $0.refused.append(pin) }
        slip.withLock { $0 = pin.unseenEnd }
    }

    /// The program may print a saved PIN with nobody watching, so it is kept from using up the key's tries.
    private func ask(_ askpass: Askpass, for request: PINRequest) async throws -> String? {
        let refused = answers.value.refused
        if let reason = request.reasonToWithhold {
            throw KeywayError(
                refused.isEmpty ? .pinRequired : .wrongPIN,
                (refused.isEmpty ? "" : "wrong PIN, and ") + "the askpass program was not asked: \(reason)",
                remedy: "type the PIN at a terminal once, without --askpass and KEYWAY_ASKPASS; the right one restores "
                    + "all tries")
        }
        let lead = request.isRetry && !refused.isEmpty ? "Wrong PIN. " : ""
        let answer = try await askpass.ask(lead + request.prompt)
        guard !refused.contains(answer) else {
            throw KeywayError(
                .wrongPIN,
                "wrong PIN for \(request.authenticator)\(request.triesNote): the askpass program gave it again",
                remedy: "check it before trying again; it was not sent a second time")
        }
        return answer
    }
}
