import KeywayVault

/// The signing keys that one user could use at one origin, and the choice among them. It does no I/O.
struct UserKeys: Sendable {
    /// A key that could sign.
    struct Candidate: Sendable {
        let stored: StoredKey
        /// Set for a key that is still in the legacy folder, and is migrated when it signs.
        var waiting: LegacyRecord?

        var key: UserKey { stored.key }
    }

    /// The record of this very origin.
    let own: Binding?
    /// The record to sign with when this origin has none of its own, or when its own keys do not work.
    private let other: Binding?
    private let waiting: LegacyRecord?

    /// Each user's keys, oldest user first. Keys bound at another host are left out, or one server could have
    /// another's challenge signed. The exception is a migrated key that no server has been seen to hold, if the user
    /// has `named` its kid: it may have been tied to the wrong host.
    static func all(at server: Origin, in bindings: [Binding], waiting: [LegacyRecord], named: String?) -> [UserKeys] {
        let serving: [(key: UserKey, binding: Binding)] = bindings.compactMap { binding in
            guard let stored = binding.current else { return nil }
            let isAskedFor = stored.key.kid == named && stored.legacy != nil && stored.key.origin == nil
            return stored.key.serves(server.host) || isAskedFor ? (stored.key, binding) : nil
        }
        let waiting = waiting.filter { $0.key.serves(server.host) }
        let byUser = Dictionary(grouping: serving, by: \.key.userId)
        var seen = Set<String>()
        return (serving.map(\.key.userId) + waiting.map(\.key.userId)).filter { seen.insert($0).inserted }.map { user in
            let (records, legacy) = (byUser[user] ?? [], waiting.first { $0.key.userId == user })
            // A key whose origin is not known may be this server's, so it comes before one from another port.
            let unplaced = records.filter { $0.key.origin == nil }
            let elsewhere = records.filter { $0.key.origin != nil && $0.key.origin != server.description }
            let other =
                unplaced.first { $0.key.server != nil } ?? unplaced.first
                ?? (legacy == nil ? elsewhere.last { $0.key.isConfirmed } ?? elsewhere.last : nil)
            return UserKeys(
                own: records.first { $0.key.origin == server.description }?.binding, other: other?.binding,
                waiting: legacy)
        }
    }

    /// Every key, spares included.
    var candidates: [Candidate] {
        ((own?.keys ?? []) + (other?.keys ?? [])).map { Candidate(stored: $0) } + [legacy].compactMap { $0 }
    }

    /// The key that the server most likely holds, whatever has failed lately. Selectors show this one.
    var likeliest: Candidate? {
        let fallback = other?.current.map { Candidate(stored: $0) } ?? legacy
        guard let current = own?.current, own?.isDoubtful == false || fallback == nil else { return fallback }
        return Candidate(stored: current)
    }

    /// The newest key that was not refused, for a caller that submits steps itself and so reports no outcome.
    var newest: Candidate? {
        let record = own?.isDoubtful == false ? own : other ?? own
        return record?.key(record?.ring.newest?.kid).map { Candidate(stored: $0) } ?? likeliest
    }

    /// Whether the outcome of a sign-in can change the choice, or show that the server holds a key.
    var isUnsettled: Bool { (own ?? other)?.isSettled == false }

    /// The key to sign with next: the likeliest, and after a failed sign-in another. That has weaker protection only
    /// if `allowingWeaker`, or else making one sign-in fail would get round the PIN.
    func keyToTry(allowingWeaker: Bool) -> Candidate? {
        let pick = { (binding: Binding?) in
            binding?.key(binding?.ring.keyToTry(allowingWeaker: allowingWeaker)?.kid).map { Candidate(stored: $0) }
        }
        let fallback = pick(other) ?? legacy
        guard let own, let mine = pick(own) else { return fallback }
        guard let fallback, !own.hasProvenKey else { return mine }
        // Try this origin's key first, unless the server refused it or it was never sent.
        let (first, second) = own.isDoubtful ? (fallback, mine) : (mine, fallback)
        let mayUseSecond = allowingWeaker || !second.key.protection.isWeaker(than: first.key.protection)
        return own.triesSecondChoice && mayUseSecond ? second : first
    }

    /// What to suggest if a sign-in with `used` fails; nil if there is no other key to try.
    func remedyAfterFailure(of used: UserKey) -> Remedy? {
        let rivals = (own?.hasProvenKey == true ? own?.keys.map(\.key) ?? [] : candidates.map(\.key))
            .filter { $0.kid != used.kid }
        guard isUnsettled, let standard = likeliest?.key.protection, let rival = rivals.first else { return nil }
        guard rivals.allSatisfy({ $0.protection.isWeaker(than: standard) }) else {
            return Remedy(
                "try again: the server may hold your other bound key, and the next sign-in uses that",
                adding: "; or \(Remedy.checkApplicationID.hint)")
        }
        return Remedy(
            "the server may hold your other bound key, which has weaker protection (\(rival.authType.rawValue)) "
                + "and is used only if you ask",
            adding: "; to sign with it, add --account \(rival.kid.shellQuoted)")
    }

    private var legacy: Candidate? {
        waiting.map { Candidate(stored: StoredKey(key: $0.key, sealed: nil), waiting: $0) }
    }
}
