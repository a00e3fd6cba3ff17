import FoundationEssentials
import KeywayVirtual
import Testing

@Test func theKeyThatHoldsTheCredentialAloneGetsThePIN() async throws {
    let (other, holder, user) = (VirtualKey(pin: "000000"), VirtualKey(pin: rightPIN), User(pins: rightPIN))
    let id = try await holder.enrol().id
    let assertion = try await client(other, holder, user: user).assert(
        request(strangers(10) + [id], verification: .required))
    #expect(assertion.authenticator == holder.description)
    #expect(user.prompts.value.map(\.authenticator) == [holder.description])
    #expect([holder.counts.touches, other.counts.touches, other.counts.pinChecks] == [1, 0, 0])
}

@Test(arguments: ["standard", "ctap2.0"], ["standard", "ctap2.0", "u2f"])
func theTouchedKeyAloneGetsThePINAndTheOtherStops(chosenProfile: String, otherProfile: String) async throws {
    let chosen = VirtualKey(profile: try .init(named: chosenProfile), pin: rightPIN)
    let other = VirtualKey(profile: try .init(named: otherProfile), pin: otherProfile == "u2f" ? nil : "000000")
    let user = User(pins: rightPIN)
    (chosen.presence, other.presence) = (.wait, .wait)
    async let registration = client(other, chosen, user: user).register(creation(verification: .preferred))
    try await eventually { chosen.isWaitingForTouch && other.isWaitingForTouch }
    #expect(user.prompts.value.isEmpty)
    chosen.presence = .approve
    #expect(try await registration.authenticator == chosen.description)
    #expect([chosen.counts.touches, chosen.counts.pinChecks, other.counts.pinChecks] == [2, 1, 0])
    try await eventually { !other.isWaitingForTouch }
}

@Test func withoutAPINTheChoosingTouchIsTheOnlyOne() async throws {
    let (idle, touched) = (VirtualKey(), VirtualKey())
    idle.presence = .wait
    #expect(try await client(idle, touched).register(creation()).authenticator == touched.description)
    #expect(touched.counts.touches == 1)
    #expect(!idle.isWaitingForTouch)
}

@Test func aKeyThatFailsDropsOutAndOneThatArrivesJoins() async throws {
    let (broken, leaving, idle, late) = (VirtualKey(), VirtualKey(), VirtualKey(), VirtualKey())
    broken.inject(.error(0x7F))
    leaving.inject(.unplug)
    idle.presence = .wait
    late.unplug()
    async let registration = client(broken, leaving, idle, late).register(creation())
    try await eventually { idle.isWaitingForTouch && !leaving.isPlugged && broken.log.count == 2 }
    late.plug()
    #expect(try await registration.authenticator == late.description)
}

@Test func whenTheChosenKeyIsPulledOutTheOthersGoOn() async throws {
    let (first, second) = (VirtualKey(pin: rightPIN), VirtualKey())
    first.inject(.unplug.on("makeCredential"))
    second.presence = .wait
    async let registration = client(first, second, user: User(pins: rightPIN)).register(
        creation(verification: .preferred))
    try await eventually { !first.isPlugged && second.isWaitingForTouch }
    second.presence = .approve
    #expect(try await registration.authenticator == second.description)
}

@Test func aWrongPINIsNotCarriedToAnotherKey() async throws {
    let (first, second) = (VirtualKey(pin: rightPIN), VirtualKey(pin: "000000"))
    second.presence = .wait
    let client = try client(first, second, user: ScriptedInteraction(pin: "000000"))
    #expect(await failure { try await client.register(creation(verification: .required)) }?.code == .wrongPIN)
    #expect(second.counts.pinChecks == 0)
}

@Test func afterOneKeyHadItsPINTheNextMustBeTouchedBeforeItAsks() async throws {
    let (empty, holder) = (VirtualKey(pin: "000000"), VirtualKey(pin: rightPIN))
    let user = User(pins: "000000", rightPIN)
    _ = try await holder.enrol(creation(residentKey: .required))
    holder.presence = .wait
    async let assertion = client(empty, holder, user: user).assert(request([], verification: .preferred))
    try await eventually { user.kinds.contains(.notice) && holder.isWaitingForTouch }
    #expect(user.prompts.value.map(\.authenticator) == [empty.description])
    #expect(user.events.value.contains { $0.message.contains("no matching credential") })
    holder.presence = .approve
    #expect(try await assertion.authenticator == holder.description)
}

