import FoundationEssentials
import KeywayVirtual
import Testing

@Test(arguments: [(8, 4096, 32, 13), (nil, nil, 32, 100), (16, 629, 48, 15)] as [(Int?, Int?, Int, Int)])
func aLongListIsProbedInBatchesAndOnlyTheMatchIsSent(count: Int?, size: Int?, idLength: Int, probes: Int) async throws {
    let key = VirtualKey(profile: .standard.with { ($0.maxCredentialCountInList, $0.maxMessageSize) = (count, size) })
    let id = try await key.enrol().id
    let ids = strangers(99, length: idLength) + [id]
    #expect(try await client(key).assert(request(ids)).id == id)
    #expect(key.log.count(where: \.isSilent) == probes)
    #expect(key.log.count == probes + 2)
    #expect(key.requests("getAssertion").last?[3]?.array?.count == 1)
    #expect(key.counts.touches == 1)

    let options = creation { $0.excludeCredentials = ids.map { CredentialDescriptor(id: $0) } }
    #expect(await failure { try await client(key).register(options) }?.exceptionName == "InvalidStateError")
    #expect(key.counts.touches == 2)
}

@Test func aKeyWhoseRealLimitIsLowerThanItSaysGetsSmallerBatches() async throws {
    let key = VirtualKey(
        profile: .standard.with {
            $0.maxCredentialCountInList = 3
            $0.editInfo = { $0[7] = 20 }
        })
    let id = try await key.enrol().id
    #expect(try await client(key).assert(request(strangers(30) + [id])).id == id)
}

@Test func anotherKeysLongIDIsLeftOutAndNeverLeavesTheListEmpty() async throws {
    let key = VirtualKey(profile: .small)
    let id = try await key.enrol(creation(residentKey: .required)).id
    let long = strangers(1, length: 200)
    #expect(await failure { try await client(key).assert(request(long + [Data()])) }?.code == .noCredential)
    #expect(key.requests("getAssertion").isEmpty)
    #expect(try await client(key).assert(request(long + [id])).id == id)
}

@Test func aKeyThatChokesOnForeignIDsIsSurvived() async throws {
    let key = VirtualKey(profile: .ctap20)
    let (id, foreign) = (try await key.enrol().id, strangers(1, length: 300))
    let touchy = key.with { request, forward in
        try request.count > 300 ? [CTAPStatus.invalidLength.rawValue] : forward(request)
    }
    #expect(try await client(touchy).assert(request(foreign + [id])).id == id)
    #expect(await failure { try await client(touchy).assert(request(foreign)) }?.code == .noCredential)
    let options = creation { $0.excludeCredentials = foreign.map { CredentialDescriptor(id: $0) } }
    #expect(try await client(touchy).register(options).id != id)
}

@Test func anUnexplainedErrorOnOneIDHidesNoOther() async throws {
    let key = VirtualKey()
    let (id, foreign) = (try await key.enrol().id, strangers(1, length: 200))
    let touchy = key.with { request, forward in try request.count > 250 ? [0x7F] : forward(request) }
    #expect(try await client(touchy).assert(request(foreign + [id])).id == id)
    #expect(await failure { try await client(touchy).assert(request(foreign + strangers(1))) }?.code == .keyFault)
}

@Test(arguments: [300, 1023])
func longIDsAreCarriedThroughEveryLayer(length: Int) async throws {
    let key = VirtualKey(profile: .standard.with { $0.credentialIDLength = length })
    let registration = try RegistrationResponse(json: await key.enrol().json())
    #expect(try registration.verified().credentialID.count == length)
    let assertion = try await client(key).assert(request(strangers(3, length: length) + [registration.id]))
    #expect(try AuthenticationResponse(json: assertion.json()).id == registration.id)
}

@Test func severalAccountsAreNeverPickedAmongSilently() async throws {
    let key = VirtualKey(pin: rightPIN)
    for name in ["alice", "bob", "carol"] { _ = try await key.enrol(creation(user: name, residentKey: .required)) }
    let options = request([], verification: .required)
    func signIn(as account: String?) async throws -> Data? {
        try await client(key, user: ScriptedInteraction(pin: rightPIN, account: account)).assert(options).userHandle
    }
    let user = User(pins: rightPIN)
    #expect(try await client(key, user: user).assert(options).userHandle == user.offered.value.last?.id)
    #expect(Set(user.offered.value.map(\.name)) == ["alice", "bob", "carol"])
    #expect(key.counts.touches == 1)
    #expect(try await signIn(as: "bob") == Data("bob".utf8))
    #expect(await failure { try await signIn(as: "dave") }?.code == .noCredential)
    let undecided = await failure { try await signIn(as: nil) }
    #expect(undecided?.code == .accountChoiceNeeded)
    #expect(undecided?.message.contains("carol") == true)
}

