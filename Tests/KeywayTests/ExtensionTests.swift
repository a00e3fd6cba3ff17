import FoundationEssentials
import KeywayVirtual
import Testing

private func results(_ json: Data) throws -> String? {
    try JSONValue(parsing: json)["clientExtensionResults"]?.description
}

@Test(arguments: [
    ("standard", #"{"credProps":{"rk":true},"prf":{"enabled":true},"largeBlob":{"supported":true},"credBlob":true}"#),
    ("u2f", #"{"credProps":{"rk":false},"prf":{"enabled":false},"largeBlob":{"supported":false},"credBlob":false}"#),
])
func registrationReportsWhatTheKeyReallyDid(profile: String, expected: String) async throws {
    let options = creation(residentKey: .preferred) {
        ($0.extensions.credentialProperties, $0.extensions.prf) = (true, true)
        ($0.extensions.largeBlob, $0.extensions.credentialBlob) = (.preferred, Data([1]))
    }
    let key = VirtualKey(profile: try .init(named: profile))
    #expect(try await results(key.enrol(options).json()) == expected)
    #expect(try await results(key.enrol().json()) == "{}")
}

@Test func secretsLeaveAResponseOnlyWhenAskedFor() async throws {
    let (key, blob) = (VirtualKey(), Data("private".utf8))
    let id = try await key.enrol(creation { ($0.extensions.prf, $0.extensions.largeBlob) = (true, .required) }).id
    _ = try await client(key).assert(request([id]) { $0.extensions.largeBlobToWrite = blob })
    try await KeyAccess(sources: [.virtual(key)], interaction: User()).withSecurityKey { try await $0.setPIN(rightPIN) }
    let assertion = try await client(key, user: User(pins: rightPIN)).assert(
        request([id]) { ($0.extensions.prf, $0.extensions.readsLargeBlob) = (PRFValues(first: Data([1])), true) })

    #expect(try results(assertion.json()) == #"{"prf":{},"largeBlob":{}}"#)
    let encoded = try AuthenticationResponse(json: JSONEncoder().encode(assertion)).extensions
    #expect(encoded.prf == nil && encoded.largeBlob == nil)
    let whole = try AuthenticationResponse(json: assertion.json(includingSecrets: true)).extensions
    #expect(whole.prf?.first.count == 32 && whole.prf == assertion.extensions.prf && whole.largeBlob == blob)
    var dumped = ""
    dump(assertion.extensions, to: &dumped)
    #expect(dumped == #"- {"prf":{},"largeBlob":{}}"# + "\n")
}

@Test func prfAlwaysUsesTheVerifiedSecret() async throws {
    let (key, user) = (VirtualKey(), User())
    let id = try await key.enrol(creation { $0.extensions.prf = true }).id
    func secret(_ verification: Requirement, as user: User) async throws -> Data? {
        let options = request([id], verification: verification) { $0.extensions.prf = PRFValues(first: Data([1])) }
        return try await client(key, user: user).assert(options).extensions.prf?.first
    }
    #expect(try await secret(.discouraged, as: user) == nil)
    #expect(user.events.value.last?.message.contains("set a PIN") == true)

    try await KeyAccess(sources: [.virtual(key)], interaction: User()).withSecurityKey { try await $0.setPIN(rightPIN) }
    let verified = try #require(await secret(.required, as: User(pins: rightPIN)))
    #expect(try await secret(.discouraged, as: User(pins: rightPIN)) == verified)
    #expect(await failure { try await secret(.discouraged, as: User()) }?.code == .pinRequired)
}

@Test(arguments: [CredentialProtection.userVerificationOptional, .userVerificationRequired])
func prfInputsFollowTheCredentialThatAnswers(protection: CredentialProtection) async throws {
    let key = VirtualKey(profile: .fingerprint)
    let id = try await key.enrol(
        creation { ($0.extensions.prf, $0.extensions.credentialProtection) = (true, protection) }
    ).id
    let (own, general) = (PRFValues(first: Data([1]), second: Data([2])), PRFValues(first: Data([3])))
    let byCredential = request(strangers(9) + [id]) {
        ($0.extensions.prf, $0.extensions.prfByCredential) = (general, [id: own])
    }
    let found = try #require(await client(key).assert(byCredential).extensions.prf)
    #expect(key.counts.fingers == 1)
    #expect(found.second?.count == 32)
    #expect(try await client(key).assert(request([id]) { $0.extensions.prf = own }).extensions.prf == found)
}

/// The first two sizes are too short for libfido2 1.12 to store; the others take two fragments.
@Test(arguments: [0, 5, 1984, 3500], [nil, rightPIN])
func aLargeBlobComesBack(size: Int, pin: String?) async throws {
    let key = VirtualKey(pin: pin)
    let storing = creation(residentKey: .required) { $0.extensions.largeBlob = .required }
    let (id, blob, user) = (try await key.enrol(storing).id, try Crypto.random(size).data, User(pins: rightPIN))
    let read = request([id]) { $0.extensions.readsLargeBlob = true }
    #expect(try await results(client(key).assert(read).json()) == #"{"largeBlob":{}}"#)
    key.clearLog()
    let written = try await client(key, user: user).assert(request([id]) { $0.extensions.largeBlobToWrite = blob })
    #expect(written.extensions.wroteLargeBlob == true)
    #expect([user.prompts.value.count, key.counts.touches] == [pin == nil ? 0 : 1, 1])

    let noise = try Crypto.random(5000).data
    let tooBig = request([id]) { $0.extensions.largeBlobToWrite = noise }
    #expect(try await client(key, user: User(pins: rightPIN)).assert(tooBig).extensions.wroteLargeBlob == false)
    #expect(try await client(key).assert(read).extensions.largeBlob == blob)
}

@Test func aBlobWriteTakesOneFinger() async throws {
    let key = VirtualKey(profile: .fingerprint.with { $0.editInfo = { $0[5] = nil } })
    let id = try await key.enrol(creation { $0.extensions.largeBlob = .required }).id
    let written = try await client(key).assert(request([id]) { $0.extensions.largeBlobToWrite = Data([1]) })
    #expect(written.extensions.wroteLargeBlob == true)
    #expect(key.counts.fingers == 1)

    // A key that has dropped the assertion's token takes another finger, and the blob is still written.
    key.clearLog()
    key.inject(.error(CTAPStatus.pinAuthInvalid.rawValue).on("largeBlobs"))
    let again = try await client(key).assert(request([id]) { $0.extensions.largeBlobToWrite = Data([2]) })
    #expect(again.extensions.wroteLargeBlob == true && key.counts.fingers == 2)
}

@Test func credBlobAndCredProtectReachTheKey() async throws {
    let key = VirtualKey()
    let registration = try await key.enrol(
        creation {
            $0.extensions.credentialBlob = Data([4, 2])
            $0.extensions.credentialProtection = .userVerificationOptionalWithCredentialIDList
        })
    #expect(AttestationObject(registration.attestationObject)?.authenticatorData.extensions?["credProtect"] == 2)
    let read = request([registration.id]) { $0.extensions.readsCredentialBlob = true }
    #expect(try await results(client(key).assert(read).json()) == #"{"getCredBlob":"BAI"}"#)
}

@Test func theMinimumPINLengthIsToldToTheSitesThatWereNamed() async throws {
    let key = VirtualKey(profile: .standard.with { $0.forgetsMinPINLengthRPIDs = true })
    try await KeyAccess(sources: [.virtual(key)], interaction: User()).withSecurityKey { key in
        try await key.revealMinimumPINLength(to: [site])
        try await key.setMinimumPINLength(6)
    }
    let registration = try await key.enrol(creation { $0.extensions.minimumPINLength = true })
    #expect(AttestationObject(registration.attestationObject)?.authenticatorData.extensions?["minPinLength"] == 6)
}

@Test func aRequiredExtensionThatTheKeyLacksIsNamed() async throws {
    let old = try client(VirtualKey(profile: .ctap20))
    var options = creation { $0.extensions.credentialProtection = .userVerificationOptionalWithCredentialIDList }
    #expect(await failure { try await old.register(options) } == nil)
    options.extensions.enforcesCredentialProtection = true
    #expect(await failure { try await old.register(options) }?.message.contains("credProtect") == true)
    let blob = creation { $0.extensions.largeBlob = .required }
    #expect(await failure { try await old.register(blob) }?.message.contains("large blobs") == true)
}
