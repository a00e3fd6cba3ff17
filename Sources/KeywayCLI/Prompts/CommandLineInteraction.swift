import Keyway

/// Answers from the command line and the environment where they give one, and from the terminal otherwise.
struct CommandLineInteraction: ForwardingInteraction {
    let base: any UserInteraction
    let output: Output
    let pins: PINSource
    let wantedAccount: String?
    /// What to say when the fallback is used, or nil if the command says so by itself.
    let fallbackNotice: String?
    /// Whether each served key, by its device name, gives every touch at once.
    let approvesByItself: Locked<[String: Bool]>

    var hasStoredPIN: Bool { pins.isStored }

    func notify(_ event: InteractionEvent) {
        if event.kind == .wrongPIN { pins.noteRefusal(event) }
        guard output.isJSON || isWorthPrinting(event) else { return }
        let show = [.notice, .fallback].contains(event.kind) && event.qrCode == nil ? output.event : output.prompt
        show(
            event.kind.rawValue, message(of: event),
            ["rpId": event.relyingPartyID, "device": event.authenticator?.device, "qrCode": event.qrCode])
        guard let drawing = event.drawing else { return }
        if let terminal = Terminal() {
            terminal.write(drawing + "\n")
        } else if !output.isJSON {
            writeToStandardError(drawing)
        }
    }

    func pin(for request: PINRequest) async throws -> String? { try await pins.pin(for: request) }

    /// Programs get every event. People are spared those that tell them nothing.
    private func isWorthPrinting(_ event: InteractionEvent) -> Bool {
        switch event.kind {
        // A stored PIN gets no second try, so the error that follows says the same.
        case .wrongPIN: !pins.isStored
        case .fallback: fallbackNotice != nil
        case .touch, .fingerprint: event.authenticator.map { needsPerson($0.device) } ?? true
        default: true
        }
    }

    private func needsPerson(_ device: String) -> Bool {
        !device.namesVirtualKey && approvesByItself.value[device] != true
    }

    private func message(of event: InteractionEvent) -> String {
        let message = event.commandLineMessage
        if event.kind == .fallback { return fallbackNotice ?? message }
        if event.kind == .wrongPIN, let slip = pins.slip.value { return "\(message) It \(slip)." }
        return message
    }
}
