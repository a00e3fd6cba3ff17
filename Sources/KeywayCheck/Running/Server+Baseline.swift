extension Server {
    /// Makes the shared account, and finds out which sign-ins the server has.
    func start() async throws {
        var exchange = try await prepare(beginRegistration())
        var reply = try await finish(exchange)
        // A server may insist on the attestation that it asks for, or check another rp id than a wrong one that it names.
        let hasForeignRPID = flaws[.registration]?[.foreignRPID] != nil
        if !reply.isAccepted, exchange.draft.wantsAttestation || hasForeignRPID {
            if hasForeignRPID { rpID = origins[0].host } else { attestation = .packed }
            exchange = try await prepare(beginRegistration())
            reply = try await finish(exchange)
        }
        try requireBaseline(Observation(reply), in: .registration)
        baseline = (exchange.user, exchange.draft.creation)

        for name in [regular.name, ""] {
            do {
                try requireBaseline(await signIn(regular, naming: name, mustSucceed: true), in: .signIn)
            } catch let absence as NoOptions where absence.isDeclared && hasNamedSignIn {
                if name.isEmpty { hasNamelessSignIn = false } else { hasNamedSignIn = false }
            }
        }
        refusals = 0
    }

    /// Sends a right response again, to show that the refusals before it were not those of a locked account.
    func confirm() async throws {
        for route in routes {
            namesNobody = route
            _ = try await succeed()
        }
        refusals = 0
    }

    /// Runs a step of the baseline, in which any error ends the run.
    func asBaseline(_ step: () async throws -> Void) async throws {
        do {
            try await step()
        } catch {
            let failure = try KeywayError(survivable: error)
            throw KeywayError.baseline("a right ceremony failed: \(failure.message)")
        }
    }
}
