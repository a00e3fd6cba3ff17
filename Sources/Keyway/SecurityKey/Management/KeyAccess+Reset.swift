import FoundationEssentials

extension KeyAccess {
    /// Erases every credential, the PIN and the fingerprints of one key.
    ///
    /// `confirm` is shown the key first, and throws to keep it as it is. Keys take a reset only in the first seconds
    /// after they get power, so the user may then be asked to plug it in again.
    public func resetSecurityKey(confirm: @Sendable (AuthenticatorDescription, KeyInfo) async throws -> Void)
        async throws
    {
        let key = try await chooseKey()
        // A person confirms a reset by touching the key that they mean, but a card takes no touch.
        if !interaction.isInteractive || key.description.transport == .nfc {
            try await checkForUnusableKeys(beside: key)
        }
        let (info, confirmed) = try await key.withSession(in: ceremony()) { (try $0.info, try Appearance(of: $0)) }
        guard info.speaksCTAP2 else { throw KeywayError.lacks("a reset command: it speaks only U2F", key.description) }
        let allowed = info.transportsForReset
        guard allowed.isEmpty || allowed.contains(key.description.transport) else {
            let names = allowed.map(\.rawValue).joined(separator: " or ")
            throw KeywayError(
                .missingCapability,
                "\(key.description) takes a reset only over \(names), and not over \(key.description.transport.rawValue)",
                remedy: "connect it over \(names)")
        }
        try await confirm(key.description, info)
        if info.needsLongTouchForReset, key.description.transport != .nfc {
            ceremony().notify(
                .notice, "When the key blinks, touch it and hold for up to 10 seconds.", about: key.description)
        }
        let mayReplug = interaction.isInteractive || timeout != nil
        let isDone = try await key.withSession(in: ceremony()) {
            try $0.reset(expecting: confirmed, repeats: mayReplug)
        }
        if isDone { return }

        let tooLate = KeywayError(
            .missingCapability, "\(key.description) takes a reset only within about ten seconds of being plugged in",
            remedy: "plug it in again and repeat the command at once")
        guard mayReplug else { throw tooLate }
        let ceremony = ceremony()
        let returned = try await withDeadline(ceremony.deadline) { try await replug(key, in: ceremony) }
        guard try await returned.withSession(in: ceremony, { try $0.reset(expecting: confirmed, repeats: false) })
        else {
            throw tooLate
        }
    }

    /// Throws if another key is attached and cannot be opened, since the user may have meant that one.
    private func checkForUnusableKeys(beside key: SecurityKey) async throws {
        var (keys, problems) = try await scan()
        for other in keys where other.description.device != key.description.device {
            do { _ = try await other.info() } catch { problems.append(KeywayError(error)) }
        }
        guard !Task.isCancelled else { throw KeywayError.cancelled }
        guard let problem = problems.first(where: \.showsAttachedKey) else { return }
        throw KeywayError(
            .keyChoiceNeeded, "several security keys are attached, and one cannot be opened: \(problem.message)",
            advice: KeyAdvice.nameOneKey)
    }

    /// Waits for `key` to go, and gives the next that arrives. One that stayed plugged in meanwhile is never taken.
    private func replug(_ key: SecurityKey, in ceremony: Ceremony) async throws -> SecurityKey {
        func answering() async -> [SecurityKey] {
            var found: [SecurityKey] = []
            for key in (try? await securityKeys()) ?? [] where await key.isThere { found.append(key) }
            return found
        }
        let bystanders = Set(await answering().map(\.description.device)).subtracting([key.description.device])
        ceremony.notify(.replug, "Unplug \(key.description).", about: key.description)
        var hasLeft = false
        while true {
            let candidate = await answering().first { !bystanders.contains($0.description.device) }
            if hasLeft, let candidate { return candidate }
            if !hasLeft, candidate == nil {
                hasLeft = true
                ceremony.notify(.insert, "Plug it in again.")
            }
            try await sleep(until: .now + .milliseconds(100))
        }
    }
}

extension SecurityKey {
    /// Whether the key can be opened, or at least is present. A socket is listed even if no key is behind it.
    fileprivate var isThere: Bool {
        get async {
            do {
                _ = try await info()
                return true
            } catch {
                return ![.noKey, .keyRemoved].contains(KeywayError(error).code)
            }
        }
    }
}

/// What tells one key from another without its PIN. Two keys of one model with the same settings look alike if they
/// have as many free slots, or state no such number, as CTAP 2.0 keys do.
private struct Appearance: Equatable {
    let aaguid: UUID
    let options: [String: Bool]
    let freeSlots: Int?
    /// Read only from a card, on which no touch confirms the reset.
    let pinTries: Int?

    init(of session: isolated KeySession) throws {
        pinTries = session.description.transport == .nfc ? try session.pinTriesLeft() : nil
        let info = try session.info
        (aaguid, options, freeSlots) = (info.aaguid, info.options, info.remainingDiscoverableCredentials)
    }
}

extension KeySession {
    /// Sends authenticatorReset. False if the key refuses because it has had power for too long.
    ///
    /// With `repeats`, it is sent again when the key's own timer ends. Most keys then refuse, which leads to a replug.
    fileprivate func reset(expecting confirmed: Appearance, repeats: Bool) throws -> Bool {
        guard try Appearance(of: self) == confirmed else {
            throw KeywayError(
                .keyRemoved, "\(description) is not the key that was confirmed, so it was not reset",
                remedy: "start again with one key")
        }
        do {
            try changing { try repeats ? persisting(device.reset) : device.reset() }
            return true
        } catch CTAPStatus.notAllowed, CTAPStatus.pinAuthBlocked {
            return false
        }
    }
}
