extension KeySession {
    /// Waits for a card that was lifted during a prompt. False if what came back is not the card that the PIN is for.
    @discardableResult
    func resume() throws -> Bool { try !device.channel.resume() || isSameCard() }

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
