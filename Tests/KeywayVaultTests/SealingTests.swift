import FoundationEssentials
import KeywayVirtual
import TestSupport
import Testing

@testable import KeywayVault

extension Unlocker {
    /// Both PINs are 1234.
    init(_ keys: VirtualKey..., user: any UserInteraction = ScriptedInteraction(pin: "1234")) {
        self.init(keys: KeyAccess(sources: keys.map { .virtual($0) }, interaction: user), pin: .fixed("1234"))
    }

    init(pin: ApplicationPIN) { self.init(keys: KeyAccess(sources: []), pin: pin) }
}

/// Types the security key's PIN whenever asked, and counts.
private struct Typist: UserInteraction {
    let prompts = Locked(0)

    func pin(for request: PINRequest) -> String? {
        prompts.withLock { $0 += 1 }
        return "1234"
    }
}

@Suite struct SealingTests {
    let key: SigningKey

    init() throws { key = try SigningKey() }

    func seal(_ protection: KeyProtection, _ unlocker: Unlocker) async throws -> SealedKey {
        try await SealedKey(key, user: "ada", protection: protection, using: unlocker)
    }

    /// Made with Python's hashlib and cryptography, so that a change of format cannot pass unseen.
    @Test func opensAKeySealedByAnotherProgram() async throws {
        let stored: JSONValue = [
            "kid": "K", "user": "ada", "protection": "APPLICATION_PIN",
            "seal": [
                "scrypt": ["n": 16384, "r": 8, "p": 1], "salt": "c2FsdA", "nonce": "AAECAwQFBgcICQoL",
                "key": "_OUnWpVvzSKZvieDKANg_ejls4HDN21vetFxGuyMcphrsJ6wsem5RovhXgM7A-P-",
            ],
        ]
        // The PIN was "café" with a precomposed é.
        let opened = try await #require(SealedKey(stored)).open(using: Unlocker(pin: .fixed("cafe\u{301}")))
        #expect(try opened.jwk()["x"]?.string == SigningKeyTests.x)
    }

    /// Sealed by Keyway 0.2.0, which took a PIN of any length.
    @Test func aStoredKeyOpensWithAShortPIN() async throws {
        let stored: JSONValue = [
            "kid": "527CEF97-C80B-4778-B796-E8B1BC496F0A", "user": "id=alice,ou=user,o=alpha,ou=services,ou=am-config",
            "protection": "APPLICATION_PIN",
            "seal": [
                "scrypt": ["n": 65536, "r": 8, "p": 1], "salt": "UrwHdZe8uMIFGIxJfWHppN1Tu6MerCdsKRs5-qMxr7Q",
                "nonce": "6s90qi_N0d3fsGKx", "key": "LaivOcys3izLtN8siXrd2ICEn9T4s5-Gz0_qSyyMHtNSfqzD678I9C3_-Ple0qsr",
            ],
        ]
        let sealed = try #require(SealedKey(stored))
        #expect(try await sealed.open(using: Unlocker(pin: .fixed("1"))).kid == sealed.kid)
    }

    @Test func asksForThePINAsOftenAsAllowed() async throws {
        let sealed = try await seal(.applicationPIN, Unlocker(pin: .fixed("1234")))
        let asked = Locked<[Int]>([])
        func typing(tries: Int) -> Unlocker {
            let pin = ApplicationPIN(tries: tries) { request in
                asked.withLock { $0.append(request.triesLeft) }
                return asked.value.count == 4 && request.isRetry ? "1234" : "0000"
            }
            return Unlocker(pin: pin)
        }
        #expect(await failure { try await sealed.open(using: typing(tries: 2)) }?.code == .wrongApplicationPIN)
        #expect(try await sealed.open(using: typing(tries: 5)).jwk() == key.jwk())
        #expect(asked.value == [2, 1, 5, 4])
    }

    @Test(arguments: [(nil, .declined), ("", .invalidInput), ("123", .invalidInput)] as [(String?, KeywayError.Code)])
    func refusesToSealWithoutAPINOfFourCharacters(pin: String?, code: KeywayError.Code) async {
        #expect(await failure { try await seal(.applicationPIN, Unlocker(pin: .init { _ in pin })) }?.code == code)
    }

