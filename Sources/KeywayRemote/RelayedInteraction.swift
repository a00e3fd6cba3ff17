/// The desk's own prompts, which also tell the other host that the user must turn to the desk.
///
/// The number, kind and timing of prompts depend on whether a key holds the credential, which that host must not learn
/// without a touch. So it gets one `touch` event at most, and `insert` only before that.
struct RelayedInteraction: UserInteraction {
    let desk: any UserInteraction
    let post: Desk.Post
    private let lastEvent = Locked<String?>(nil)

    init(desk: any UserInteraction, post: @escaping Desk.Post) {
        self.desk = desk
        self.post = post
    }

    var isInteractive: Bool { desk.isInteractive }
    var hasStoredPIN: Bool { desk.hasStoredPIN }
    var wantedAccount: String? { desk.wantedAccount }

    func relayTouch() { relay("touch") }

    func notify(_ event: InteractionEvent) {
        desk.notify(event)
        if [.touch, .select, .fingerprint].contains(event.kind) { relayTouch() }
        if event.kind == .insert { relay("insert") }
    }

    func pin(for request: PINRequest) async throws -> String? {
        relayTouch()
        return try await desk.pin(for: request)
    }

    func chooseAccount(from accounts: [Account], relyingPartyID: String) async throws -> Account? {
        try await desk.chooseAccount(from: accounts, relyingPartyID: relyingPartyID)
    }

    func confirmReplacing(_ account: Account, relyingPartyID: String, on authenticator: AuthenticatorDescription)
        async throws -> Bool
    {
        relayTouch()
        return try await desk.confirmReplacing(account, relyingPartyID: relyingPartyID, on: authenticator)
    }

    private func relay(_ event: String) {
        lastEvent.withLock { last in
            guard last != "touch", last != event else { return }
            last = event
            post(["event": JSONValue(event)])
        }
    }
}
