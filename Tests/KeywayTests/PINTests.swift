import FoundationEssentials
import KeywayVirtual
import Testing

@Test(arguments: [
    ("standard", Requirement.discouraged, 0), ("standard", .required, 1), ("ctap2.0", .discouraged, 0),
    ("ctap2.0", .preferred, 1),
])
func thePINIsAskedForOnlyWhenSomeoneNeedsIt(profile: String, residentKey: Requirement, prompts: Int) async throws {
    let (key, user) = (VirtualKey(profile: try .init(named: profile), pin: rightPIN), User(pins: rightPIN))
    let id = try await client(key, user: user).register(creation(residentKey: residentKey)).id
    _ = try await client(key, user: user).assert(request([id]))
    #expect(user.prompts.value.count == prompts)
    #expect(key.counts.touches == 2)
}

@Test(arguments: [nil, rightPIN])
func preferredVerificationGoesOnWithoutAPINThatCannotBeHad(pin: String?) async throws {
    let key = VirtualKey(pin: pin)
    let registration = try await client(key).register(creation(residentKey: .preferred, verification: .preferred))
    let assertion = try await client(key).assert(request([registration.id], verification: .preferred))
    #expect(try !assertion.verified(against: registration).isUserVerified)
}

@Test func requiredVerificationSaysWhatIsMissing() async throws {
    let options = creation(verification: .required)
    let unset = await failure { try await client(VirtualKey()).register(options) }
    #expect(unset?.code == .pinNotSet)
    #expect(unset?.remedy?.contains("set a PIN") == true)
    let unknown = await failure { try await client(VirtualKey(pin: rightPIN)).register(options) }
    #expect(unknown?.code == .pinRequired)
    #expect(unknown?.remedy?.contains("give it the PIN") == true)
}

@Test(arguments: [[1], [2], [2, 1]])
func aKeyWithoutAReaderGetsATokenAndNotTheUVOption(protocols: [Int]) async throws {
    let key = VirtualKey(profile: .pinOnly.with { $0.pinProtocols = protocols }, pin: rightPIN)
    _ = try await client(key, user: User(pins: rightPIN)).register(creation(verification: .required))
    let sent = try #require(key.requests("makeCredential").last)
    #expect(sent[7]?["uv"] == nil)
    #expect(sent[9]?.int == protocols.first)
}

@Test(arguments: [false, true])
func alwaysUVVerifiesWhateverTheServerSays(refusesSilentProbes: Bool) async throws {
    let (key, user) = (VirtualKey(profile: .alwaysUV, pin: rightPIN), User(pins: rightPIN))
    let registration = try await key.enrol()
    let strict = key.with { request, forward in
        let isUnverifiedProbe = request.first == 2 && request.body?[6] == nil
        return try refusesSilentProbes && isUnverifiedProbe ? [CTAPStatus.pinRequired.rawValue] : forward(request)
    }
    let assertion = try await client(strict, user: user).assert(request(strangers(20) + [registration.id]))
    #expect(try assertion.verified(against: registration).isUserVerified)
    #expect([user.prompts.value.count, key.counts.pinChecks, key.counts.touches] == [1, 1, 1])
    #expect(await failure { try await client(VirtualKey(profile: .alwaysUV)).register(creation()) }?.code == .pinNotSet)
}

@Test func aKeyThatDemandsThePINUnannouncedGetsIt() async throws {
    let key = VirtualKey(profile: .ctap20.with { $0.editInfo = { $0[4]?["makeCredUvNotRqd"] = true } }, pin: rightPIN)
    #expect(try await client(key, user: User(pins: rightPIN)).register(creation()).verified().state.isUserVerified)
}

@Test func wrongPINsGiveThreeDistinctErrors() async throws {
    let key = VirtualKey(pin: rightPIN)
    func attempt(_ user: User) async -> KeywayError? {
        await failure { try await client(key, user: user).register(creation(verification: .required)) }
    }
    let forgetful = User(pins: "0000", "1111", rightPIN)
    #expect(await attempt(forgetful) == nil)
    #expect(forgetful.prompts.value.map(\.triesLeft) == [8, 7, 6])

    let once = await attempt(User(pins: "0000"))
    #expect(once?.code == .wrongPIN)
    #expect(once?.message.contains("7 tries left") == true)
    let stubborn = User(pins: "0000", "0000", "0000")
    #expect(await attempt(stubborn)?.remedy == "unplug it and reinsert it")
    #expect(stubborn.prompts.value.count == 2)

    for expected in [KeywayError.Code.pinTemporarilyBlocked, .pinBlocked] {
        key.unplug()
        key.plug()
        #expect(await attempt(User(pins: "0000", "0000", "0000"))?.code == expected)
    }
    let late = User(pins: rightPIN)
    #expect(await attempt(late)?.remedy?.contains("erases all credentials") == true)
    #expect(late.prompts.value.isEmpty)
}

