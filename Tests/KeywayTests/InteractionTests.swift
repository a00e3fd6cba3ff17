import FoundationEssentials
import KeywayVirtual
import Testing

/// An app's own interaction that passes on only the questions.
private struct Wrapper: UserInteraction {
    let inner: ScriptedInteraction

    func pin(for request: PINRequest) async throws -> String? { try await inner.pin(for: request) }

    func chooseAccount(from accounts: [Account], relyingPartyID: String) async throws -> Account? {
        try await inner.chooseAccount(from: accounts, relyingPartyID: relyingPartyID)
    }
}

@Test func aWrappedScriptKeepsItsAccount() async throws {
    let key = VirtualKey()
    for name in ["alice", "bob", "carol"] { _ = try await key.enrol(creation(user: name, residentKey: .required)) }
    let wrapped = Wrapper(inner: ScriptedInteraction(account: "bob"))
    #expect(try await client(key, user: wrapped).assert(request([])).userHandle == Data("bob".utf8))

    let undecided = await failure { try await client(key, user: ScriptedInteraction()).assert(request([])) }
    let listed = undecided?.details?["accounts"]?.array?.compactMap { $0["id"]?.string }
    #expect(listed?.sorted() == ["Y2Fyb2w", "YWxpY2U", "Ym9i"])
}

@Test func aWrappedScriptNeverSendsARefusedPINAgain() async throws {
    let key = VirtualKey(pin: rightPIN)
    let script = try client(key, user: Wrapper(inner: ScriptedInteraction(pin: "0000")))
    for _ in 0..<2 {
        #expect(await failure { try await script.register(creation(verification: .required)) }?.code == .wrongPIN)
    }
    #expect(key.counts.pinChecks == 1)
}

@Test func aScriptsPINShowsInNoDump() {
    var shown = ""
    dump(KeyAccess(interaction: ScriptedInteraction(pin: rightPIN, account: "alice")), to: &shown)
    #expect(shown.contains("alice"))
    #expect(!shown.contains(rightPIN))
}

@Test func anErrorFromAPromptIsKept() async throws {
    struct Closed: Error {}
    struct Failing: UserInteraction {
        func pin(for request: PINRequest) async throws -> String? { throw Closed() }
    }
    let error = await failure {
        try await client(VirtualKey(pin: rightPIN), user: Failing()).register(creation(verification: .required))
    }
    #expect(error?.code == .declined)
    #expect(error?.underlyingError is Closed)
}

@Test func aStoredCredentialHasItsPublicKey() async throws {
    let key = VirtualKey(pin: rightPIN)
    let made = try await key.enrol(creation(residentKey: .required))
    let keys = KeyAccess(sources: [.virtual(key)], interaction: User(pins: rightPIN))
    let stored = try #require(await keys.withSecurityKey { try await $0.credentials() }.first)
    #expect(stored.publicKey?.octets == AttestationObject(made.attestationObject)?.credential.encodedKey)
    #expect(stored.belongs(to: site) && !stored.belongs(to: "other.example"))
}

@Test(arguments: [Requirement.discouraged, .required], [nil, rightPIN])
func anotherHostLearnsNothingWithoutATouch(verification: Requirement, pin: String?) async throws {
    let (key, user) = (VirtualKey(pin: pin), User())
    var keys = KeyAccess(sources: [.virtual(key)], interaction: user)
    keys.requiresPerson = true
    let client = WebAuthnClient(origin: try Origin("https://" + site), keys: keys)
    let options = request(strangers(2), verification: verification)
    key.presence = .deny
    #expect(await failure { try await client.assert(options) }?.code == .declined)

    key.presence = .wait
    async let error = failure { try await client.assert(options) }
    try await eventually { key.isWaitingForTouch && user.kinds.contains(.touch) }
    key.presence = .approve
    let expected: KeywayError.Code =
        verification == .discouraged ? .noCredential : pin == nil ? .pinNotSet : .pinRequired
    #expect(await error?.code == expected)
}
