import FoundationEssentials
import KeywayVirtual
import Testing

private let appID = "https://example.com/u2f/app.json"

extension VirtualKey {
    /// A credential from the days of U2F: made with raw U2F, under the AppID.
    fileprivate func legacyCredential() throws -> Data {
        let register = APDU(cla: 0, ins: 1, p1: 3, data: try Bytes(zeros: 32) + Crypto.sha256(Bytes(appID.utf8)))
        let reply = try send(register.extended, as: .message)
        defer { clearLog() }
        return Data(reply[67..<67 + Int(reply[66])])
    }
}

@Test(arguments: ["standard", "u2f"])
func theAppIDIsTriedSecondAndReportedOnlyWhenUsed(profile: String) async throws {
    let key = VirtualKey(profile: try .init(named: profile))
    let (old, new) = (try key.legacyCredential(), try await key.enrol().id)
    #expect(await failure { try await client(key).assert(request([old])) }?.code == .noCredential)
    let legacy = try await client(key).assert(request([old]) { $0.extensions.appID = appID })
    #expect(legacy.extensions.usedAppID == true)
    #expect(try legacy.authenticatorData.prefix(32).octets == Crypto.sha256(Bytes(appID.utf8)))
    let modern = try await client(key).assert(request([old, new]) { $0.extensions.appID = appID })
    #expect(modern.id == new)
    #expect(modern.extensions.usedAppID == false)

    key.clearLog()
    var options = creation { $0.excludeCredentials = [CredentialDescriptor(id: old)] }
    options.extensions.appIDExclude = appID
    #expect(await failure { try await client(key).register(options) }?.code == .alreadyRegistered)
    #expect(key.counts.touches == 1)
}

@Test func aLegacyCredentialThatCTAP2CannotSeeIsReachedThroughU2F() async throws {
    let key = VirtualKey()
    let old = try key.legacyCredential()
    let split = key.with { request, forward in
        try request.first == 2 ? [CTAPStatus.noCredentials.rawValue] : forward(request)
    }
    #expect(try await client(split).assert(request([old]) { $0.extensions.appID = appID }).extensions.usedAppID == true)
}

@Test func aU2FKeyRegistersAndSigns() async throws {
    let key = VirtualKey(profile: .u2f)
    let options = creation(residentKey: .preferred, verification: .preferred) {
        ($0.attestation, $0.algorithms, $0.extensions.prf) = (.direct, [.edDSA, .es256], true)
    }
    let registration = try await key.enrol(options)
    #expect(try registration.verified().attestationFormat == "fido-u2f")
    #expect(AttestationObject(registration.attestationObject)?.statement["alg"] == nil)
    #expect(registration.extensions.isPRFEnabled == false)

    // Such keys answer "wrong length" to a handle of another make.
    let picky = key.with { request, forward in
        let reply = try forward(request)
        return reply == [0x6A, 0x80] ? [0x67, 0x00] : reply
    }
    let ids = strangers(2) + strangers(1, length: 300) + [registration.id]
    #expect(
        try await client(picky).assert(request(ids, verification: .preferred)).verified(against: registration).signCount
            > 0)
    #expect(key.counts.touches == 1)
    let again = creation { $0.excludeCredentials = [registration.descriptor] }
    #expect(await failure { try await client(key).register(again) }?.code == .alreadyRegistered)
}

@Test func whatAU2FKeyLacksIsNamed() async throws {
    let u2f = try client(VirtualKey(profile: .u2f))
    #expect(
        await failure { try await u2f.register(creation(residentKey: .required)) }?.message.contains("discoverable")
            == true)
    #expect(
        await failure { try await u2f.register(creation(verification: .required)) }?.message.contains("verification")
            == true)
    #expect(
        await failure { try await u2f.register(creation { $0.algorithms = [.edDSA] }) }?.message.contains("ES256")
            == true)
    #expect(await failure { try await u2f.assert(request([])) }?.message.contains("discoverable") == true)
}

/// Every map with its members in reverse order.
private func backwards(_ item: CBOR) -> Bytes {
    guard let members = item.map?.inCanonicalOrder else { return item.encoded }
    return [0xA0 + UInt8(members.count)] + members.reversed().flatMap { $0.key.encoded + backwards($0.value) }
}

