extension KeySession {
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

    /// Waits for a card that was lifted during a prompt. False if what came back is not the card that the PIN is for.
    @discardableResult
    func resume() throws -> Bool { try !device.channel.resume() || isSameCard() }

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

    /// Checks a card that was connected to anew, and drops the token that it has forgotten. Throws if it is another
    /// model, and returns false if its PIN tries differ. The PIN is kept only if it returns true.
    ///
    /// Cards have no identity that can be read without the PIN, so two of one model with equal tries look alike.
    func isSameCard() throws -> Bool {
        let (before, pin, channel) = (try info, acceptedPIN.take(), try device.channel)
        while true {
            do {
                let now = try channel.readInfo()
                guard now.aaguid == before.aaguid, now.hasPIN == before.hasPIN else { break }
                try load(now, on: channel)
                if let last = lastPINTries, let tries = try pinRetries()?.pinRetries, tries != last { return false }
                acceptedPIN = pin
                return true
            } catch let error as KeywayError where error.code == .keyRemoved && ceremony.waitsForKey {
                // A card often loses contact once more while it is being put back.
                guard try channel.resume() else { throw error }
            }
        }
        throw anotherCard
    }

    var anotherCard: KeywayError {
        KeywayError(.keyRemoved, "another key was put on \(description)", remedy: "start again with one key")
    }
}
