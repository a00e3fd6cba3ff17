/// Runs the other host's requests on this machine's keys, one at a time, and tells the user of each.
struct Desk: Sendable {
    typealias Post = @Sendable (JSONValue) -> Void

    private let policy: Policy
    private let keys: KeyAccess
    private let queue = TaskQueue()

    init(policy: Policy, keys: KeyAccess) {
        self.policy = policy
        self.keys = keys
    }

    /// The message that carries the result. `post` sends events to the other host meanwhile.
    func perform(_ request: RemoteRequest, telling post: @escaping Post) async throws -> JSONValue {
        let deadline = ContinuousClock.now + min(request.timeout, keys.timeout ?? .seconds(300))
        do {
            let rpID = try policy.admit(request)
            let (options, wasCut) = try policy.withholdingSecrets(from: request.options)
            // The ceremony keeps its own deadline, and names a better cause. This one ends a wait in the queue.
            return try await withDeadline(deadline + .milliseconds(200)) {
                try await queue.run {
                    announce(request, for: rpID, withoutSecrets: wasCut)
                    if wasCut { post(["event": "secretsWithheld"]) }
                    return try await run(options, of: request, until: deadline, telling: post)
                }
            }
        } catch {
            let failure = KeywayError(error)
            let outcome = failure.code == .cancelled ? "was withdrawn" : "failed: \(failure)"
            notify("The other host's request \(outcome).")
            throw failure
        }
    }

    private func run(
        _ options: RemoteRequest.Options, of request: RemoteRequest, until deadline: ContinuousClock.Instant,
        telling post: @escaping Post
    ) async throws -> JSONValue {
        var access = keys
        (access.fallback, access.requiresPerson) = (nil, true)
        access.interaction = RelayedInteraction(desk: keys.interaction, post: post)
        // A timeout on the access also makes it wait for a key, which must happen only if one of the two sides would.
        let waitsForKey = request.waitsForKey || keys.timeout != nil || keys.interaction.isInteractive
        let remaining = deadline - .now
        access.timeout = waitsForKey ? remaining : nil
        let client = WebAuthnClient(origin: request.origin, topOrigin: request.topOrigin, keys: access)
        switch options {
        case .register(var options):
            options.timeout = remaining
            let response = try await client.register(options)
            return try result(JSONValue(parsing: response.json()), by: response.authenticator)
        case .assert(var options):
            options.timeout = remaining
            let response = try await client.assert(options)
            return try result(JSONValue(parsing: response.json()), by: response.authenticator)
        }
    }

    private func result(_ credential: JSONValue, by key: AuthenticatorDescription?) -> JSONValue {
        notify("The other host's request was answered\(key.map { " by \($0)" } ?? "").")
        return .object([
            "result": credential, "transport": key.map { JSONValue($0.transport.rawValue) },
            "virtual": JSONValue(key?.isVirtual == true),
        ])
    }

    private func announce(_ request: RemoteRequest, for rpID: String, withoutSecrets: Bool) {
        let action = if case .register = request.options { "register a new credential" } else { "sign in" }
        let cut = withoutSecrets ? " Its prf and largeBlob inputs are left out." : ""
        keys.interaction.notify(
            InteractionEvent(.remoteRequest, "Another host asks to \(action) at \(rpID).\(cut)", relyingPartyID: rpID))
    }

    private func notify(_ message: String) { keys.interaction.notify(InteractionEvent(.notice, message)) }
}

extension InteractionEvent.Kind {
    /// Another host asks to use a key that this machine serves. The message says for which rp id, and for what.
    public static let remoteRequest = Self("remoteRequest")
}

/// The desk's own prompts, which also tell the other host when the user must turn to the desk.
///
/// Every such moment crosses as the same `touch` event. A PIN prompt would otherwise show that a key holds the credential.
private struct RelayedInteraction: UserInteraction {
    let desk: any UserInteraction
    let post: Desk.Post

    var isInteractive: Bool { desk.isInteractive }
    var hasStoredPIN: Bool { desk.hasStoredPIN }
    var wantedAccount: String? { desk.wantedAccount }

    func notify(_ event: InteractionEvent) {
        desk.notify(event)
        if [.touch, .select, .fingerprint].contains(event.kind) { post(["event": "touch"]) }
        if event.kind == .insert { post(["event": "insert"]) }
    }

    func pin(for request: PINRequest) async throws -> String? {
        if !desk.hasStoredPIN, desk.isInteractive, !request.isRetry { post(["event": "touch"]) }
        return try await desk.pin(for: request)
    }

    func chooseAccount(from accounts: [Account], relyingPartyID: String) async throws -> Account? {
        try await desk.chooseAccount(from: accounts, relyingPartyID: relyingPartyID)
    }
}
