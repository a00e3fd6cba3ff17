import FoundationEssentials
import TestSupport
import Testing

@testable import KeywayVault

private let start = Date(timeIntervalSince1970: 1_000_000)

extension KeyRing {
    fileprivate var kids: [String] { keys.map(\.kid) }

    fileprivate mutating func bind(_ kid: String, _ status: Status, _ protection: KeyProtection = .unprotected) {
        add(Key(kid: kid, protection: protection, sealed: nil), expiry: start + 60, now: start)
        note(status, for: kid, now: start)
    }

    fileprivate func hasRoom(at now: Date) -> Bool {
        (try? requireRoom(now: now, remedy: "settle them")) != nil
    }

    /// The ring as the next process reads it.
    fileprivate func reloaded() throws -> KeyRing {
        var record = Vault.Record(id: "", keys: [:])
        record.setRing(self, named: "signing")
        record.metadata = try JSONValue(parsing: record.metadata.encoded)
        return try #require(try record.ring(named: "signing"))
    }
}

@Suite struct KeyRingTests {
    @Test(
        arguments: [
            (.unsent, "old", true), (.sent, "new", false), (.unanswered, "new", false), (.refused, "old", true),
            (.accepted, "new", true),
        ] as [(KeyRing.Status, String, Bool)])
    func theLikelierKeySignsFirstAndTheOtherNext(status: KeyRing.Status, first: String, isConfirmed: Bool) {
        var ring = KeyRing()
        ring.bind("old", .confirmed)
        ring.bind("new", status)
        #expect(ring.keyToTry()?.kid == first && ring.isConfirmed == isConfirmed)
        #expect(ring.newest?.kid == first)
        ring.noteFailedSignIn(with: first)
        #expect(ring.keyToTry()?.kid == (first == "old" ? "new" : "old"))
    }

    @Test func aRefusedFirstKeyIsNotConfirmed() {
        var ring = KeyRing()
        ring.bind("first", .refused)
        #expect(ring.kids == ["first"] && !ring.isConfirmed)
    }

    @Test func twoRefusalsAtOnceLeaveTheWorkingKeyCurrent() {
        var ring = KeyRing()
        ring.bind("works", .confirmed)
        for kid in ["first", "second"] { ring.bind(kid, .sent, .applicationPIN) }
        for kid in ["first", "second"] { ring.note(.refused, for: kid, now: start) }
        #expect(ring.keyToTry()?.kid == "works")
    }

    @Test func aWeakerSpareSignsOnlyWhenAllowed() {
        var ring = KeyRing()
        ring.bind("open", .confirmed)
        ring.bind("sealed", .accepted, .applicationPIN)
        ring.noteFailedSignIn(with: "sealed")
        #expect([ring.keyToTry()?.kid, ring.keyToTry(allowingWeaker: true)?.kid] == ["sealed", "open"])
    }

    @Test func tryingAStrongerSpareDoesNotShutOutTheCurrentKey() {
        var ring = KeyRing()
        ring.bind("open", .confirmed)
        ring.bind("sealed", .refused, .applicationPIN)
        for kid in ["open", "sealed", "open"] {
            #expect(ring.keyToTry()?.kid == kid)
            ring.noteFailedSignIn(with: kid)
        }
    }

    @Test func confirmingDeletesOnlyOlderKeysWhoseRequestsHaveEnded() {
        var ring = KeyRing()
        ring.bind("old", .confirmed)
        ring.bind("under way", .sent)
        ring.bind("held", .accepted)
        ring.bind("newer", .unanswered)
        ring.confirm(["old", "held", "another machine's"], asOf: start)
        #expect(ring.kids == ["held", "newer", "under way"] && ring.newest?.kid == "held")
        ring.confirm(["held"], asOf: start + 60)
        #expect(ring.kids == ["held", "newer"])
    }

    @Test(arguments: [KeyRing.Status.refused, .unanswered, .accepted, .sent])
    func aFullRingRefusesUntilTheServerIsSeenToHoldAKey(status: KeyRing.Status) throws {
        var ring = KeyRing()
        ring.bind("works", .confirmed)
        for number in 1..<KeyRing.capacity { ring.bind("\(number)", status) }
        #expect(!ring.hasRoom(at: start + 60))
        ring.confirm(["works"], asOf: start + 60)
        ring = try ring.reloaded()
        #expect(ring.hasRoom(at: start + 60))
        ring.add(.init(kid: "next", protection: .unprotected, sealed: nil), expiry: start + 120, now: start + 60)
        #expect(ring.kids.count == KeyRing.capacity && ring.kids.contains("works") && !ring.kids.contains("1"))
    }

