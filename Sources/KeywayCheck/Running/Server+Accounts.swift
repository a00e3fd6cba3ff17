/// The cases about which account a credential belongs to.
extension Server {
    /// Bob answers, and Alice is the account that he is after.
    enum Person { case alice, bob, nobody }

    func impersonate(naming named: Person, handle: Person) async throws -> Observation {
        let alice = if let victim { victim } else { try await enroll() }
        victim = alice
        let people: [Person: User] = [.alice: alice, .bob: regular]
        let exchange = try await beginSignIn(regular, naming: people[named]?.name ?? "")
        let reply = try await finish(
            prepare(exchange) { $0.credential.userHandle = people[handle]?.credential.userHandle })
        guard reply.account == alice.name || reply.account == regular.name else { return Observation(reply) }
        let isBob = reply.account == regular.name
        return Observation(isAccepted: true, note: "it signed in \(isBob ? "Bob" : "Alice")", isMinor: isBob)
    }

    /// Has a new account register the id of `owner`'s credential.
    func takeID(of owner: User, withKey: Bool) async throws -> Observation {
        let exchange = try await prepareNewAccount { draft in
            draft.credential.id = owner.credential.id
            if withKey { draft.credential.key = owner.credential.key }
        }
        // With the same key, a sign-in could succeed on the owner's record, so it would show nothing.
        return try await withKey || ceremony == .signIn ? Observation(finish(exchange)) : observe(exchange)
    }

    func signInAfterTaking() async throws -> Observation {
        let owner = try await enroll()
        for withKey in [false, true] {
            _ = try await takeID(of: owner, withKey: withKey)
            for name in names(of: owner) {
                let seen = try await orNil { try await signIn(owner, naming: name) }
                guard seen?.isAccepted == true else {
                    return seen ?? Observation(isAccepted: false, note: "it gave no options")
                }
            }
        }
        return Observation(isAccepted: true)
    }

    func useSecondCredential() async throws -> Observation {
        let first = try await enroll()
        let seen = try await signIn(addCredential(to: first))
        return seen.isAccepted ? try await signIn(first) : seen
    }

    func useUnlistedCredential() async throws -> Observation {
        let user = try await enroll()
        var exchange = try await beginSignIn(user)
        try Skip.unless(!exchange.allowed.isEmpty, "the options have no allow list")
        exchange.user = try await addCredential(to: user)
        return try await observe(prepare(exchange) { [added = exchange.user.credential] in $0.credential = added })
    }

    /// Tries faults that are found at different steps, since a server may store the credential between two checks.
    func useRefusedCredential() async throws -> Observation {
        if let probeError { throw probeError }
        var (wasRefused, crash): (Bool, KeywayError?) = (false, nil)
        for name in ["challenge-wrong", "origin-foreign", "presence-missing", "attestation-bad-signature"] {
            if isBaselineDue { try await confirm() }
            let exchange = try await prepareNewAccount(CheckCase.named(name).alter)
            do {
                if try await finish(exchange).isAccepted { continue }
                wasRefused = true
            } catch {
                // That is a failure of the other case. Here it matters whether the credential was stored before it.
                crash = try KeywayError(survivable: error)
            }
            if try await isStored(exchange.user) { return Observation(isAccepted: true, note: "that of \(name)") }
        }
        if let crash { throw Skip(reason: "a registration that was to be refused ended in an error: \(crash.message)") }
        try Skip.unless(wasRefused, "the server refused no registration")
        return Observation(isAccepted: false)
    }

    /// Signs in as a credential that is not discoverable does.
    func signInUndiscoverably(_ change: Change) async throws -> Observation {
        try Skip.unless(baseline?.options?.residentKey != .required, "the server requires discoverable credentials")
        let exchange = try await beginSignIn(regular, naming: regular.name)
        try Skip.unless(!exchange.allowed.isEmpty, "the options have no allow list")
        return try await observe(prepare(exchange, change))
    }

    /// Skips a case on a server that would refuse it merely for being a second credential.
    func requireSecondCredential() async throws {
        if allowsSecondCredential == nil { _ = try await addCredential(to: enroll()) }
        try Skip.unless(allowsSecondCredential == true, Self.oneCredential)
    }

    private static let oneCredential = "the server allows an account only one credential"

    private func addCredential(to user: User) async throws -> User {
        let exchange = try await orNil { try await prepare(beginRegistration(user)) }
        allowsSecondCredential = if let exchange { try await finish(exchange).isAccepted } else { false }
        guard let exchange, allowsSecondCredential == true else { throw Skip(reason: Self.oneCredential) }
        return exchange.user
    }
}
