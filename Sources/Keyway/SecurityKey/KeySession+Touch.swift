import FoundationEssentials

extension KeySession {
    /// Waits for a touch that does nothing else. Over NFC the tap was the touch, and a request would spend it.
    func collectTouch(_ prompt: InteractionEvent.Kind) throws {
        guard description.transport != .nfc else { return }
        let device = try device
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
        do {
            try device.channel.send(.makeCredential, Self.substituteSelection(for: device.info).cbor, prompt: prompt)
        } catch CTAPStatus.pinNotSet, CTAPStatus.pinInvalid, CTAPStatus.pinAuthInvalid {
            // These come after the touch, and spend no try.
        }
    }

    private static let throwaway = CreationRequest(
        CreationOptions(
            relyingParty: RelyingParty(name: ""), user: Account(id: Data([1]), name: "dummy"), challenge: Data()),
        rpID: ".dummy", clientDataHash: Bytes(zeros: 32))

    /// CTAP 2.0 has no selection command. An empty pinAuth makes a key wait for a touch and then refuse; a key without
    /// PINs makes a credential that it does not store.
    private static func substituteSelection(for info: KeyInfo) -> CTAP2.MakeCredential.Request {
        CTAP2.MakeCredential.Request {
            ($0.clientDataHash, $0.rp.id) = (throwaway.clientDataHash, throwaway.rpID)
            ($0.user, $0.pubKeyCredParams) = (.init(id: [1], name: "dummy"), [.init(.es256)])
            if info.supportsPIN { ($0.pinUvAuthParam, $0.pinUvAuthProtocol) = ([], info.pinProtocol) }
        }
    }
}
