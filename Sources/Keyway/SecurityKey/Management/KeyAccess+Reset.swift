extension KeyAccess {
    /// Erases every credential, the PIN and the fingerprints of one key.
    ///
    /// `confirm` is shown the key first, and throws to keep it as it is. Keys take a reset only in the first seconds
    /// after they get power, so the user may then be asked to touch it, which marks it, and to plug it in again. A key
    /// without that mark is not reset.
    public func resetSecurityKey(confirm: @Sendable (AuthenticatorDescription, KeyInfo) async throws -> Void)
        async throws
    {
        try await reset { try await confirm($0.description, $0.info) }
    }

    /// The same, for a question that may call ``KeySession/credentialsBeforeReset()``.
    package func reset(confirm: @Sendable (KeySession) async throws -> Void) async throws {
        let key = try await chooseKey()
        // A person confirms a reset by touching the key that they mean, but a card takes no touch.
        if !interaction.isInteractive || key.description.transport == .nfc {
            try await checkForUnusableKeys(beside: key)
        }
        let isCard = key.description.transport == .nfc
        let mayReplug = interaction.isInteractive || timeout != nil
        let tooLate = KeywayError(
            .missingCapability, "\(key.description) takes a reset only within about ten seconds of being plugged in",
            remedy: "plug it in again and repeat the command at once")
        // The key stays open from the question to the reset, or else is marked, so that no other can take its place.
        let mark: KeyMark? = try await key.withSession(in: ceremony()) { session in
            try session.info.requireReset(of: key.description)
            if isCard { session.mark = try session.makeMark() }
            try await confirm(session)
            if isCard { return session.mark }
            if try session.reset(repeats: mayReplug) { return nil }
            guard mayReplug else { throw tooLate }
            return try session.markForReplug()
        }
        guard let mark else { return }
        // Opening a card cuts its power, which is as good as a replug.
        if isCard, try await key.withSession(in: ceremony(), { try $0.reset(marked: mark, repeats: mayReplug) }) {
            return
        }
        guard mayReplug else { throw tooLate }
        let ceremony = ceremony()
        let returned = try await withDeadline(ceremony.deadline) { try await replug(key, in: ceremony) }
        guard try await returned.withSession(in: ceremony, { try $0.reset(marked: mark, repeats: false) }) else {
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
            remedy: .nameOneKey)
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

extension KeyInfo {
    /// Throws unless the key takes a reset over the transport that it is on.
    fileprivate func requireReset(of key: AuthenticatorDescription) throws {
        guard speaksCTAP2 else { throw KeywayError.lacks("a reset command: it speaks only U2F", key) }
        // Keyway calls a card on any reader NFC, where CTAP has another name for a contact reader.
        let inUse = key.transport == .nfc ? [.nfc, Transport(rawValue: "smart-card")] : [key.transport]
        guard transportsForReset.isEmpty || transportsForReset.contains(where: inUse.contains) else {
            let names = transportsForReset.map(\.rawValue).joined(separator: " or ")
            throw KeywayError(
                .missingCapability, "\(key) takes a reset only over \(names), and not over \(key.transport.rawValue)",
                remedy: "connect it over \(names)")
        }
    }
}

extension KeySession {
    /// ``credentials()``. Any PIN may change the tries left, by which a card that takes no mark is known, so that card's
    /// appearance is read again.
    package func credentialsBeforeReset() async throws -> [StoredCredential] {
        defer { if mark?.isUnique == false, let fresh = try? makeMark() { mark = fresh } }
        return try await credentials()
    }

    /// Sends authenticatorReset. False if the key refuses because it has had power for too long.
    ///
    /// With `repeats`, it is sent again when the key's own timer ends. Most keys then refuse, which leads to a replug.
    fileprivate func reset(marked mark: KeyMark? = nil, repeats: Bool) throws -> Bool {
        self.mark = mark
        if mark == nil {
            // If the key left during the question, this fails before there is any doubt of whether it was reset.
            try reload()
            if try info.needsLongTouchForReset {
                ceremony.notify(
                    .notice, "When the key blinks, touch it and hold for up to 10 seconds.", about: description)
            }
        }
        do {
            try changing { try repeats ? persisting(device.reset) : device.reset() }
            return true
        } catch CTAPStatus.notAllowed, CTAPStatus.pinAuthBlocked {
            return false
        }
    }

    fileprivate func markForReplug() throws -> KeyMark {
        ceremony.notify(
            .notice, "The key must be plugged in again. It is first marked, so that no other is reset in its place.",
            about: description)
        let mark = try makeMark()
        if !mark.isUnique {
            ceremony.notify(
                .notice, "This key takes no mark without its PIN, so take care to plug in the same one.",
                about: description)
        }
        return mark
    }
}
