/// What a key forgets when it loses power. Only the holder of the key's ``Turn`` touches it.
final class Session: @unchecked Sendable {
    /// What a "get next" command continues. Any other command ends it.
    enum Sequence {
        case assertions(Assertion, remaining: ArraySlice<Credential>)
        case relyingParties(ArraySlice<CBOR>)
        case credentials(ArraySlice<Credential>)
    }

    let poweredAt: ContinuousClock.Instant
    /// On a card the tap is the user's presence, and one operation spends it.
    let isCard: Bool
    var isTapSpent = false
    var wrongPINsInARow = 0
    var token: Token?
    var sequence: (next: Sequence, expiry: ContinuousClock.Instant)?
    var largeBlobWrite: (received: Bytes, length: Int)?
    var enrollment: (id: Bytes, remainingSamples: Int)?
    /// Made on first use: most commands need none.
    private var agreementKeys: [PINProtocol: PrivateKey] = [:]

    init(poweredAt: ContinuousClock.Instant, isCard: Bool = false) {
        self.poweredAt = poweredAt
        self.isCard = isCard
    }

    func agreementKey(for pinProtocol: PINProtocol) throws -> PrivateKey {
        let key = try agreementKeys[pinProtocol] ?? .generate(.p256)
        agreementKeys[pinProtocol] = key
        return key
    }

    func forgetAgreementKey(for pinProtocol: PINProtocol) { agreementKeys[pinProtocol] = nil }

    func forgetAllButPower() {
        (wrongPINsInARow, token, sequence, largeBlobWrite, enrollment) = (0, nil, nil, nil, nil)
        agreementKeys = [:]
    }
}
