extension CommandHandler {
    /// Whether this is a card whose tap is spent, or older than the two minutes that CTAP allows.
    private var lacksTap: Bool { power.isCard && (power.isTapSpent || controls.now - power.since > .seconds(120)) }

    /// Waits for a touch. On a card, the tap counts as the touch.
    func collectPresence(spendingTap: Bool = true) throws {
        // Asks for a new tap. PIN_AUTH_BLOCKED is the only status that makes python-fido2 power-cycle a card.
        if lacksTap { throw CTAPStatus.pinAuthBlocked }
        try awaitGesture(announcing: !power.isCard)
        controls.change { $0.counts.touches += 1 }
        if spendingTap { power.isTapSpent = true }
    }

    /// Checks for a touch without waiting, for U2F, whose client repeats its request until there is one.
    func pollPresence() -> Bool {
        guard !lacksTap else { return false }
        let now = controls.now
        let isPresent = controls.change { state in
            let isPresent = state.takeGesture() == true
            state.blinksUntil = isPresent ? nil : now + .seconds(1)
            if isPresent { state.counts.touches += 1 }
            return isPresent
        }
        if isPresent { power.isTapSpent = true }
        return isPresent
    }

    /// Waits for a finger on the reader, and says whether it was read as the enrolled one.
    func readFinger(atMost limit: Duration? = nil) throws -> Bool {
        try awaitGesture(announcing: true, atMost: limit)
        return controls.change { state in
            state.counts.fingers += 1
            return state.fingerMatches
        }
    }

    /// Built-in user verification (CTAP 2.1, 6.5.3.1). Throws `uvInvalid` or `uvBlocked` if it fails.
    func verifyUser() throws {
        guard settings.fingerTries > 0, settings.pinTries > 0 else { throw CTAPStatus.uvBlocked }
        let matches = try readFinger()
        var triesLeft = profile.fingerprintTries
        // Only a PIN lifts the block, so a key that cannot have one never counts tries.
        if profile.supports("clientPin"), !matches || settings.fingerTries < triesLeft {
            try store.changeSettings { settings in
                if !matches { triesLeft = max(settings.fingerTries - 1, 0) }
                settings.fingerTries = triesLeft
            }
        }
        guard matches else { throw triesLeft > 0 ? CTAPStatus.uvInvalid : .uvBlocked }
    }

    private func awaitGesture(announcing: Bool, atMost limit: Duration? = nil) throws {
        let limit = limit ?? .seconds(profile.touchTimeoutSeconds)
        if announcing { try host.report(.presenceNeeded) }
        guard let isApproved = try wait(atMost: limit, progress: .presenceNeeded, for: { $0.takeGesture() }) else {
            throw CTAPStatus.userActionTimeout
        }
        guard isApproved else { throw CTAPStatus.operationDenied }
    }

    /// Waits until `outcome` gives something; nil if `limit` passes first. Throws if the key is unplugged meanwhile.
    func wait<Outcome>(
        atMost limit: Duration, progress: CTAPHID.Progress, for outcome: (inout Controls.State) -> Outcome?
    ) throws -> Outcome? {
        func look() throws -> Outcome? {
            try controls.inspect { state in
                guard state.insertion == insertion else { throw KeywayError.unplugged }
                return outcome(&state)
            }
        }
        if let outcome = try look() { return outcome }
        let (watch, deadline) = (try controls.watch(), controls.now + limit)
        controls.change { $0.stall = progress }
        defer { controls.change { $0.stall = nil } }
        while true {
            watch.clear()
            if let outcome = try look() { return outcome }
            let remaining = deadline - controls.now
            guard remaining > .zero else { return nil }
            try host.wait(for: watch.descriptor, atMost: remaining, progress: progress)
        }
    }
}
