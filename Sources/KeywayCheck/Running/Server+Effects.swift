/// What became of one variant.
struct Observation {
    var isAccepted: Bool
    /// What else was seen, as a phrase.
    var note: String?
    /// Whether accepting it only earns a warning.
    var isMinor = false
}

/// Whole ceremonies, judged by their effect. Where a refusal is due, the status or the effect alone counts as
/// acceptance; where acceptance is due, both are needed.
extension Server {
    typealias Change = (inout Draft) throws -> Void

    /// Runs a variant in the ceremony under way.
    func run(_ variant: CheckCase.Variant) async throws -> Observation {
        let change: CheckCase.Change = variant.change ?? { _ in }
        if let script = variant.script { return try await script(self, change) }
        guard ceremony == .signIn else { return try await register(variant.registration ?? { _ in }, change) }
        guard let registration = variant.registration else { return try await signIn(regular, change) }
        let user = try await enroll(registration)
        // A refusal proves something only if the credential signs in as it is.
        let control = try await signIn(user, mustSucceed: true)
        if isAcceptanceDue, !control.isAccepted { return control }
        try Skip.unless(control.isAccepted, "the credential for this case does not sign in")
        return try await signIn(user, change)
    }

    /// An account that was refused serves the next variant of its case too, since making one can be slow.
    private func register(_ first: Change, _ second: Change) async throws -> Observation {
        spare = refused.take() ?? spare
        let exchange = try await prepareNewAccount { $0 = try $0.edited(by: first).edited(by: second) }
        let seen = try await observe(exchange)
        if !seen.isAccepted, !isAcceptanceDue { refused = exchange.user }
        return seen
    }

    /// Begins the ceremony under way: for a new account, or for the shared one.
    func begin() async throws -> Exchange {
        try await ceremony == .registration ? beginRegistration() : beginSignIn(regular)
    }

    /// Completes the ceremony under way with a right response.
    func succeed() async throws -> Exchange {
        let exchange = try await prepare(begin())
        try await observe(exchange, mustSucceed: true).requireBaseline(ceremony.rawValue)
        return exchange
    }

    /// Makes an account with a credential. If that is refused, a plain one ends the run, and any other skips the variant.
    func enroll(_ change: CheckCase.Change? = nil) async throws -> User {
        let exchange = try await prepareNewAccount { try change?(&$0) }
        let reply = try await finish(exchange)
        try Skip.unless(
            reply.isAccepted || change == nil, "the server refused to register the credential for this case")
        try Observation(reply).requireBaseline("registration")
        return exchange.user
    }

    func signIn(_ user: User, naming name: String? = nil, mustSucceed: Bool = false, _ change: Change = { _ in })
        async throws -> Observation
    {
        try await observe(prepare(beginSignIn(user, naming: name), change), mustSucceed: mustSucceed)
    }

    /// Posts a prepared response, and finds out what came of it.
    func observe(_ exchange: Exchange, mustSucceed: Bool = false) async throws -> Observation {
        let isAcceptanceDue = isAcceptanceDue || mustSucceed
        let reply = try await finish(exchange)
        var seen = Observation(reply)
        seen.isMinor = exchange.draft.isMinor
        // Only a status that is the right one can be overturned by the effect.
        guard reply.isAccepted == isAcceptanceDue else { return seen }
        if exchange.draft.creation == nil {
            if reply.isAccepted, reply.account != exchange.user.name {
                let (given, due) = ((reply.account ?? "").quoted, exchange.user.name.quoted)
                (seen.isAccepted, seen.note) = (false, "the driver gave \(given) as the account's name, not \(due)")
            } else if !reply.isAccepted, reply.account.map(accounts.contains) == true {
                (seen.isAccepted, seen.note) = (true, "its status was a refusal, but the account is signed in")
            }
        } else if reply.isAccepted {
            let use = try await orNil { try await signIn(exchange.user, mustSucceed: true) }
            if use?.isAccepted != true {
                let cause = use == nil ? "it gets no options" : use?.note ?? "it is refused"
                (seen.isAccepted, seen.note) = (false, "it was registered, but then does not sign in: \(cause)")
            }
        } else if try await isStored(exchange.user) {
            (seen.isAccepted, seen.note) = (true, "its status was a refusal, but the credential then signs in")
        }
        return seen
    }

    /// Posts a prepared response from a browser that may be signed in already, where only the status tells.
    func status(of exchange: Exchange) async throws -> Observation {
        try await ceremony == .registration ? observe(exchange) : Observation(finish(exchange))
    }

    /// Whether a credential whose registration was refused signs in all the same.
    func isStored(_ user: User) async throws -> Bool {
        // An account with no credential may have no sign-in by name.
        let name = hasNamelessSignIn ? "" : user.name
        func signsIn(_ change: Change) async throws -> Bool {
            let begin = { try await self.beginSignIn(user, naming: name) }
            guard let exchange = try await name.isEmpty ? begin() : orNil(begin) else { return false }
            return try await finish(prepare(exchange, change)).account == user.name
        }
        do {
            if let probeError, probeError.code == .timedOut { throw probeError }
            // On a server that takes any credential at all, signing in shows nothing about this one.
            guard try await signsIn({ _ in }) else { return false }
            return try await !signsIn { try $0.useUnknownCredential() }
        } catch  where defersProbeErrors {
            probeError = try KeywayError(survivable: error)
            throw Skip(reason: "it was refused, but an error hides whether it was stored: see refused-not-stored")
        }
    }

    /// Prepares the registration of a new account, which is kept for the next variant if this one is skipped.
    func prepareNewAccount(_ change: Change) async throws -> Exchange {
        let exchange = try await beginRegistration()
        do {
            return try prepare(exchange, change)
        } catch let skip as Skip {
            spare = exchange.user
            throw skip
        }
    }
}

extension Observation {
    /// By the status alone.
    init(_ reply: CheckReply) {
        let hasReason = !reply.isAccepted && !reply.message.trimmed.isEmpty
        self.init(isAccepted: reply.isAccepted, note: hasReason ? "it said \(reply.message.trimmed.quoted)" : nil)
    }

    /// Ends the run unless this right response was accepted.
    func requireBaseline(_ ceremony: String) throws {
        if !isAccepted { throw KeywayError.baseline(ceremony, failed: note ?? "the server refused it") }
    }
}

extension KeywayError {
    static func baseline(_ ceremony: String, failed cause: String) -> KeywayError {
        KeywayError(
            .baselineFailed, "a right \(ceremony) failed (\(cause)), so the run proves nothing",
            remedy: """
                check the origin, the driver and the server's log; turn off lock-outs and rate limits; and have the \
                driver give no options for a sign-in that the server lacks
                """)
    }

    /// An error that spoils one variant. One that ends the run is thrown on.
    init(survivable error: any Error) throws {
        self.init(error)
        if code == .cancelled || code == .baselineFailed { throw self }
    }
}

extension KeywayError.Code {
    /// The server under a check did not take a right response, so its refusals prove nothing.
    public static let baselineFailed = Self("baselineFailed", .failure)
}
