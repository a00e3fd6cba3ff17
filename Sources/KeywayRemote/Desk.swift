/// Runs the other host's requests on this machine's keys, one at a time, and tells the user of each.
struct Desk: Sendable {
    typealias Post = @Sendable (JSONValue) -> Void

    let policy: Policy
    let keys: KeyAccess
    private let queue = TaskQueue()

    /// The message that carries the result. `post` sends events to the other host meanwhile.
    func perform(_ request: RemoteRequest, telling post: @escaping Post) async throws -> JSONValue {
        let deadline = ContinuousClock.now + min(request.timeout, keys.timeout ?? .seconds(300))
        let wasAnnounced = Locked(false)
        do {
            let rpID = try policy.admit(request)
            let (options, wasCut) = try policy.withholdingSecrets(from: request.options)
            // The ceremony keeps its own deadline and names a better cause, so this one is a little later.
            return try await withDeadline(deadline + .milliseconds(200)) {
                // The client checks this again. Checking now keeps a refused request from being announced.
                _ = try await request.origin.relyingPartyID(for: rpID, relatedOrigins: keys.relatedOrigins)
                return try await queue.run {
                    announce(request, for: rpID, withoutSecrets: wasCut)
                    wasAnnounced.withLock { $0 = true }
                    if wasCut { post(["event": "secretsWithheld"]) }
                    do {
                        return try await run(options, of: request, until: deadline, telling: post)
                    } catch {
                        // Reported within the turn, or it would read as the outcome of the next request.
                        report(KeywayError(error), of: "The other host's request", deadline: deadline)
                        throw error
                    }
                }
            }
        } catch {
            let failure = KeywayError(error)
            if !wasAnnounced.value { report(failure, of: "A request that reached no key", deadline: deadline) }
            throw failure
        }
    }

    private func run(
        _ options: RemoteRequest.Options, of request: RemoteRequest, until deadline: ContinuousClock.Instant,
        telling post: @escaping Post
    ) async throws -> JSONValue {
        var access = keys
        let interaction = RelayedInteraction(base: keys.interaction, post: post)
        (access.fallback, access.requiresPerson, access.interaction) = (nil, true, interaction)
        access.expectedAccount = request.account
        // The event is sent before any key is asked, so that its timing says nothing of what the key holds.
        if (try? await keys.securityKeys())?.isEmpty == false { interaction.relayTouch() }
        // A timeout on the access also makes it wait for a key, which is right only if one of the two sides would wait.
        let waitsForKey = request.waitsForKey || interaction.isInteractive
        let remaining = deadline - .now
        access.timeout = waitsForKey ? remaining : nil
        let client = WebAuthnClient(origin: request.origin, topOrigin: request.topOrigin, keys: access)
        switch options {
        case .register(var options):
            options.timeout = remaining
            let response = try await client.register(options)
            return try result(
                JSONValue(parsing: response.json(includingSecrets: policy.allowsSecrets)), by: response.authenticator)
        case .assert(var options):
            options.timeout = remaining
            let response = try await client.assert(options)
            var reply = try result(
                JSONValue(parsing: response.json(includingSecrets: policy.allowsSecrets)), by: response.authenticator)
            if let account = request.account { reply["account"] = JSONValue(account) }
            return reply
        }
    }

    private func result(_ credential: JSONValue, by key: AuthenticatorDescription?) -> JSONValue {
        notify("The other host's request was answered\(key.map { " by \($0)" } ?? "").")
        return .object(["result": credential, "transport": key?.transport.rawValue, "virtual": key?.isVirtual == true])
    }

    private func announce(_ request: RemoteRequest, for rpID: String, withoutSecrets: Bool) {
        let action = if case .register = request.options { "register a new credential" } else { "sign in" }
        let cut = withoutSecrets ? " Its prf and largeBlob inputs are left out." : ""
        keys.interaction.notify(
            InteractionEvent(.remoteRequest, "Another host asks to \(action) at \(rpID).\(cut)", relyingPartyID: rpID))
    }

    private func report(_ failure: KeywayError, of request: String, deadline: ContinuousClock.Instant) {
        let lead = "\(request) failed: "
        guard failure.code != .cancelled else {
            return notify(.now < deadline ? "\(request) was withdrawn." : lead + "timed out.")
        }
        keys.interaction.notify(InteractionEvent(notice: lead + failure.message, remedy: failure.fullRemedy))
    }

    private func notify(_ message: String) { keys.interaction.notify(InteractionEvent(.notice, message)) }
}

extension InteractionEvent.Kind {
    /// Another host asks to use a key that this machine serves. The message says for which rp id, and for what.
    public static let remoteRequest = Self("remoteRequest")
}
