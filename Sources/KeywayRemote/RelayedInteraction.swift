/// The desk's own prompts, which also tell the other host that the user must turn to the desk.
///
/// The number, kind and timing of prompts depend on whether a key holds the credential, which that host must not learn
/// without a touch. So it gets one `touch` event at most, and `insert` only before that.
struct RelayedInteraction: ForwardingInteraction {
    let base: any UserInteraction
    let post: Desk.Post
    private let lastEvent = Locked<String?>(nil)

    func relayTouch() { relay("touch") }

    func notify(_ event: InteractionEvent) {
        base.notify(event)
        if [.touch, .select, .fingerprint].contains(event.kind) { relayTouch() }
        if event.kind == .insert { relay("insert") }
    }

    func pin(for request: PINRequest) async throws -> String? {
        relayTouch()
        return try await base.pin(for: request)
    }

    func confirmReplacing(_ account: Account, relyingPartyID: String, on authenticator: AuthenticatorDescription)
        async throws -> Bool
    {
        relayTouch()
        return try await base.confirmReplacing(account, relyingPartyID: relyingPartyID, on: authenticator)
    }

    private func relay(_ event: String) {
        lastEvent.withLock { last in
            guard last != "touch", last != event else { return }
            last = event
            post(["event": JSONValue(event)])
        }
    }
}