@Test func aScriptsPINIsNeverTriedTwiceNorNearTheEnd() async throws {
    let (key, options) = (VirtualKey(pin: rightPIN), creation(verification: .required))
    let script = try client(key, user: ScriptedInteraction(pin: "0000"))
    for _ in 0..<2 { #expect(await failure { try await script.register(options) }?.code == .wrongPIN) }
    #expect(key.counts.pinChecks == 1)

    for _ in 0..<7 {
        key.unplug()
        key.plug()
        _ = await failure { try await client(key, user: ScriptedInteraction(pin: "0000")).register(options) }
    }
    #expect(key.counts.pinChecks == 6)
}

@Test(arguments: ["", "123", String(repeating: "x", count: 64), "12\u{0}34"])
func anImpossiblePINCostsNoTry(pin: String) async throws {
    let key = VirtualKey(pin: rightPIN)
    _ = try await client(key, user: User(pins: pin, rightPIN)).register(creation(verification: .required))
    #expect(key.counts.pinChecks == 1)
}

@Test func aFingerIsEnoughAndThePINFollowsWhenItIsNotRecognised() async throws {
    let (key, user) = (VirtualKey(profile: .fingerprint, pin: rightPIN), User(pins: rightPIN))
    let registration = try await key.enrol(creation(verification: .required))
    let options = request(strangers(20) + [registration.id], verification: .required)
    #expect(try await client(key, user: user).assert(options).verified(against: registration).isUserVerified)
    #expect(user.kinds == [.fingerprint])
    #expect([key.counts.fingers, key.counts.pinChecks] == [1, 0])

    key.fingerMatches = false
    #expect(try await client(key, user: user).assert(options).verified(against: registration).isUserVerified)
    #expect(user.kinds.contains(.wrongFingerprint))
    #expect(user.prompts.value.count == 1)
    #expect(await failure { try await client(key).assert(options) }?.code == .verificationFailed)
}

@Test func accentsAreNormalisedAndLengthRulesAreStated() async throws {
    let key = VirtualKey()
    let keys = KeyAccess(sources: [.virtual(key)], interaction: User())
    for (pin, rule) in [("e\u{301}e\u{301}e\u{301}", "at least 4"), (String(repeating: "é", count: 32), "63 bytes")] {
        #expect(
            await failure { try await keys.withSecurityKey { try await $0.setPIN(pin) } }?.message.contains(rule)
                == true)
    }
    try await keys.withSecurityKey { try await $0.setPIN("cafe\u{301}") }
    for typed in ["caf\u{E9}", "cafe\u{301}"] {
        _ = try await client(key, user: User(pins: typed)).register(creation(verification: .required))
    }
    #expect(key.counts.pinChecks == 2)
}

@Test func aForcedChangeIsNotCalledAWrongPIN() async throws {
    let key = VirtualKey(pin: rightPIN)
    let keys = KeyAccess(sources: [.virtual(key)], interaction: ScriptedInteraction(pin: rightPIN))
    try await keys.withSecurityKey { try await $0.setMinimumPINLength(8) }
    let options = creation(verification: .required)
    #expect(
        await failure { try await client(key, user: User(pins: rightPIN)).register(options) }?.code
            == .pinChangeRequired)
    try await keys.withSecurityKey { try await $0.changePIN(to: "longer-now") }
    #expect(try await client(key, user: User(pins: "longer-now")).register(options).verified().state.isUserVerified)
}

@Test func aDismissedOrIgnoredPromptEndsTheCeremony() async throws {
    struct Dismissing: UserInteraction {
        func pin(for request: PINRequest) async throws -> String? { throw CancellationError() }
    }
    struct Absent: UserInteraction {
        func pin(for request: PINRequest) async throws -> String? {
            try await Task.sleep(for: .seconds(600))
            return nil
        }
    }
    let (key, options) = (VirtualKey(pin: rightPIN), creation(verification: .preferred))
    #expect(await failure { try await client(key, user: Dismissing()).register(options) }?.code == .declined)
    #expect(
        await failure { try await client(key, user: Absent(), timeout: .seconds(3)).register(options) }?.code
            == .timedOut)
    #expect(key.requests("makeCredential").isEmpty)
}

@Test func theSecondFingerThatAFullKeyNeedsIsAskedFor() async throws {
    let (key, user) = (VirtualKey(profile: .fingerprint, pin: rightPIN), User())
    let full = key.with { request, forward in
        let isStoring = request.first == CTAPCommand.makeCredential.rawValue && request.body?[7]?["rk"] == true
        return isStoring ? [CTAPStatus.keyStoreFull.rawValue] : try forward(request)
    }
    _ = try await client(full, user: user).register(creation(residentKey: .preferred, verification: .required))
    #expect(user.kinds.filter { $0 != .touch } == [.fingerprint, .fingerprint, .notice])
}
