import FoundationEssentials

extension KeySession {
    func enter(as standing: Contest.Standing) { ceremony.contest.set(standing, for: description.device) }

    /// Wins the ceremony for this key, so that the others stop blinking.
    func claim() throws { try ceremony.contest.claim(description.device) }

    /// Makes this the chosen key, asking for a touch only if another key could serve as well, or has had a PIN: a
    /// second prompt out of the blue would look like a retry, and get that key's PIN.
    func becomeChosen() async throws {
        let (contest, entrant) = (ceremony.contest, description.device)
        if contest.winner != entrant, try await !contest.isUnopposed(entrant) || ceremony.hasUsedPIN.value {
            try collectTouch(.select)
        }
        try claim()
    }

    /// Waits for a touch that does nothing else. Over NFC the tap was the touch, and a request would spend it.
    func collectTouch(_ prompt: InteractionEvent.Kind) throws {
        guard description.transport != .nfc else { return }
        let device = try device
        device.channel.touchPrompt = prompt
        defer { device.channel.touchPrompt = .touch }
        guard device.info.speaksCTAP2 else {
            _ = try device.registerU2F(Self.throwaway)
            return
        }
        do {
            if device.info.versions.contains("FIDO_2_1") {
                try device.channel.send(.selection)
                return
            }
        } catch CTAPStatus.invalidCommand {}
        do {
            try device.channel.send(.makeCredential, Self.substituteSelection(for: device.info))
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
    private static func substituteSelection(for info: KeyInfo) -> CBOR {
        .compact([
            1: .bytes(throwaway.clientDataHash), 2: ["id": .text(throwaway.rpID)],
            3: ["id": .bytes([1]), "name": "dummy"], 4: .parameters([.es256]),
            8: info.supportsPIN ? .bytes([]) : nil, 9: info.supportsPIN ? .int(info.pinProtocol) : nil,
        ])
    }
}
