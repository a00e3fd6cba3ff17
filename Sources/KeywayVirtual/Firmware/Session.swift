/// One spell of power, and what the key forgets with it. Only the holder of the key's ``Turn`` touches it.
final class Power: @unchecked Sendable {
    let since: ContinuousClock.Instant
    /// On a card the tap is the user's presence, and one operation spends it.
    let isCard: Bool
    var isTapSpent = false
    var wrongPINsInARow = 0
    /// Raising it ends the tokens of every session.
    var tokenGeneration = 0

    init(since: ContinuousClock.Instant, isCard: Bool = false) {
        self.since = since
        self.isCard = isCard
    }
}

/// What a key remembers from one command to the next. Only the holder of the key's ``Turn`` touches it.
///
/// A real key has one, and programs keep out of each other's way by locking its device node. A socket has no such
/// lock, so each connection gets a session of its own.
final class Session: @unchecked Sendable {
    /// What a "get next" command continues. Any other command ends it.
    enum Sequence {
        case assertions(Assertion, remaining: ArraySlice<Credential>)
        case relyingParties(ArraySlice<CBOR>)
        case credentials(ArraySlice<Credential>)
    }

    let power: Power
    var token: Token?
    var sequence: (next: Sequence, expiry: ContinuousClock.Instant)?
    var largeBlobWrite: (received: Bytes, length: Int)?
    var enrollment: (id: Bytes, remainingSamples: Int)?
    /// Made on first use: most commands need none.
    private var agreementKeys: [PINProtocol: PrivateKey] = [:]

    init(_ power: Power) { self.power = power }

    func agreementKey(for pinProtocol: PINProtocol) throws -> PrivateKey {
        let key = try agreementKeys[pinProtocol] ?? .generate(.p256)
        agreementKeys[pinProtocol] = key
        return key
    }

    func forgetAgreementKey(for pinProtocol: PINProtocol) { agreementKeys[pinProtocol] = nil }

    func forgetAllButPower() {
        (sequence, largeBlobWrite, enrollment, agreementKeys) = (nil, nil, nil, [:])
        power.wrongPINsInARow = 0
        power.tokenGeneration += 1
    }
}
