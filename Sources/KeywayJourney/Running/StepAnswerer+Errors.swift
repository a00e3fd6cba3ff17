/// The reasons for which a step cannot be answered.
extension StepAnswerer {
    /// Throws for a WebAuthn step whose options are in an unknown form, which would otherwise go back unanswered.
    func requireReadableWebAuthn(in node: ContinueNode) throws {
        guard WebAuthnCallback.outcomeField(among: node.callbacks) != nil, node.all(WebAuthnCallback.self).isEmpty
        else { return }
        throw KeywayError(
            .unhandledCallback, "the step has a HiddenValueCallback for WebAuthn, and no options that Keyway can read")
    }

    func unhandled(_ callback: Callback) -> KeywayError {
        KeywayError(
            .unhandledCallback,
            "the journey asks for a \(callback.type.truncated(toBytes: 120)), which Keyway cannot handle",
            remedy: Remedy(
                "use a journey without it, or give its value beforehand, under its type",
                hint: "use a journey without it, or give its value in a file with --answers, under its type"))
    }

    func stalled(at node: ContinueNode, asking asked: [String], hasStoredAnswers: Bool) -> KeywayError {
        let what = (asked.isEmpty ? node.callbacks.map(\.type) : asked).joined(separator: ", ")
        return KeywayError(
            .journeyStalled, "the server keeps repeating the step with \(what.isEmpty ? "no callbacks" : what)",
            remedy: hasStoredAnswers
                ? "it may have refused an answer, so that was not sent again; check the answers file"
                : "check the journey for a loop")
    }
}
