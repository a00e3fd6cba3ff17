import FoundationEssentials
import KeywayVault
import Testing

@testable import KeywayBinding

private let here = "https://id.example.com"
private let otherPort = "https://id.example.com:8443"

/// A stored key of alice's. `place` is an origin, a host alone as Keyway 0.1 stored it, or nil for a migrated key.
private struct Bound {
    let kid: String
    var place: String? = here
    var status = KeyRing.Status.confirmed
    var type = DeviceBindingAuthenticationType.none
    var user = "alice"

    var stored: StoredKey {
        var key = UserKey(keyTag: kid, userId: user, username: user, kid: kid, authType: type, createdAt: Date())
        key.server = place
        if let place, place.hasPrefix("https:"), let origin = try? Origin(place) { key.assign(to: origin) }
        return StoredKey(key: key, sealed: nil, legacy: kid.hasPrefix("migrated") ? ("hash", false) : nil)
    }
}

/// The records after these keys were bound in this order.
private func records(_ keys: [Bound]) -> [Binding] {
    var bindings: [Binding] = []
    for key in keys {
        let id = Binding.id(for: key.stored.key)
        bindings[id: id].ring.add(key.stored.ringKey, expiry: .distantPast)
        bindings[id: id].ring.note(key.status, for: key.kid)
    }
    return bindings
}

private struct Row: CustomTestStringConvertible {
    let testDescription: String
    let keys: [Bound]
    /// The key whose sign-in has just failed.
    var failed: String?
    /// The kids of the likeliest key, the newest, the next to try, and the next if weaker protection is allowed.
    let expected: String
}

private let rows = [
    Row(testDescription: "one key", keys: [Bound(kid: "a")], expected: "a a a a"),
    Row(testDescription: "another port serves", keys: [Bound(kid: "a", place: otherPort)], expected: "a a a a"),
    Row(
        testDescription: "this origin comes before another port",
        keys: [Bound(kid: "a"), Bound(kid: "b", place: otherPort)], failed: "a", expected: "a a a a"),
    Row(
        testDescription: "an unknown port comes before another port",
        keys: [Bound(kid: "a", place: otherPort), Bound(kid: "b", place: "id.example.com")], expected: "b b b b"),
    Row(
        testDescription: "a refused key stays behind the confirmed one",
        keys: [Bound(kid: "a"), Bound(kid: "b", status: .refused)], expected: "a a a a"),
    Row(
        testDescription: "a refused key stays behind another record",
        keys: [Bound(kid: "a", place: "id.example.com"), Bound(kid: "b", status: .refused)], expected: "a a a a"),
    Row(
        testDescription: "a failure moves on to the spare",
        keys: [Bound(kid: "a"), Bound(kid: "b", status: .accepted)], failed: "b", expected: "b b a a"),
    Row(
        testDescription: "a weaker spare must be allowed",
        keys: [Bound(kid: "a"), Bound(kid: "b", status: .accepted, type: .applicationPin)], failed: "b",
        expected: "b b b a"),
    Row(
        testDescription: "a failure moves on to another record",
        keys: [Bound(kid: "a", place: "id.example.com"), Bound(kid: "b", status: .accepted)], failed: "b",
        expected: "b b a a"),
    Row(
        testDescription: "a weaker key in another record must be allowed",
        keys: [Bound(kid: "a", place: "id.example.com"), Bound(kid: "b", status: .accepted, type: .biometricOnly)],
        failed: "b", expected: "b b b a"),
]

@Suite struct UserKeysTests {
    private func users(_ bindings: [Binding], waiting: [Bound] = [], named: String? = nil) throws -> [UserKeys] {
        let legacy = waiting.map { LegacyRecord(name: $0.kid, key: $0.stored.key) }
        return UserKeys.all(at: try Origin(here), in: bindings, waiting: legacy, named: named)
    }

    @Test(arguments: rows)
    fileprivate func choosesTheKeyThatSigns(row: Row) throws {
        var bindings = records(row.keys)
        if let kid = row.failed {
            bindings[id: "\(here) alice"].ring.noteFailedSignIn(with: kid)
            bindings[id: "\(here) alice"].triesSecondChoice = true
        }
        let user = try #require(try users(bindings).first)
        let chosen = [
            user.likeliest, user.newest, user.keyToTry(allowingWeaker: false), user.keyToTry(allowingWeaker: true),
        ]
        #expect(chosen.map { $0?.key.kid ?? "none" }.joined(separator: " ") == row.expected)
    }

    @Test(arguments: [
        ("a", "https://other.example", false), ("a", "other.example", false), ("migrated", "other.example", true),
    ])
    func anotherHostsKeySignsOnlyIfItIsMigratedAndNamed(kid: String, place: String, signs: Bool) throws {
        let bindings = records([Bound(kid: kid, place: place)])
        #expect(try users(bindings).isEmpty)
        #expect(try users(bindings, named: kid).count == (signs ? 1 : 0))
    }

    @Test func eachUserIsListedOnceAndALegacyKeyComesBeforeAnotherPorts() throws {
        let bindings = records([Bound(kid: "b", user: "bob"), Bound(kid: "a", place: otherPort)])
        let found = try users(bindings, waiting: [Bound(kid: "legacy", place: nil)])
        #expect(found.map { $0.likeliest?.key.kid } == ["b", "legacy"])
    }
}