@Test func aCredentialThatHidesWithoutVerificationIsFoundWithThePIN() async throws {
    let (hiding, plain) = (VirtualKey(pin: rightPIN), VirtualKey(pin: rightPIN))
    let hidden = try await hiding.enrol(
        creation(residentKey: .required) {
            $0.extensions.credentialProtection = .userVerificationOptionalWithCredentialIDList
        })
    _ = try await plain.enrol(creation(residentKey: .required))
    let user = User(pins: rightPIN)
    _ = try await client(plain, user: user).assert(request([]))
    #expect(user.prompts.value.isEmpty)
    #expect(try await client(hiding, user: user).assert(request([])).id == hidden.id)
    #expect([hiding.counts.touches, user.prompts.value.count] == [1, 1])
    #expect(await failure { try await client(hiding).assert(request([])) }?.code == .noCredential)
}

@Test func amongSeveralKeysOneThatShowsNoCredentialGetsNoPIN() async throws {
    let (empty, other, user) = (VirtualKey(pin: "000000"), VirtualKey(pin: rightPIN), User(pins: rightPIN))
    #expect(await failure { try await client(empty, other, user: user).assert(request([])) }?.code == .noCredential)
    _ = try await other.enrol(creation(residentKey: .required))
    #expect(try await client(empty, other, user: user).assert(request([])).authenticator == other.description)
    #expect(user.prompts.value.isEmpty && empty.counts.touches == 0)
}

@Test func aUserWhoIsAskedForAKeyHearsThatATapCannotWork() async throws {
    let refusing = AuthenticatorSource(scan: { throw KeywayError(.smartCardServiceUnavailable, "pcscd refuses") })
    let (key, user) = (VirtualKey(), User(isInteractive: true))
    key.unplug()
    async let registration = client(.virtual(key), refusing, user: user).register(creation())
    try await eventually { user.kinds.contains(.insert) }
    #expect(user.events.value.contains { $0.message.contains("pcscd refuses") })
    key.plug()
    #expect(try await registration.authenticator == key.description)
}

@Test func theKeyThatMightHaveServedIsTheOneReported() async throws {
    let locked = SecurityKey(AuthenticatorDescription(device: "/dev/hidraw9", name: "key", transport: .usb)) { _ in
        throw KeywayError(.noPermission, "no permission")
    }
    let client = try client(.virtual(VirtualKey()), AuthenticatorSource(scan: { [locked] }))
    #expect(await failure { try await client.assert(request(strangers(1))) }?.code == .noPermission)
}

@Test func cancellationAndTheDeadlineStopTheBlinkingAndLeaveTheKeyReady() async throws {
    let (key, user) = (VirtualKey(), User())
    key.presence = .wait
    let task = Task { try await client(key, user: user).register(creation()) }
    try await eventually { user.kinds == [.touch] }
    #expect(user.events.value.first?.relyingPartyID == site)
    task.cancel()
    #expect(await failure { try await task.value }?.exceptionName == "AbortError")
    #expect(!key.isWaitingForTouch)

    #expect(await failure { try await client(key, timeout: .seconds(3)).register(creation()) }?.code == .timedOut)
    #expect(!key.isWaitingForTouch)
    key.presence = .approve
    #expect(try await client(key).register(creation()).authenticator == key.description)
}

@Test func aKeyThatIsPulledOutWhileItBlinksIsReportedAtOnce() async throws {
    let key = VirtualKey()
    key.presence = .wait
    let task = Task { try await client(key, user: User(isInteractive: true)).register(creation()) }
    try await eventually { key.isWaitingForTouch }
    key.unplug()
    #expect(await failure { try await task.value }?.code == .keyRemoved)
}

@Test func aSmartCardServiceThatFailsOrHangsDoesNotHinderUSB() async throws {
    let failing = AuthenticatorSource(scan: { throw KeywayError(.smartCardServiceUnavailable, "pcscd is not running") })
    let hanging = AuthenticatorSource(scan: {
        try await Task.sleep(for: .seconds(600))
        return []
    })
    let key = VirtualKey(pin: rightPIN)
    _ = try await client(failing, hanging, .virtual(key), user: User(pins: rightPIN)).register(
        creation(verification: .required))
    #expect(key.counts.touches == 1)

    key.unplug()
    #expect(await failure { try await client(failing).register(creation()) }?.code == .smartCardServiceUnavailable)
    #expect(
        await failure { try await client(.virtual(key), failing).register(creation()) }?.remedy?.contains("pcscd")
            == true)
}