@Test func mapsOutOfOrderAreAcceptedAndSignedBytesStayAsTheyAre() async throws {
    let (key, signed) = (VirtualKey(pin: rightPIN), Locked(Bytes()))
    let unsorted = key.with { request, forward in
        let reply = try forward(request)
        guard var map = reply.body else { return reply }
        if request.first == 1, let data = map[2]?.bytes, let credential = AuthenticatorData(data)?.credential {
            signed.withLock { $0 = data.dropLast(credential.encodedKey.count) + backwards(credential.key) }
            map[2] = .bytes(signed.value)
        }
        return [0] + backwards(map)
    }
    let user = ScriptedInteraction(pin: rightPIN)
    let registration = try await client(unsorted, user: user).register(creation(verification: .required))
    #expect(AttestationObject(registration.attestationObject)?.authenticatorData.raw == signed.value)
    let assertion = try await client(unsorted, user: user).assert(request([registration.id], verification: .required))
    #expect(try assertion.verified(against: registration).isUserVerified)
    #expect(key.log.allSatisfy { $0.parameters?.encoded ?? [] == Bytes($0.request.dropFirst()) })
}

@Test func whatNobodyHasSeenIsSkipped() async throws {
    let key = VirtualKey(
        profile: .standard.with {
            $0.editInfo = { info in
                info[1] = ["FIDO_9_9", 7, "FIDO_2_1"]
                info[4]?["telepathy"] = "sometimes"
                info[6] = [300, 2]
                info[0x0A] = [["alg": -48, "type": "public-key"], "novel", ["alg": -7, "type": "public-key"]]
                info[999] = .other([0xF9, 0x3E, 0x00])
            }
        }, pin: rightPIN)
    let novel = key.editing(.makeCredential) { ($0[1], $0[3]) = ("novel", ["proof": .bytes(Bytes(zeros: 5000))]) }
    let options = creation(verification: .required) {
        ($0.algorithms, $0.attestation) = ([.init(rawValue: -48), .es256], .direct)
    }
    let registration = try await client(novel, user: User(pins: rightPIN)).register(options)
    #expect(AttestationObject(registration.attestationObject)?.format == "novel")
    #expect(AttestationObject(registration.attestationObject)?.credential.algorithm == .es256)
}

@Test func aKeyMayLeaveOutTheOnlyIDThatItWasSent() async throws {
    let key = VirtualKey(profile: .ctap20)
    let id = try await key.enrol().id
    #expect(try await client(key.editing(.getAssertion) { $0[1] = nil }).assert(request(strangers(2) + [id])).id == id)
}

@Test func longNamesAreCutBetweenCharactersAndCutOnesAreRead() async throws {
    let key = VirtualKey(pin: rightPIN)
    let long = "a" + String(repeating: "é", count: 40)
    _ = try await client(key, user: User(pins: rightPIN)).register(creation(user: long, residentKey: .required))
    #expect(key.requests("makeCredential").last?[3]?["name"]?.text == "a" + String(repeating: "é", count: 31))

    _ = try await key.enrol(creation(user: "bob", residentKey: .required))
    let cutting = key.editing(.getAssertion) { $0[4]?["name"] = .other([0x63, 0x5A, 0x6F, 0xC3]) }
    let user = User(pins: rightPIN)
    _ = try await client(cutting, user: user).assert(request([], verification: .required))
    #expect(user.offered.value.first?.name == "Zo")
}

@Test(
    arguments: [[], [0], [0, 0xFF], [0, 0xA1, 0x01], [0, 0x80], [0x7F], [0, 0xA1, 0x02, 0x41, 0x00]] as [Bytes],
    [1, 2, 4, 6] as [UInt8])
func garbageAtAnyStepIsAClearError(garbage: Bytes, command: UInt8) async throws {
    let key = VirtualKey(pin: rightPIN)
    let broken = key.with { request, forward in try request.first == command ? garbage : forward(request) }
    let error = await failure {
        let client = try client(broken, user: ScriptedInteraction(pin: rightPIN))
        return try await client.assert(request([client.register(creation(verification: .required)).id]))
    }
    #expect(error?.code == .keyFault)
}