@Test func anAccountWhoseNameIsWithheldIsFoundByAnIDThatFollowsFromIt() async throws {
    let (key, hashed) = (VirtualKey(), try Account.madeUpID(for: "bob").data)
    _ = try await key.enrol(creation(residentKey: .required))
    _ = try await key.enrol(creation(user: "bob", residentKey: .required) { $0.user.id = hashed })
    for (name, id) in [("alice", Data("alice".utf8)), ("bob", hashed)] {
        #expect(try await client(key, user: ScriptedInteraction(account: name)).assert(request([])).userHandle == id)
    }
}

@Test func aPasskeyIsReplacedOnlyWithConsent() async throws {
    let (key, options) = (VirtualKey(), creation(residentKey: .required))
    let first = try await key.enrol(options)
    var keys = KeyAccess(sources: [.virtual(key)], interaction: ScriptedInteraction())
    func register() async throws -> RegistrationResponse {
        try await WebAuthnClient(origin: Origin("https://" + site), keys: keys).register(options)
    }
    #expect(await failure { try await register() }?.code == .alreadyRegistered)
    #expect(try await client(key).assert(request([])).id == first.id)
    keys.replacesPasskeys = true
    let second = try await register()
    #expect(try await client(key).assert(request([])).id == second.id)
}

@Test func aNamedAccountIsNotReplacedByTheOnlyOne() async throws {
    let key = VirtualKey(pin: rightPIN)
    _ = try await key.enrol(creation(residentKey: .required))
    let named = key.editing(.getAssertion) { $0[4]?["name"] = "alice" }
    let script = ScriptedInteraction(pin: rightPIN, account: "bob")
    #expect(
        await failure { try await client(named, user: script).assert(request([], verification: .required)) }?.code
            == .noCredential)
}

@Test(arguments: [true, false])
func theServersFirstAlgorithmThatTheKeyHasIsUsed(listsAlgorithms: Bool) async throws {
    let key = VirtualKey(profile: .small.with { $0.editInfo = listsAlgorithms ? nil : { @Sendable in $0[0x0A] = nil } })
    let offer = [COSEAlgorithm(rawValue: -37), .rs256, .edDSA, .es256]
    #expect(try await client(key).register(creation { $0.algorithms = offer }).verified().algorithm == .edDSA)
    #expect(key.requests("makeCredential").count == 1)

    let error = await failure { try await client(key).register(creation { $0.algorithms = [.rs256] }) }
    #expect(error?.code == .noSharedAlgorithm)
    #expect(error?.message.contains("RS256") == true)
    #expect(error?.message.contains("EdDSA") == listsAlgorithms)
}

@Test(arguments: ["standard", "fingerprint"])
func credentialsThatHideUntilVerificationAreFoundWithOneVerification(profile: String) async throws {
    let key = VirtualKey(profile: try .init(named: profile), pin: rightPIN)
    let id = try await key.enrol(creation { $0.extensions.credentialProtection = .userVerificationRequired }).id
    let ids = strangers(20) + [id]
    #expect(try await client(key, user: User(pins: rightPIN)).assert(request(ids, verification: .preferred)).id == id)
    #expect(key.counts.pinChecks + key.counts.fingers == 1)
    let again = creation(verification: .required) { $0.excludeCredentials = ids.map { CredentialDescriptor(id: $0) } }
    #expect(
        await failure { try await client(key, user: User(pins: rightPIN)).register(again) }?.code == .alreadyRegistered)
    #expect(key.counts.pinChecks + key.counts.fingers == 2)
}

@Test func aKeyThatTakesNoSilentRequestIsAskedAloud() async throws {
    let key = VirtualKey()
    let id = try await key.enrol().id
    let loud = key.with { request, forward in
        try request.body?[5]?["up"] == false ? [CTAPStatus.unsupportedOption.rawValue] : forward(request)
    }
    #expect(try await client(loud).assert(request(strangers(20) + [id])).id == id)
}

@Test(arguments: [("standard", "0x7f"), ("u2f", "libfido2 refuses")])
func anInjectedErrorIsNotUsedUpByTheSearch(profile: String, complaint: String) async throws {
    let key = VirtualKey(profile: try .init(named: profile))
    let ids = try await strangers(3) + [key.enrol().id]
    key.inject(.error(0x7F))
    let error = try #require(await failure { try await client(key).assert(request(ids)) })
    #expect(error.code == .keyFault)
    #expect(error.message.contains(complaint))
    #expect(key.log.last?.isSilent == false)
    #expect(try await client(key).assert(request(ids)).id == ids.last)
}
