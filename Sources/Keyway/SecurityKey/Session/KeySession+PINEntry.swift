extension KeySession {
    private static let mostPINPrompts = 5

    /// Asks for the PIN until `operation` accepts it, starting with one that the key has accepted before.
    /// Nil if there is no way to ask. An operation that `isRepeatable` is sent again to a card that was lifted.
    func withPIN<Value>(
        isRepeatable: Bool, toChangeIt: Bool = false, beforeSending: () async throws -> Void = {},
        send operation: (Secret) throws -> Value
    ) async throws -> Value? {
        if acceptedPIN == nil {
            guard try toChangeIt || !info.requiresPINChange else {
                throw KeywayError.pinChangeRequired(on: description)
            }
            _ = try waitingForCard(readUsablePINTries)
        }
        var rejection: KeywayError?
        for _ in 0..<Self.mostPINPrompts {
            let pin: Secret
            if let acceptedPIN {
                pin = acceptedPIN
            } else {
                guard let text = try await askForPIN(afterWrongPIN: rejection != nil) else { break }
                if let reason = PINRules.whyImpossible(text, info: try info) {
                    rejection = reportWrongPIN(reason)
                    continue
                }
                pin = Secret(text.nfcBytes)
            }
            try await beforeSending()
            do {
                if try resume() {
                    guard isRepeatable else { return try send(pin, by: operation) }
                    if let value = try waitingForCard({ try send(pin, by: operation) }) { return value }
                }
            } catch let status as CTAPStatus where [.pinInvalid, .pinAuthBlocked, .pinBlocked].contains(status) {
                acceptedPIN = nil
                // The refusal is reported whatever follows, so that a script never gives this PIN again.
                let tries = status == .pinInvalid ? Result { try readUsablePINTries() } : .failure(status)
                rejection = reportWrongPIN((try? tries.get()).map { "\($0) \($0 == 1 ? "try" : "tries") left" })
                _ = try tries.get()
                continue
            }
            ceremony.notify(.notice, "This may be another key, so its PIN is asked for again.", about: description)
            try readUsablePINTries()
        }
        if let rejection { throw rejection }
        return nil
    }

    /// Runs `operation` with the PIN, and keeps the PIN if the key accepts it.
    private func send<Value>(_ pin: Secret, by operation: (Secret) throws -> Value) throws -> Value {
        let value = try retryingOnStaleToken { try operation(pin) }
        acceptedPIN = pin
        // The right PIN restores all tries, and a card that comes back is recognised by their number.
        if description.transport == .nfc, let state = try? pinRetries() { lastPINTries = state.pinRetries }
        return value
    }

    private func reportWrongPIN(_ reason: String?) -> KeywayError {
        let detail = reason.map { ": \($0)" } ?? ""
        ceremony.notify(.wrongPIN, "Wrong PIN\(detail).", about: description)
        return KeywayError(
            .wrongPIN, "wrong PIN for \(description)\(detail)",
            remedy: "check it before trying again: with no tries left, only a reset helps")
    }

    private func askForPIN(afterWrongPIN: Bool) async throws -> String? {
        var request = PINRequest(
            authenticator: description, relyingPartyID: ceremony.relyingPartyID, triesLeft: lastPINTries,
            isRetry: wasPINGiven)
        request.followsWrongPIN = afterWrongPIN
        let answer = try await ceremony.ask { [request] in try await $0.pin(for: request) }
        if answer != nil { wasPINGiven = true }
        return answer
    }

    /// Runs `operation` once more if the key rejects its token, as when another program has fetched a newer one. The PIN
    /// was right, so that costs no try.
    private func retryingOnStaleToken<Value>(_ operation: () throws -> Value) throws -> Value {
        do {
            return try operation()
        } catch CTAPStatus.pinAuthInvalid, CTAPStatus.pinTokenExpired {
            return try operation()
        }
    }

    /// The tries left, if the key says. Throws if it would refuse any PIN, so that none is asked for in vain.
    @discardableResult
    private func readUsablePINTries() throws -> Int? {
        let state = try pinRetries()
        lastPINTries = state?.pinRetries
        if state?.pinRetries == 0 { throw CTAPStatus.pinBlocked }
        if state?.powerCycleState == true { throw CTAPStatus.pinAuthBlocked }
        return state?.pinRetries
    }

    func pinRetries() throws -> CTAP2.ClientPIN.Response? {
        do {
            return try device.clientPIN(.getPINRetries)
        } catch let status as CTAPStatus {
            return status == .pinBlocked ? .init { $0.pinRetries = 0 } : nil
        }
    }
}
