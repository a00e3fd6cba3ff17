import FoundationEssentials

/// The cases about challenges, origins and counters that take more than one exchange.
extension Server {
    func finishWithoutBeginning(_ change: Change) async throws -> Observation {
        try Skip.unless(ceremony == .signIn, "a new visitor has no account to register for")
        let exchange = signIn(
            regular, options: RequestOptions(challenge: Data()), naming: usualName(of: regular), in: Visitor())
        return try await observe(prepare(exchange, change))
    }

    /// Succeeds, and then finishes once more from the same browser; in a registration, with a new credential.
    func answerAgain(_ change: Change) async throws -> Observation {
        if ceremony == .registration { try await requireSecondCredential() }
        var exchange = try await succeed()
        if ceremony == .registration { try exchange.draft.useUnknownCredential() }
        return try await status(of: prepare(exchange, change))
    }

    func replay() async throws -> Observation {
        var exchange = try await prepare(beginSignIn(enroll { $0.signCount = 0 }))
        let (before, response) = (try await driver.copy(exchange.visitor.state), try exchange.draft.response().json())
        try await Skip.unless(finish(exchange, response: response).isAccepted, "the server refuses a counter of 0")
        exchange.visitor = Visitor(before)
        return try await Observation(finish(exchange, response: response))
    }

    func answerLate() async throws -> Observation {
        try Skip.unless(isNamed, "it waits out the timeout, so it runs only when it is named")
        let exchange = try await begin()
        let timeout = exchange.timeout ?? .seconds(300)
        try await sleep(until: .now + timeout + max(timeout / 2, .seconds(5)))
        return try await observe(prepare(exchange))
    }

    func answerOtherVisitor() async throws -> Observation {
        // The other begins last, so that its challenge is the live one on a server that keeps one for each account.
        let (own, other) = (try await begin(), try await begin())
        try await Skip.unless(!driver.isEmpty(other.visitor.state), "the server does not tell visitors apart")
        return try await observe(prepare(own, borrowing(other, for: own)))
    }

    /// Begins both ceremonies in one browser, the other one last, in case the server keeps one challenge for both.
    func answerOtherCeremony() async throws -> Observation {
        if ceremony == .registration { try await requireSecondCredential() }
        let user = try await enroll()
        func begin(registration: Bool) async throws -> Exchange? {
            if registration { return try await orNil { try await beginRegistration(user) } }
            // A visitor who is signed in may be left with only the sign-in that names nobody.
            for name in names(of: user) {
                if let exchange = try await orNil({ try await beginSignIn(user, naming: name, in: user.home) }) {
                    return exchange
                }
            }
            return nil
        }
        guard let own = try await begin(registration: ceremony == .registration),
            let other = try await begin(registration: ceremony != .registration)
        else { throw Skip(reason: "one visitor cannot begin both ceremonies") }
        return try await status(of: prepare(own, borrowing(other, for: own)))
    }

    private func borrowing(_ other: Exchange, for own: Exchange) throws -> Change {
        try Skip.unless(other.draft.challenge != own.draft.challenge, "the server gave both the same challenge")
        return { $0.setChallenge(other.draft.challenge) }
    }

    func useOtherOrigins() async throws -> Observation {
        try Skip.unless(origins.count > 1, "only one origin was declared")
        for origin in origins.dropFirst() {
            let seen = try await observe(prepare(begin()) { $0.clientData["origin"] = "\(origin)" })
            if !seen.isAccepted { return Observation(isAccepted: false, note: "the origin was \(origin)") }
        }
        return Observation(isAccepted: true)
    }

    func signInTwice(registered: Change, _ first: Change, _ second: Change) async throws -> Observation {
        let exchange = try await prepareNewAccount(registered)
        guard try await finish(exchange).isAccepted else {
            return Observation(isAccepted: false, note: "at registration")
        }
        let seen = try await signIn(exchange.user, first)
        return seen.isAccepted ? try await signIn(exchange.user, second) : seen
    }

    func signInAfterForgery() async throws -> Observation {
        let user = try await enroll()
        let forged = try await prepare(beginSignIn(user)) { draft in
            try draft.useAnotherKey()
            draft.signCount += 1_000_000
        }
        try await Skip.unless(!finish(forged).isAccepted, "the server accepted the forged response")
        return try await signIn(user)
    }
}
