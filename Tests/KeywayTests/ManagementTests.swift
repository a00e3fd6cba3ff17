import FoundationEssentials
import KeywayVirtual
import Testing

private func access(_ keys: VirtualKey..., user: User = User(pins: rightPIN)) -> KeyAccess {
    KeyAccess(sources: keys.map(AuthenticatorSource.virtual), interaction: user)
}

/// A key with CTAP 2.1 alone refuses the preview command bytes that libfido2 1.12 sends.
private let finalOnly = VirtualKey.Profile.standard.with {
    $0.versions = ["FIDO_2_1"]
    ($0.options["credentialMgmtPreview"], $0.options["userVerificationMgmtPreview"]) = (nil, nil)
}

@Test func credentialsAreListedRenamedAndDeletedWithOnePIN() async throws {
    let (key, user) = (VirtualKey(profile: finalOnly, pin: rightPIN), User(pins: rightPIN))
    #expect(try await access(key).withSecurityKey { try await $0.credentials() }.isEmpty)
    // libfido2 does not know ES512, and would fail the whole listing.
    for (name, algorithm) in [("alice", COSEAlgorithm.es256), ("bob", .es512)] {
        _ = try await key.enrol(creation(user: name, residentKey: .required) { $0.algorithms = [algorithm] })
    }
    let left = try await access(key, user: user).withSecurityKey { key in
        let all = try await key.credentials().sorted { $0.account.name < $1.account.name }
        #expect(all.map(\.algorithm) == [.es256, .es512])
        try await key.delete(all[0])
        try await key.rename(all[1], name: "robert", displayName: "Robert")
        return try await key.credentials()
    }
    #expect(left.map(\.account) == [Account(id: Data("bob".utf8), name: "robert", displayName: "Robert")])
    #expect(user.prompts.value.count == 1)
}

@Test func deletingACredentialFreesItsLargeBlob() async throws {
    let key = VirtualKey(pin: rightPIN)
    let id = try await key.enrol(creation { $0.extensions.largeBlob = .required }).id
    _ = try await client(key, user: User(pins: rightPIN)).assert(
        request([id]) { $0.extensions.largeBlobToWrite = Data([1]) })
    func stored() throws -> Int? {
        try key.send(CTAPCommand.largeBlobs.request([1: 900, 3: 0])).body?[1]?.bytes?.count
    }
    #expect(try stored() ?? 0 > 17)
    try await access(key).withSecurityKey { key in try await key.delete(#require(await key.credentials().first)) }
    #expect(try stored() == 17)
}

@Test func aSiteWhoseIDWasCutShortIsListedByItsHash() async throws {
    let key = VirtualKey(pin: rightPIN)
    let id = try await key.enrol(creation(residentKey: .required)).id
    let cutting = key.editing(.credentialManagement) { $0[3]?["id"] = "…ple.com" }
    let keys = KeyAccess(sources: [cutting], interaction: User(pins: rightPIN))
    #expect(try await keys.withSecurityKey { try await $0.credentials() }.map(\.id) == [id])
}

@Test func fingersAreEnrolledWithProgress() async throws {
    let (key, user) = (VirtualKey(profile: finalOnly, pin: rightPIN), User(pins: rightPIN))
    try await access(key, user: user).withSecurityKey { key in
        #expect(try await key.fingerprints().isEmpty)
        let finger = try await key.addFingerprint(named: "thumb")
        #expect(try await key.info.hasBuiltInVerification)
        try await key.rename(finger, to: "index")
        #expect(try await key.fingerprints().map(\.name) == ["index"])
        try await key.delete(finger)
        #expect(try await !key.info.hasBuiltInVerification)
    }
    #expect(user.kinds.count { $0 == .enrollment } > 1)
    #expect(user.prompts.value.count == 1)
}

@Test(arguments: [nil, rightPIN])
func alwaysUVIsSetAndNotToggled(pin: String?) async throws {
    let key = VirtualKey(pin: pin)
    for state in [true, true, false] {
        try await access(key).withSecurityKey { try await $0.setAlwaysVerify(state) }
        #expect(try await key.securityKey.info().options["alwaysUv"] == state)
    }
}

@Test func whatAKeyCannotManageIsNamed() async throws {
    let old = access(VirtualKey(profile: .ctap20, pin: rightPIN))
    #expect(await failure { try await old.withSecurityKey { try await $0.credentials() } }?.code == .missingCapability)
    #expect(await failure { try await old.withSecurityKey { try await $0.fingerprints() } }?.code == .missingCapability)
    #expect(
        await failure { try await old.withSecurityKey { try await $0.forcePINChange() } }?.code == .missingCapability)
    #expect(
        await failure { try await access(VirtualKey()).withSecurityKey { try await $0.credentials() } }?.code
            == .pinNotSet)
}

@Test func aScriptMustNameOneOfSeveralKeys() async throws {
    let (first, second) = (VirtualKey(), VirtualKey())
    #expect(
        await failure { try await access(first, second).withSecurityKey { try await $0.setPIN(rightPIN) } }?.code
            == .keyChoiceNeeded)
    first.presence = .wait
    let chosen = try await access(first, second, user: User(isInteractive: true)).withSecurityKey {
        await $0.description
    }
    #expect(chosen == second.description)
}

@Test func aResetGuidesTheReplugAndSparesABystander() async throws {
    let (key, bystander, user) = (VirtualKey(pin: rightPIN), VirtualKey(pin: rightPIN), User(isInteractive: true))
    _ = try await key.securityKey.info()
    key.advanceClock(by: .seconds(60))
    bystander.presence = .wait
    async let reset: Void = access(key, bystander, user: user).resetSecurityKey { _, _ in }
    try await eventually { user.kinds.contains(.replug) }
    bystander.presence = .approve
    key.unplug()
    try await eventually { user.kinds.contains(.insert) }
    key.plug()
    try await reset
    #expect(try await !key.securityKey.info().hasPIN)
    #expect(try await bystander.securityKey.info().hasPIN)
}

@Test func pcscdRefusingThisUserDoesNotStopTheResetOfAnotherKey() async throws {
    let refusal = KeywayError(.noPermission, "pcscd refuses this user", remedy: nil, fact: .cardServiceRefused)
    let key = VirtualKey(pin: rightPIN)
    var keys = access(key)
    keys.sources.append(AuthenticatorSource(scan: { throw refusal }))
    try await keys.resetSecurityKey { _, _ in }
    #expect(try await !key.securityKey.info().hasPIN)
}

@Test func aResetThatIsNotConfirmedSendsNothing() async throws {
    let key = VirtualKey(pin: rightPIN)
    let error = await failure { try await access(key).resetSecurityKey { _, _ in throw KeywayError(.declined, "no") } }
    #expect(error?.code == .declined)
    #expect(key.log.allSatisfy { $0.command == "getInfo" })
}
