import FoundationEssentials
import KeywayVault

/// A bound key as it is stored.
struct StoredKey: Sendable {
    var key: UserKey
    /// The private key, sealed. Nil if a custom authenticator holds the key.
    let sealed: SealedKey?
    /// The `iss` with which it was bound.
    var applicationId: String?
    /// For a migrated key: a hash of its public half, and whether its legacy files were to be kept.
    var legacy: (fingerprint: String, isKept: Bool)?

    var keepsLegacyFiles: Bool { legacy?.isKept == true }

    /// The key as a member of a ring.
    var ringKey: KeyRing.Key {
        var details = key.record
        details["applicationId"] = applicationId?.jsonValue
        details["legacy"] = legacy.map { .object(["fingerprint": $0.fingerprint, "kept": $0.isKept]) }
        return KeyRing.Key(kid: key.kid, protection: key.protection, sealed: sealed, details: details)
    }
}

extension StoredKey {
    /// Reads a key's stored details. Throws if the details cannot be read or contradict the seal, which alone is
    /// authenticated.
    init(details: JSONValue, sealed: SealedKey?) throws {
        let key = try UserKey(details)
        if let sealed,
            [sealed.kid, sealed.user, sealed.protection.rawValue] != [key.kid, key.userId, key.authType.rawValue]
        {
            throw KeywayError(.damagedSigningKey, "the stored key \(key.kid.quoted) was changed")
        }
        let legacy = details["legacy"]
        self.init(
            key: key, sealed: sealed, applicationId: details["applicationId"]?.string,
            legacy: legacy?["fingerprint"]?.string.map { ($0, legacy?["kept"] == true) })
    }
}

/// One user's keys at one origin: the current key and its spares. It is one record of the vault.
struct Binding: Sendable {
    private static let ringName = "signing"

    let id: String
    var ring = KeyRing()
    /// Whether the last sign-in with the likelier of two records failed, so that the next uses the other. Until the
    /// server is seen to hold one of this record's keys, the user's key from Keyway 0.1, a migration or another port
    /// may be the right one.
    var triesSecondChoice = false

    /// The id of the record for `key`. Keyway 0.1 knew only the host, and a migrated key may have neither.
    static func id(for key: UserKey) -> String { "\(key.origin ?? key.server ?? "*") \(key.userId)" }

    /// The id of the record of a user at an origin.
    static func id(of userId: String, at origin: Origin) -> String { "\(origin) \(userId)" }

    /// The id of a user's record from Keyway 0.1, which did not store the port.
    static func portlessID(of userId: String, host: String) -> String { "\(host) \(userId)" }

    /// The signing keys, starting with the one that the server most likely holds.
    var keys: [StoredKey] {
        ring.keys.compactMap { member in
            var stored = try? StoredKey(details: member.details, sealed: member.sealed)
            stored?.key.isConfirmed = [.accepted, .confirmed].contains(ring.status(of: member.kid))
            return stored
        }
    }

    /// The key that the server most likely holds, and the only one that lists and selectors show.
    var current: StoredKey? { keys.first }

    /// Whether the server has been seen to hold one of its keys.
    var hasProvenKey: Bool { ring.keys.contains { ring.status(of: $0.kid) == .confirmed } }
    /// Whether nothing is in doubt: there is one signing key, and the server at a known origin was seen to hold it.
    var isSettled: Bool { ring.keys.count == 1 && hasProvenKey && current?.key.origin != nil }
    /// Whether even its likeliest key was refused or never sent.
    var isDoubtful: Bool { ring.isDoubtful }

    func key(_ kid: String?) -> StoredKey? { keys.first { $0.key.kid == kid } }

    /// Throws if a further key would displace one that the server may hold.
    func requireRoom() throws {
        if let key = current?.key {
            try ring.requireRoom(
                remedy: Remedy(
                    "sign in with the bound key, which shows which one the server holds, or delete the key; then "
                        + "bind again",
                    hint:
                        "to find out which, sign in with the bound key or run `keyway journey devices list`; or give "
                        + "them all up "
                        + "with `keyway binding delete -- \(key.kid.shellQuoted)`. Then bind again"))
        }
    }

    /// Notes that a new key was sent and that its fate is unknown.
    ///
    /// PingAM usually keeps a user's earlier devices, so a current key that it took is still the likeliest and stays
    /// current. If the protection differs, the new key goes first, since the user asked for that protection.
    mutating func noteUncertain(_ status: KeyRing.Status, for kid: String) {
        let former = keys.first { $0.key.kid != kid }?.key
        ring.note(status, for: kid)
        guard let former, former.isConfirmed, former.authType == key(kid)?.key.authType,
            let known = ring.status(of: former.kid)
        else { return }
        ring.note(known, for: former.kid)
    }

    /// Notes that the server seems to hold none of these keys, so that a key from another record signs first.
    mutating func noteNoneHeld() {
        for key in ring.keys.reversed() where [.unanswered, .accepted].contains(ring.status(of: key.kid)) {
            ring.note(.refused, for: key.kid)
        }
        if isDoubtful { triesSecondChoice = false }
    }

    /// The keys as a record for the vault. Nil if the ring is empty. The current key's details are also at the top,
    /// where Keyway 0.1 reads them.
    var record: Vault.Record? {
        guard let current = ring.current else { return nil }
        var record = Vault.Record(id: id, keys: [:], metadata: current.details)
        record.metadata["triesSecondChoice"] = triesSecondChoice ? true : nil
        record.setRing(ring, named: Self.ringName)
        return record
    }
}

extension Binding {
    /// Reads a record of the vault. Throws if the record is damaged. One that Keyway 0.1 wrote has a single key, which
    /// counts as confirmed.
    init(_ record: Vault.Record) throws {
        let top = try StoredKey(details: record.metadata, sealed: record.keys[Self.ringName])
        self.init(
            id: record.id, ring: try record.ring(named: Self.ringName) ?? KeyRing(confirmed: top.ringKey),
            triesSecondChoice: record.metadata["triesSecondChoice"] == true)
        guard keys.count == ring.keys.count, current?.key.kid == top.key.kid else {
            throw KeywayError(.damagedSigningKey, "the record \(id.quoted) was changed")
        }
    }
}
