/// Volatile state that all clients share, reset at each power cycle.
///
/// One command runs on a key at a time, so it needs no lock.
final class PowerCycle: @unchecked Sendable {
    let since: ContinuousClock.Instant
    /// Whether the key is an NFC card. Then the tap that powered it is the user's presence, for one operation.
    let isCard: Bool
    var isTapSpent = false
    var wrongPINsInARow = 0
    /// Raising it invalidates the pinUvAuthToken of every session.
    var tokenGeneration = 0

    init(since: ContinuousClock.Instant, isCard: Bool = false) {
        self.since = since
        self.isCard = isCard
    }
}

/// Volatile state that a key keeps for one client between commands.
///
/// A real key has one such state, and programs keep out of each other's way by locking its device node. A socket has
/// no such lock, so each connection gets its own. One command runs on a key at a time, so it needs no lock.
final class ClientSession: @unchecked Sendable {
    /// The results that a "get next" command has yet to return. Any other command discards them.
    enum Sequence {
        case assertions(PendingAssertion, AccountQueue)
        case relyingParties(ArraySlice<(id: String, hash: Bytes)>)
        case credentials(ArraySlice<Credential>)
    }

    let power: PowerCycle
    var token: Token?
    var sequence: (next: Sequence, expiry: ContinuousClock.Instant)?
    var largeBlobWrite: (received: Bytes, length: Int)?
    var enrollment: (id: Bytes, remainingSamples: Int)?
    /// Made on first use: most commands need none.
    private var agreementKeys: [CTAP2.PINProtocol: PrivateKey] = [:]
    private var lastSigner: (bytes: Bytes, key: PrivateKey)?

    init(_ power: PowerCycle) { self.power = power }

    func agreementKey(for pinProtocol: CTAP2.PINProtocol) throws -> PrivateKey {
        let key = try agreementKeys[pinProtocol] ?? .generate(.p256)
        agreementKeys[pinProtocol] = key
        return key
    }

    /// Loading a key costs more than signing with it, and a client's probe is followed by a request for the same one.
    func signingKey(of credential: Credential) throws -> PrivateKey {
        if let (bytes, key) = lastSigner, bytes == credential.keyBytes, key.kind == credential.kind { return key }
        let key = try credential.privateKey()
        lastSigner = (credential.keyBytes, key)
        return key
    }

    func forgetAgreementKey(for pinProtocol: CTAP2.PINProtocol) { agreementKeys[pinProtocol] = nil }

    /// Clears what authenticatorReset clears. The time of power-up and the card's tap stay as they are.
    func reset() {
        (sequence, largeBlobWrite, enrollment, agreementKeys) = (nil, nil, nil, [:])
        power.wrongPINsInARow = 0
        power.tokenGeneration += 1
    }
}
