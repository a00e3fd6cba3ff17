extension CheckCase {
    /// What is read from the options. They come last, so as to cover all the options of a run.
    static let optionsCases: [[Self]] = [
        group(
            harm: "A challenge that can be guessed, or that comes again, lets an old response be used.",
            remedy: "Draw 32 new random bytes for each ceremony.",
            Self("options-challenge-length", ("§13.5.3", "§13.5.3"), .shouldAccept, "challenges have 16 bytes or more")
            {
                script { $0.reading(of: .shortChallenge) }
            },
            Self(
                "options-challenge-fresh", ("§13.5.3", "§13.5.3"), .accept, "an answered challenge is never sent again"
            ) {
                script { try await $0.readRepeatedChallenge() }
            }),
        group(
            harm: "Browsers refuse the options, or find no passkey for them.",
            remedy: "Use the origin's host, or a parent that is not a public suffix, in both ceremonies.",
            Self(
                "options-rp-id", ("§5.1.3, §5.11", "§5.1.4, §5.11"), .accept, "the rp id is one that the origin may use"
            ) {
                script { $0.reading(of: .foreignRPID) }
            }),
        group(
            harm: "Browsers refuse an id of another length, and a key shows the id to anyone who holds it.",
            remedy: "Give each account a random user id.",
            Self(
                "options-user-id", ("§5.4.3, §14.6.1", nil), .accept, "the user id has 1 to 64 bytes, and holds no name"
            ) {
                script { $0.reading(of: .badUserID) }
            }),
        group(
            harm: "Anyone can find out who has an account.",
            remedy: "Answer an unknown name with made-up credential ids, the same each time.",
            Self(
                "options-hide-accounts", (nil, "§14.6.2, §14.6.3"), .policy,
                "a known and an unknown name are answered alike"
            ) {
                script { try await $0.readUnknownAccount() }
            }),
    ]
}

/// What can be wrong with one set of options.
enum OptionsFlaw {
    case shortChallenge, repeatedChallenge, foreignRPID, badUserID
}

extension Server {
    /// Notes the flaws of the options that `draft` answers, which name `rpID`.
    func read(_ draft: Draft, rpID: String?, account: String) {
        var found = flaws[draft.isRegistration ? .registration : .signIn] ?? [:]
        defer { flaws[draft.isRegistration ? .registration : .signIn] = found }
        if draft.challenge.count < 16 { found[.shortChallenge] = "one has \(draft.challenge.count) bytes" }
        if answered.contains(draft.challenge) { found[.repeatedChallenge] = "one came again" }
        // An rp id that belongs to another declared origin is taken to list this one as related.
        let named = rpID ?? draft.origin.host
        if let allowed = origins.lazy.compactMap({ try? $0.relyingPartyID(for: named) }).first {
            if allowed != draft.rpID { found[.foreignRPID] = "\(named.quoted) is not that of the registration" }
        } else {
            found[.foreignRPID] = "\(named.quoted) does not belong to \(draft.origin)"
        }
        guard let user = draft.creation?.user else { return }
        // A server that forgets to encode the name has it as the id's base64.
        let texts = [String(decoding: user.id, as: UTF8.self), user.id.base64URL].map { $0.lowercased() }
        if !(1...64).contains(user.id.count) {
            found[.badUserID] = "it has \(user.id.count) bytes"
        } else if texts.contains(where: { $0.firstRange(of: account) != nil }) {
            found[.badUserID] = "it holds the account's name"
        }
    }

    func reading(of flaw: OptionsFlaw) -> Observation {
        Observation(isAccepted: flaws[ceremony]?[flaw] == nil, note: flaws[ceremony]?[flaw])
    }

    /// Begins again in a browser that has just succeeded, and in a new one.
    fileprivate func readRepeatedChallenge() async throws -> Observation {
        let first = try await succeed()
        _ = try await orNil {
            try await ceremony == .signIn ? beginSignIn(first.user, in: first.visitor) : beginRegistration(first.user)
        }
        _ = try await begin()
        return reading(of: .repeatedChallenge)
    }

    fileprivate func readUnknownAccount() async throws -> Observation {
        let known = try await beginSignIn(regular, naming: regular.name)
        guard let unknown = try await orNil({ try await beginSignIn(regular, naming: Self.makeName()) }) else {
            return Observation(isAccepted: false, note: "an unknown name gets no options")
        }
        let isAlike = known.allowed.isEmpty == unknown.allowed.isEmpty
        return Observation(isAccepted: isAlike, note: isAlike ? nil : "only one of them gets an allow list")
    }
}
