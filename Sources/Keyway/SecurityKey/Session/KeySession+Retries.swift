// The loops that send a request again. From the outermost to the innermost:
//
// 1. `withFingerprint` or `withPIN`, after a finger or a PIN that the key refused;
// 2. `waitingForCard`, after a card was lifted, but not around a finger;
// 3. `retryingOnStaleToken`, after a PIN's token was refused;
// 4. `persisting`, after the key's own timer ended the request;
// 5. `renewingTap`, after a card asked for another tap;
// 6. `Ceremony.waitingWhileBusy`, around each message, while another program has the key.
//
// `openOnceHeld` comes before them all.

extension KeySession {
    private static let mostPINPrompts = 5

    /// Opens the key. A card that was lifted since it was chosen is waited for, wherever an absent key would be.
    func openOnceHeld() async throws {
        var hasAsked = false
        while true {
            do {
                return try await run { _ in }
            } catch let error as KeywayError where error.code == .keyRemoved && description.transport == .nfc {
                guard ceremony.waitsForKey, .now < ceremony.deadline - .milliseconds(200) else { throw error }
                if !hasAsked { ceremony.tell(.holdCard) }
                hasAsked = true
                try await sleep(until: .now + .milliseconds(100))
            }
        }
    }

    /// Asks for a finger until `operation` accepts one, as often as the key allows.
    func withFingerprint<Value>(_ operation: (VerificationMethod) throws -> Value) throws -> Value {
        for _ in try 0..<info.fingerprintAttempts {
            do {
                return try persisting {
                    try askForVerification()
                    return try operation(.fingerprint)
                }
            } catch CTAPStatus.uvInvalid {
                let miss = try info.hasFingerprintReader ? "The finger was not recognised." : "You were not verified."
                ceremony.notify(.wrongFingerprint, miss, about: description)
            }
        }
        throw CTAPStatus.uvInvalid
    }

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
        let wasGivenBefore = wasPINGiven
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
                if status == .pinAuthBlocked, advisesPowerCycle, (try? pinRetries())?.pinRetries == lastPINTries {
                    // The key spent no try, so it did not look at the PIN, which may well be right.
                    wasPINGiven = wasGivenBefore || rejection != nil
                    throw status
                }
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

    /// Runs `operation`, and again whenever the card is lifted in the middle of it and put back. So it must be safe to
    /// repeat. Nil if what came back is not the card that the PIN is for.
    func waitingForCard<Value>(_ operation: () throws -> Value) throws -> Value? {
        while true {
            do {
                return try operation()
            } catch let error as KeywayError where error.code == .keyRemoved && ceremony.waitsForKey {
                guard try device.channel.resume() else { throw error }
                guard try isSameCard() else { return nil }
            }
        }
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

    /// Runs `operation` again whenever the key's own timer ends it, or a card wants another tap.
    func persisting<Value>(_ operation: () throws -> Value) throws -> Value {
        while true {
            do {
                return try renewingTap(operation)
            } catch is KeyTimer.Expired {
                Trace.log("\(description.device): the key stopped waiting, so it is asked again")
            }
        }
    }

    /// Runs `operation`, and once more after a power cycle if a card wants another tap.
    func renewingTap<Value>(_ operation: () throws -> Value) throws -> Value {
        do {
            return try operation()
        } catch is KeyChannel.SpentTap {
            // The card has just answered, and may have accepted the PIN, which restored its tries.
            if lastPINTries != nil { lastPINTries = try pinRetries()?.pinRetries }
            try device.channel.renewPresence()
            guard try isSameCard() else { throw anotherCard }
        }
        do {
            return try operation()
        } catch is KeyChannel.SpentTap {
            throw KeywayError(
                .timedOut, "the card on \(description) wants a new tap", remedy: "lift it off the reader and try again")
        }
    }
}
