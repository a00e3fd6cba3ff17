import FoundationEssentials

/// The keys that a server may hold for one user: the current key, and the spares that replacing it has left.
///
/// A client often cannot know whether the server stored a new key, since a reply can be lost or a later step can fail.
/// So a new key is added to the ring, and the ring is stored, before the key's public half is sent. Older keys stay
/// until the server is seen to hold a newer one.
///
/// It is a plain value. Change it inside one of a ``Vault``'s transactions, so that other processes' changes stay.
package struct KeyRing: Sendable, Equatable {
    /// One signing key, with its details.
    package struct Key: Sendable, Equatable {
        package let kid: String
        package let protection: KeyProtection
        /// The private key, sealed. Nil if the private key is kept outside the vault.
        package let sealed: SealedKey?
        /// What the Ping or Okta code stores beside the key. It is neither secret nor authenticated.
        package var details: JSONValue

        package init(kid: String, protection: KeyProtection, sealed: SealedKey?, details: JSONValue = [:]) {
            (self.kid, self.protection, self.sealed, self.details) = (kid, protection, sealed, details)
        }

        package init(_ sealed: SealedKey, details: JSONValue = [:]) {
            self.init(kid: sealed.kid, protection: sealed.protection, sealed: sealed, details: details)
        }
    }

    /// How far the registration of a key got. The raw values are stored.
    package enum Status: String, Sendable {
        /// Its public half has not left this machine.
        case unsent
        /// Its request is about to be sent, or is under way.
        case sent
        /// No reply came, or none that tells what the server did.
        case unanswered
        /// The exchange ended in failure, or the server was later seen to hold an older key. It may hold this one too.
        case refused
        /// The exchange ended in success. The server may have refused the key and gone on.
        case accepted
        /// The server was seen to hold it.
        case confirmed
    }

    struct Entry: Sendable, Equatable {
        let key: Key
        /// Higher for a key that was added later.
        var serial: Int
        var status: Status
        /// When its request ended. While that is under way, the last moment at which the server could still take it.
        var settledAt: Date
        /// How many sign-ins with it have failed since the ring last gained a key or noted a status.
        var failures = 0
        /// Whether, since its request ended, the server was seen to hold another of the ring's keys or none of them.
        var isRuledOut = false
    }

    /// How many keys a ring keeps, not counting those whose requests are still under way.
    static let capacity = 7

    /// The likeliest first.
    var entries: [Entry] = []

    /// A ring with no keys.
    package init() {}

    /// A ring of one key that the server is known to hold.
    package init(confirmed key: Key) {
        entries = [Entry(key: key, serial: 0, status: .confirmed, settledAt: Date(timeIntervalSince1970: 0))]
    }

    /// Every key, the likeliest first.
    package var keys: [Key] { entries.map(\.key) }
    /// The key that the server most likely holds, and the only one to show to the user.
    package var current: Key? { entries.first?.key }
    /// The key that was added last, leaving out those that were refused or never sent. It is for a signer that never
    /// learns how its sign-ins end, and so cannot move on to another key.
    package var newest: Key? { entries.filter { !$0.isDoubtful }.max { $0.serial < $1.serial }?.key }
    /// Whether the server is believed to hold the current key. False if the server refused the current key, or never
    /// answered.
    package var isConfirmed: Bool { entries.first?.isBelievedHeld ?? false }
    /// Whether even the current key was refused or never sent.
    package var isDoubtful: Bool { entries.first?.isDoubtful ?? false }

    /// What is known of whether the server holds the key `kid`. Nil if the ring has no such key.
    package func status(of kid: String) -> Status? { entry(kid)?.status }

    /// The key to sign with: the current one, and after failed sign-ins each spare in turn.
    ///
    /// A spare with weaker protection than the current key is passed over unless the user has allowed it, since
    /// otherwise making one sign-in fail would get round the PIN.
    package func keyToTry(allowingWeaker: Bool = false) -> Key? {
        guard let current else { return nil }
        return entries.filter { allowingWeaker || !$0.key.protection.isWeaker(than: current.protection) }
            .min { $0.failures < $1.failures }?.key
    }

    /// Whether the next key to try is worth trying after `kid` failed: it has not failed itself, and it is either newer
    /// than `kid` or was sent and not refused.
    package func hasPromisingSpare(after kid: String) -> Bool {
        guard let failed = entry(kid), let next = keyToTry().flatMap({ entry($0.kid) }) else { return false }
        return next.failures == 0 && (next.serial > failed.serial || !next.isDoubtful)
    }

    /// Throws if the ring is full of keys that the server may hold. `remedy` says how to settle which one it does.
    package func requireRoom(now: Date = Date(), remedy: Remedy) throws {
        let count = entries.count { $0.settledAt <= now && !$0.isExpendable }
        guard count >= Self.capacity else { return }
        throw KeywayError(
            .tooManyUnconfirmedKeys,
            "the server may hold any of \(count) earlier keys, as it has not confirmed the last changes, "
                + "so no further key is sent", remedy: remedy)
    }

    /// Adds a key as `unsent`. To stay within ``capacity`` it drops the oldest keys that were never sent or are ruled
    /// out, and never another: call ``requireRoom(now:remedy:)`` first.
    ///
    /// Until its outcome is noted or `expiry` passes, no other process's change removes it.
    package mutating func add(_ key: Key, expiry: Date, now: Date = Date()) {
        remove(key.kid)
        let settled = entries.filter { $0.settledAt <= now }
        let spares = settled.filter(\.isExpendable).sorted { $0.serial < $1.serial }
        let serial = (entries.map(\.serial).max() ?? -1) + 1
        for spare in spares.prefix(max(settled.count + 1 - Self.capacity, 0)) { remove(spare.key.kid) }
        place(Entry(key: key, serial: serial, status: .unsent, settledAt: expiry))
    }

    /// Adds a key that the server took before any of the others.
    package mutating func addOldest(confirmed key: Key) {
        remove(key.kid)
        for index in entries.indices { entries[index].serial += 1 }
        entries += KeyRing(confirmed: key).entries
    }

    /// Notes how far the registration of a key got. It deletes nothing, and a confirmed key stays confirmed.
    package mutating func note(_ status: Status, for kid: String, now: Date = Date()) {
        guard var entry = entry(kid) else { return }
        if status != .unsent, status != .sent { entry.settledAt = min(entry.settledAt, now) }
        if entry.status != .confirmed { entry.status = status }
        if status != .refused { entry.isRuledOut = false }
        place(entry)
    }

    /// Notes that the server holds these keys. The newest of them becomes current. Older keys are deleted, and newer
    /// ones count as refused, and may be dropped to make room.
    ///
    /// `asOf` is a time just before the server was asked. A key that was still being sent to the server at that time is
    /// left as it is, because it may have arrived after the server answered.
    package mutating func confirm(_ kids: [String], asOf: Date) {
        guard let held = entries.filter({ kids.contains($0.key.kid) }).max(by: { $0.serial < $1.serial }) else {
            return
        }
        note(.confirmed, for: held.key.kid, now: asOf)
        entries.removeAll { $0.serial < held.serial && $0.settledAt <= asOf }
        for (index, entry) in entries.enumerated() where entry.serial > held.serial && entry.settledAt <= asOf {
            (entries[index].status, entries[index].isRuledOut) = (.refused, true)
        }
    }

    /// Notes that the server's list has none of these keys, so they may be dropped to make room. `asOf` is as in
    /// ``confirm(_:asOf:)``.
    package mutating func ruleOutAll(asOf: Date) {
        for index in entries.indices where entries[index].settledAt <= asOf { entries[index].isRuledOut = true }
    }

    /// Notes that a sign-in with this key failed, so that ``keyToTry(allowingWeaker:)`` moves on.
    package mutating func noteFailedSignIn(with kid: String) {
        guard let index = entries.firstIndex(where: { $0.key.kid == kid }) else { return }
        entries[index].failures += 1
    }

    /// Deletes a key that the server certainly does not hold, or that the user has given up.
    package mutating func remove(_ kid: String) { entries.removeAll { $0.key.kid == kid } }

    private func entry(_ kid: String) -> Entry? { entries.first { $0.key.kid == kid } }

    /// Puts the entry first, or second if it was refused or never sent and another key was not. So the next two
    /// sign-ins try both it and the former current key.
    private mutating func place(_ entry: Entry) {
        remove(entry.key.kid)
        entries.insert(entry, at: 0)
        if let likeliest = entries.firstIndex(where: { !$0.isDoubtful }) {
            entries.insert(entries.remove(at: likeliest), at: 0)
        }
        for index in entries.indices { entries[index].failures = 0 }
    }
}

extension KeyRing.Entry {
    fileprivate var isBelievedHeld: Bool { status == .accepted || status == .confirmed }
    fileprivate var isDoubtful: Bool { status == .unsent || status == .refused }
    fileprivate var isExpendable: Bool { status == .unsent || isRuledOut }
}

extension KeyProtection {
    /// Whether this protection is weaker. A fingerprint alone ranks highest, since it allows no PIN in its place.
    package func isWeaker(than other: Self) -> Bool {
        let rising: [Self] = [.unprotected, .applicationPIN, .securityKey, .fingerprint]
        return rising.prefix { $0 != other }.contains(self)
    }
}