    @Test(arguments: [
        [1 << 18, 8, 1], [1 << 16, 64, 1], [1 << 16, 8, 1 << 20], [50000, 8, 1], [-1, 8, 1], [2, 8, 1],
    ])
    func refusesScryptCostsOutOfBounds(cost: [Int]) async throws {
        let seal: JSONValue = [
            "scrypt": ScryptCost(n: cost[0], r: cost[1], p: cost[2]).jsonValue, "salt": "AA", "nonce": "AA",
            "key": "AA",
        ]
        let sealed = try #require(
            SealedKey(["kid": "K", "user": "ada", "protection": "APPLICATION_PIN", "seal": seal]))
        #expect(
            await failure { try await sealed.open(using: Unlocker(pin: .fixed("1234"))) }?.code == .damagedSigningKey)
    }

    @Test(arguments: [
        ("kid", "other"), ("user", "eve"), ("protection", "BIOMETRIC_ALLOW_FALLBACK"), ("protection", "NONE"),
    ])
    func aRelabelledKeyDoesNotOpen(member: String, value: String) async throws {
        let unlocker = Unlocker(VirtualKey(profile: .fingerprint, pin: "1234"))
        var stored = try await seal(.fingerprint, unlocker).jsonValue
        stored[member] = JSONValue(value)
        let changed = try #require(SealedKey(stored))
        #expect(await failure { try await changed.open(using: unlocker) }?.code == .damagedSigningKey)
    }

    @Test func sealingTakesOnePINEntryAndTwoTouches() async throws {
        let (device, typist) = (VirtualKey(pin: "1234"), Typist())
        let sealed = try await seal(.securityKey, Unlocker(device, user: typist))
        #expect([typist.prompts.value, device.counts.touches] == [1, 2])

        let opened = try await sealed.open(using: Unlocker(device, user: typist))
        #expect([typist.prompts.value, device.counts.touches] == [2, 3])
        #expect(try opened.jwk() == key.jwk())
        #expect(!opened.wasOpenedByFingerprint)
    }

    @Test func oneOfSeveralKeysIsChosenOnlyOnce() async throws {
        let (chosen, other) = (VirtualKey(pin: "1234"), VirtualKey(pin: "9999"))
        other.presence = .wait
        _ = try await seal(.securityKey, Unlocker(chosen, other))
        #expect(chosen.counts.touches == 3)
        #expect(other.counts.pinChecks == 0)
    }

    @Test func theKeysPINServesOnlyWhereFallbackIsAllowed() async throws {
        let (device, typist) = (VirtualKey(profile: .fingerprint, pin: "1234"), Typist())
        let unlocker = Unlocker(device, user: typist)
        let (strict, lenient) = try await (seal(.fingerprint, unlocker), seal(.securityKey, unlocker))
        #expect(try await strict.open(using: unlocker).wasOpenedByFingerprint)

        device.fingerMatches = false
        #expect(await failure { try await strict.open(using: unlocker) }?.code.category == .verification)
        #expect(typist.prompts.value == 0)
        #expect(try await !lenient.open(using: unlocker).wasOpenedByFingerprint)
    }

    @Test(
        arguments: [
            (.standard, .fingerprint), (.pinOnly, .fingerprint), (.ctap20, .securityKey),
            (.standard.with { $0.extensions = ["credProtect"] }, .securityKey),
            // It claims credProtect, and its authenticator data does not confirm it.
            (.ctap20.with { $0.editInfo = { $0[2] = ["hmac-secret", "credProtect"] } }, .securityKey),
        ] as [(VirtualKey.Profile, KeyProtection)])
    func refusesAKeyThatCannotKeepThePromise(profile: VirtualKey.Profile, protection: KeyProtection) async {
        let unlocker = Unlocker(VirtualKey(profile: profile, pin: "1234"))
        #expect(await failure { try await seal(protection, unlocker) }?.code == .missingCapability)
    }

    @Test func aKeyWithoutAPINIsToldToGetOne() async {
        let error = await failure { try await seal(.securityKey, Unlocker(VirtualKey())) }
        #expect(error?.code == .pinNotSet)
        #expect(error?.remedy == "set a PIN on the security key")
    }

    @Test func requiresTheVerifiedFlag() async throws {
        let device = VirtualKey(pin: "1234")
        let sealed = try await seal(.securityKey, Unlocker(device))
        device.inject(.noVerification)
        #expect(await failure { try await sealed.open(using: Unlocker(device)) }?.code == .verificationFailed)
    }

    @Test func usesNeitherTheFallbackNorAPhone() async {
        let (absent, standby) = (VirtualKey(), VirtualKey(pin: "1234"))
        absent.unplug()
        var unlocker = Unlocker(absent)
        unlocker.keys.fallback = .virtual(standby)
        unlocker.keys.sources.append(
            AuthenticatorSource(isAttached: false, scan: AuthenticatorSource.virtual(standby).scan))
        #expect(await failure { try await seal(.securityKey, unlocker) }?.code == .noKey)
        #expect(standby.log.isEmpty)
    }

    @Test func noOriginCanClaimTheCredential() async throws {
        let device = VirtualKey(pin: "1234")
        _ = try await seal(.securityKey, Unlocker(device))
        let rpID = try #require(device.log.compactMap(\.relyingPartyID).first)
        let options = RequestOptions(challenge: Data(count: 32), relyingPartyID: rpID)
        for origin in ["https://\(rpID)", "https://keyway"] {
            let error = await failure {
                try await WebAuthnClient(origin: origin, sources: [.virtual(device)]).assert(options)
            }
            #expect(error?.code.category == .input)
        }
    }
}