    @Test func aRelabelledKeyIsDamage() async throws {
        var record = Vault.Record(id: "ada", keys: [:])
        let sealed = try await SealedKey(SigningKey(), user: "ada", protection: .unprotected)
        record.setRing(KeyRing(confirmed: .init(kid: sealed.kid, protection: .fingerprint, sealed: sealed)), named: "k")
        #expect(await failure { try record.ring(named: "k") }?.code == .damagedFile)
    }

    /// Runs random series of changes and mishaps against a model of a server.
    @Test(arguments: [true, false], 0..<4)
    func noSeriesOfMishapsLosesTheServersKey(keepsAllKeys: Bool, batch: UInt64) throws {
        for seed in batch * 50..<(batch + 1) * 50 {
            var world = World(keepsAllKeys: keepsAllKeys, random: SplitMix(state: seed))
            for _ in 0..<40 {
                world.step()
                world.ring = try world.ring.reloaded()
                try #require(world.held.contains(where: world.ring.kids.contains), "seed \(seed): \(world.history)")
                guard !world.hasRoom || Int.random(in: 0..<6, using: &world.random) == 0 else { continue }
                let (mishaps, tries) = (world.mishaps, world.signIn())
                try #require(
                    tries <= (mishaps <= 1 ? mishaps + 1 : KeyRing.capacity + 4), "seed \(seed): \(world.history)")
                try #require(world.held.contains(where: world.ring.kids.contains), "seed \(seed): \(world.history)")
            }
        }
    }
}

/// A client's ring and a server, whose stored keys the test knows and the client does not.
private struct World {
    /// Whether the server stores the key, and the last status that the client gets to note.
    private static let endings: [(isStored: Bool, status: KeyRing.Status)] = [
        (true, .accepted), (true, .accepted), (true, .accepted),
        (false, .accepted),  // The journey refused the key and went on to succeed.
        (false, .refused), (true, .refused),  // In the second, a later step failed.
        (false, .unanswered), (true, .unanswered),
        (false, .unsent), (false, .sent), (true, .sent),  // The client was killed.
    ]

    let keepsAllKeys: Bool
    var random: SplitMix
    var ring = KeyRing(confirmed: .init(kid: "0", protection: .unprotected, sealed: nil))
    var held = ["0"]
    /// How many things have gone wrong since the last sign-in.
    var mishaps = 0
    var history: [String] = []
    private var now = start
    private var count = 0

    init(keepsAllKeys: Bool, random: SplitMix) { (self.keepsAllKeys, self.random) = (keepsAllKeys, random) }

    var hasRoom: Bool { ring.hasRoom(at: now + 120) }

    mutating func step() {
        now += Double(Int.random(in: 1...100, using: &random))
        switch Int.random(in: 0..<10, using: &random) {
        case 0:
            history.append("listed")
            ring.confirm(held, asOf: now)
        case 1:
            // Two processes bind at once. The later key arrives first, and signs before the earlier one arrives.
            history.append("overtaken")
            let (slow, fast) = (begin(), begin())
            finish(fast, isStored: true, .accepted)
            ring.confirm([fast], asOf: now)
            finish(slow, isStored: true, .accepted)
        default:
            let (isStored, status) = Self.endings[Int.random(in: Self.endings.indices, using: &random)]
            history.append("\(status), stored: \(isStored)")
            finish(begin(), isStored: isStored, status)
            if !isStored || status != .accepted { mishaps += 1 }
        }
    }

    /// Signs in until it works, and returns how many tries that took.
    mutating func signIn() -> Int {
        history.append("sign-in")
        mishaps = 0
        for tries in 1..<100 {
            guard let kid = ring.keyToTry()?.kid else { break }
            if held.contains(kid) {
                ring.confirm([kid], asOf: now)
                return tries
            }
            ring.noteFailedSignIn(with: kid)
        }
        return .max
    }

    private mutating func begin() -> String {
        count += 1
        ring.add(.init(kid: "\(count)", protection: .unprotected, sealed: nil), expiry: now + 120, now: now)
        return "\(count)"
    }

    private mutating func finish(_ kid: String, isStored: Bool, _ status: KeyRing.Status) {
        if status != .unsent { ring.note(.sent, for: kid, now: now) }
        if isStored { held = keepsAllKeys ? held + [kid] : [kid] }
        ring.note(status, for: kid, now: now)
    }
}

/// Steele, Lea and Flood's generator, so that a failing seed can be run again.
private struct SplitMix: RandomNumberGenerator {
    var state: UInt64

    mutating func next() -> UInt64 {
        state &+= 0x9E37_79B9_7F4A_7C15
        let first = (state ^ state >> 30) &* 0xBF58_476D_1CE4_E5B9
        let second = (first ^ first >> 27) &* 0x94D0_49BB_1331_11EB
        return second ^ second >> 31
    }
}
