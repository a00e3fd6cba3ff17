import FoundationEssentials

extension KeySession {
    /// Whether the request itself, with the user verified, is what waits for the choosing touch. It is so for a key that
    /// verifies the user by itself, takes no PIN and has no selection command.
    var isChosenByRequest: Bool {
        get throws {
            try info.hasBuiltInVerification && !info.supportsPIN && !info.speaksCTAP21 && description.transport != .nfc
        }
    }

    /// Waits for a touch that does nothing else. Over NFC the tap was the touch, and a request would spend it.
    func collectTouch(_ prompt: KeyChannel.Prompt) throws {
        guard description.transport != .nfc else { return }
        try persisting { try awaitTouch(prompt, on: device) }
    }

    private func awaitTouch(_ prompt: KeyChannel.Prompt, on device: FidoDevice) throws {
        guard device.info.speaksCTAP2 else {
            _ = try device.registerU2F(Self.throwaway, prompt: prompt)
            return
        }
        do {
            if device.info.speaksCTAP21 {
                try device.channel.send(.selection, prompt: prompt)
                return
            }
        } catch CTAPStatus.invalidCommand {}
        let substitute = Self.substituteSelection(for: device.info).cbor
        let (status, _, hasWaited) = try device.channel.transact(.makeCredential, substitute, prompt: prompt)
        switch status {
        // CTAP has these come after the touch. They spend no try.
        case .ok, .pinNotSet, .pinInvalid, .pinAuthInvalid: return
        case .userActionTimeout, .actionTimeout, .timeout, .operationDenied, .keepAliveCancel: throw status
        // Keys also end the request with other errors, some after the touch and some in place of waiting for it.
        default: if !hasWaited { throw status }
        }
    }

    static let throwaway = CreationRequest(
        CreationOptions(
            relyingParty: RelyingParty(name: ""), user: Account(id: Data([1]), name: "dummy"), challenge: Data()),
        rpID: ".dummy", clientDataHash: Bytes(zeros: 32))

    /// CTAP 2.0 has no selection command. An empty pinAuth makes a key wait for a touch and then refuse; a key without
    /// PINs makes a credential that it does not store. A Trezor knows the rp id `.dummy`, and answers it untouched.
    private static func substituteSelection(for info: KeyInfo) -> CTAP2.MakeCredential.Request {
        var request = throwawayRequest
        if info.supportsPIN { (request.pinUvAuthParam, request.pinUvAuthProtocol) = ([], info.pinProtocol) }
        if !info.supportsPIN { request.rp.id = "keyway.invalid" }
        return request
    }

    static var throwawayRequest: CTAP2.MakeCredential.Request {
        CTAP2.MakeCredential.Request {
            ($0.clientDataHash, $0.rp.id) = (throwaway.clientDataHash, throwaway.rpID)
            ($0.user, $0.pubKeyCredParams) = (.init(id: [1], name: "dummy"), [.init(.es256)])
        }
    }
}
