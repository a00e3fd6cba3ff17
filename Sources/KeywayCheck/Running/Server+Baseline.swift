extension Server {
    /// Makes the shared account, and finds out which sign-ins the server has.
    func start() async throws {
        try await registerFirst()
        for name in [regular.name, ""] {
            do {
                try await signIn(regular, naming: name, mustSucceed: true).requireBaseline(Self.signIn(naming: name))
            } catch let absence as NoOptions where absence.isDeclared && hasNamedSignIn {
                if name.isEmpty { hasNamelessSignIn = false } else { hasNamedSignIn = false }
            }
        }
        refusals = 0
    }

    /// A server may check another rp id than a wrong one that it names, or insist on the attestation that it asks for.
    private func registerFirst() async throws {
        let exchange = try await prepare(beginRegistration())
        let seen = try await Observation(finish(exchange))
        baseline = (exchange.user, exchange.draft.creation)
        if seen.isAccepted { return }
        if rpID == nil, flaws[.registration]?[.foreignRPID] != nil {
            rpID = origins[0].host
        } else if exchange.draft.wantsAttestation, attestation != .packedSelf {
            attestation = attestation == .none ? .packed : .packedSelf
        } else {
            try seen.requireBaseline("registration")
        }
        try await registerFirst()
    }

    /// Sends a right response again, to show that the refusals before it were not those of a locked account.
    func confirm() async throws {
        for route in routes {
            namesNobody = route
            try await asBaseline { _ = try await succeed() }
        }
        refusals = 0
    }

    /// No more than ten refusals may come in a row, and the next response and its probe may be two.
    var isBaselineDue: Bool { refusals >= 9 }

    /// Runs a step of the baseline, in which any error ends the run.
    func asBaseline(_ step: () async throws -> Void) async throws {
        do {
            try await step()
        } catch {
            let cause = try KeywayError(survivable: error)
            let failure = KeywayError.baseline("ceremony", failed: cause.message)
            // A driver that cannot be run, or prints something else, has a remedy of its own.
            throw failure.reworded(failure.message, remedy: cause.code.category == .input ? cause.fullRemedy : nil)
        }
    }
}
