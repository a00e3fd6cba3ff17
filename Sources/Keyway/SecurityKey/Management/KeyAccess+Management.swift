extension KeyAccess {
    /// The keys that are attached now. A source that fails is passed over, unless all of them do.
    public func securityKeys() async throws -> [SecurityKey] {
        var (keys, problems): ([SecurityKey], [any Error]) = ([], [])
        for source in searchedSources {
            do {
                for case let key as SecurityKey in try await source.scan()
                where !keys.contains(where: { $0.description.device == key.description.device }) {
                    keys.append(key)
                }
            } catch {
                problems.append(error)
            }
        }
        if let problem = problems.first, problems.count == sources.count { throw problem }
        return keys
    }

    /// Opens a key to manage it, and closes it when `body` returns.
    ///
    /// Of several keys the user chooses one by touch; with nobody to ask, that is `keyChoiceNeeded`.
    public func withSecurityKey<Value: Sendable>(_ body: @Sendable (KeySession) async throws -> Value) async throws
        -> Value
    {
        try await chooseKey().withSession(in: ceremony()) { try await body($0) }
    }

    /// Erases every credential, the PIN and the fingerprints of one key.
    ///
    /// `confirm` is shown the key first, and throws to keep it as it is. Keys take a reset only in the first seconds
    /// after they get power, so the user may then be asked to plug it in again.
    public func resetSecurityKey(confirm: @Sendable (AuthenticatorDescription, KeyInfo) async throws -> Void)
        async throws
    {
        let key = try await chooseKey()
        let info = try await key.info()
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
        if info.needsLongTouchForReset {
            ceremony().notify(
                .notice, "When the key blinks, touch it and hold for up to 10 seconds.", about: key.description)
        }
        if try await key.withSession(in: ceremony(), { try await $0.reset(expecting: info) }) { return }

        let tooLate = KeywayError(
            .missingCapability, "\(key.description) takes a reset only within about ten seconds of being plugged in",
            remedy: "plug it in again and repeat the command at once")
        guard interaction.isInteractive || timeout != nil else { throw tooLate }
        let ceremony = ceremony()
        let returned = try await withDeadline(ceremony.deadline) { try await replug(key, in: ceremony) }
        guard try await returned.withSession(in: ceremony, { try await $0.reset(expecting: info) }) else {
            throw tooLate
        }
    }

    /// The only attached key, or the one that the user touches.
    package func chooseKey() async throws -> SecurityKey {
        let ceremony = ceremony()
        var attached = self
        attached.sources.removeAll { !$0.isAttached }
        return try await SelectionDriver(attached, in: ceremony) { authenticator in
            guard let key = authenticator as? SecurityKey else {
                throw KeywayError(.invalidInput, "\(authenticator.description) cannot be managed from here")
            }
            return try KeyAttempt(on: key, in: ceremony) { _ in ChoiceToManage(key: key) }
        }.run()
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

/// Choosing a key, and nothing more.
private struct ChoiceToManage: KeyOperation {
    let key: SecurityKey
    var readiness: Readiness { Readiness() }

    func waitToBeChosen(on session: isolated KeySession) throws -> Bool {
        // Neither a script, nor a card that lies on its reader and needs no touch, may settle which key is changed.
        guard session.ceremony.isInteractive, key.description.transport != .nfc else {
            throw KeywayError(
                .keyChoiceNeeded, "several security keys are attached", advice: KeyAdvice.nameOneKey)
        }
        try session.collectTouch(.choose)
        return true
    }

    func perform(on session: isolated KeySession) async throws -> SecurityKey { key }
}

extension KeySession {
    /// Sends authenticatorReset. False if the key refuses because it has had power for too long.
    fileprivate func reset(expecting expected: KeyInfo) async throws -> Bool {
        guard try info.aaguid == expected.aaguid, try info.options == expected.options else {
            throw KeywayError(.keyRemoved, "\(description) is not the key that was confirmed, so it was not reset")
        }
        do {
            try device.reset()
            return true
        } catch CTAPStatus.notAllowed, CTAPStatus.pinAuthBlocked {
            return false
        }
    }
}
