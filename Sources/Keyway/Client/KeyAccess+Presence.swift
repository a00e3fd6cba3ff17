extension KeyAccess {
    /// Makes every attached key blink, and returns when one is touched or a card is tapped.
    func awaitTouch(in ceremony: Ceremony) async throws {
        var attached = self
        attached.sources.removeAll { !$0.isAttached }
        try await SelectionDriver(attached, in: ceremony) { authenticator -> any Attempt<Void> in
            guard let key = authenticator as? SecurityKey else {
                throw KeywayError(.declined, "\(authenticator.description) cannot show that a person is there")
            }
            return try KeyAttempt(on: key, in: ceremony) { _ in BareTouch() }
        }.run()
    }
}

private struct BareTouch: KeyOperation {
    var readiness: Readiness { Readiness(needsOnlyTouch: true) }

    func waitToBeChosen(on session: isolated KeySession) throws -> ChoiceResult {
        try session.collectTouch(.confirm)
        return .chosen
    }

    func perform(on session: isolated KeySession) async throws {}
}

extension KeywayError {
    /// Whether it may tell what a key holds or can do, or the state of its PIN.
    var describesTheKey: Bool {
        let unreachable: [Code] = [.noKey, .noPermission, .keyBusy, .keyRemoved, .smartCardServiceUnavailable]
        return !(unreachable + [.timedOut, .declined, .cancelled]).contains(code)
    }
}
