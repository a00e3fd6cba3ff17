import FoundationEssentials
import Keyway
import KeywayVirtual

/// A key as a page meets it: behind a browser's dialog, which `user` operates.
struct PageKey: Sendable {
    /// How long the user leaves the dialog open while a virtual key is unplugged, before cancelling it.
    private static let patience = Duration.seconds(5)
    private static let pollInterval = Duration.milliseconds(100)

    let key: OpenKey
    let user: any UserInteraction
    /// Whether the page gets even a result that a browser would refuse. The origin rules still hold.
    var isUnchecked = false
    /// Tells the tester of a failure, whose cause the page does not get to see.
    let report: @Sendable (KeywayError) -> Void

    /// The reply for the page script: `result`, which its promise resolves to, or `error`.
    func reply(to text: String, frames: [String]) async throws -> JSONValue {
        let isVirtual = try await key.isVirtual(required: isUnchecked)
        do {
            return ["result": try await answer(PageRequest(text, frames: frames), isVirtual: isVirtual)]
        } catch let error as KeywayError where error.code != .cancelled {
            report(error)
            return ["error": .object(["name": error.browserException, "message": error.message])]
        }
    }

    private func answer(_ request: PageRequest, isVirtual: Bool) async throws -> JSONValue {
        switch request.method {
        case .create(let options):
            if options.isConditional, await provider(isVirtual: isVirtual) == nil {
                throw KeywayError(
                    .declined, "only a passkey provider makes a passkey unasked", remedy: "use the profile platform")
            }
            return try await ceremony(request, timeout: options.timeout, replaces: isVirtual) {
                try await $0.register(options).json(includingSecrets: true)
            }
        case .autofill(let options) where user.wantedAccount == nil: return try await autofill(request, options)
        case .get(let options), .autofill(let options):
            return try await ceremony(request, timeout: options.timeout) {
                try await $0.assert(options).json(includingSecrets: true)
            }
        case .signal(let signal):
            _ = try request.origins()
            // In a task of its own, since a page may leave as soon as it has sent a signal.
            try await Task { if let key = await provider(isVirtual: isVirtual) { try await signal.send(to: key) } }
                .value
            return .null
        case .isPlatformKey: return JSONValue(await provider(isVirtual: isVirtual) != nil)
        }
    }

    /// Runs a ceremony. As in a browser, a key that is absent or pulled out may still be plugged in.
    private func ceremony(
        _ request: PageRequest, timeout: Duration?, replaces: Bool = false,
        perform: (KeyClient) async throws -> Data
    ) async throws -> JSONValue {
        let (origin, topOrigin) = try request.origins()
        var keys = KeyAccess(sources: key.sources, interaction: user)
        keys.replacesPasskeys = replaces
        let client = KeyClient(
            key: key, origin: isUnchecked ? Origin(unchecked: origin.description) : origin, topOrigin: topOrigin,
            keys: keys)
        var giveUp: ContinuousClock.Instant?
        while true {
            do {
                return try JSONValue(parsing: await key.turns.run { try await perform(client) })
            } catch let error as KeywayError where [.noKey, .keyRemoved].contains(error.code) {
                let deadline = giveUp ?? .now + min(timeout ?? Self.patience, Self.patience)
                giveUp = deadline
                try await sleep(until: .now + Self.pollInterval)
                guard .now < deadline, try await key.state() != nil else { throw error }
            }
        }
    }

    /// Stays pending until the user picks an account. If signing in with it fails, the user may pick another.
    private func autofill(_ request: PageRequest, _ options: RequestOptions) async throws -> JSONValue {
        let rpID = try request.origins().own.relyingPartyID(for: options.relyingPartyID)
        var lastPick: String?
        while true {
            let state = try await key.state()
            if let state, state.account != nil, state.account != lastPick {
                do {
                    return try await ceremony(request, timeout: nil) { client in
                        // A client offers no choice of an only account, which may not be the one picked.
                        let assertion = try await client.assert(options)
                        let signer = Account(id: assertion.userHandle ?? assertion.id, name: "")
                        _ = try state.pick(from: [signer], at: rpID)
                        return assertion.json(includingSecrets: true)
                    }
                } catch let error as KeywayError where error.code != .cancelled && error.code.category != .input {
                    report(error)
                }
            }
            lastPick = state?.account
            try await sleep(until: .now + Self.pollInterval)
        }
    }

    /// The key, if it is a virtual one that poses as part of the computer and can verify its user.
    private func provider(isVirtual: Bool) async -> SecurityKey? {
        guard isVirtual, let found = try? await KeyAccess(sources: key.sources).securityKeys().first,
            let info = try? await found.info()
        else { return nil }
        return info.options["plat"] == true && (info.hasBuiltInVerification || info.hasPIN) ? found : nil
    }
}

extension KeywayError {
    /// The exception that a page gets. A browser names what is wrong with the options, and an excluded credential.
    /// Whatever else goes wrong with a key is NotAllowedError, so that a site learns nothing about it.
    fileprivate var browserException: String {
        let isNamed = [.input, .excluded].contains(code.category) && code != .accountChoiceNeeded
        return isNamed ? exceptionName ?? "NotAllowedError" : "NotAllowedError"
    }

    /// The cause of a page's failure, and `advice`. That for a refused origin is left out: a page cannot follow it.
    func forTester(advice: String?) -> String {
        let pick = "pick one with user.choose(NAME), or with: keyway virtual control account NAME"
        let advice = code == .originRefused ? nil : code == .accountChoiceNeeded ? pick : advice
        return "a page's request failed: \(message)" + (advice.map { "; \($0)" } ?? "")
    }
}
