extension KeyAccess {
    /// The keys that are attached now. A source that fails is passed over, unless all of them do.
    package func securityKeys() async throws -> [SecurityKey] { try await scan().keys }

    /// The keys that are attached now, and the errors of the sources that may hide more. Throws if every source fails.
    package func scan() async throws -> (keys: [SecurityKey], problems: [KeywayError]) {
        var (keys, failures): ([SecurityKey], [(source: AuthenticatorSource, error: KeywayError)]) = ([], [])
        for source in searchedSources {
            do {
                for case let key as SecurityKey in try await source.scan()
                where !keys.contains(where: { $0.description.device == key.description.device }) {
                    keys.append(key)
                }
            } catch {
                failures.append((source, KeywayError(error)))
            }
        }
        let broken = failures.filter { $0.error.fact != .noFIDOApplet }
        if let first = broken.first, broken.count == sources.count { throw first.error }
        let problems = failures.filter(\.source.isAttached).map(\.error)
        return (keys, problems.filter { !$0.meansNothingAttached || $0.fact == .noFIDOApplet })
    }

    /// Opens a key to manage it, and closes it when `body` returns.
    ///
    /// Of several keys the user chooses one by touch; with nobody to ask, that is `keyChoiceNeeded`.
    public func withSecurityKey<Value: Sendable>(_ body: @Sendable (KeySession) async throws -> Value) async throws
        -> Value
    {
        try await chooseKey().withSession(in: ceremony()) { try await body($0) }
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
}

/// Choosing a key, and nothing more.
private struct ChoiceToManage: KeyOperation {
    let key: SecurityKey
    var readiness: Readiness { Readiness() }

    func waitToBeChosen(on session: isolated KeySession) throws -> ChoiceResult {
        // Neither a script, nor a card that lies on its reader and needs no touch, may settle which key is changed.
        guard session.ceremony.isInteractive, key.description.transport != .nfc else {
            throw KeywayError(
                .keyChoiceNeeded, "several security keys are attached", remedy: .nameOneKey)
        }
        try session.collectTouch(.choose)
        return .chosen
    }

    func perform(on session: isolated KeySession) async throws -> SecurityKey { key }
}
