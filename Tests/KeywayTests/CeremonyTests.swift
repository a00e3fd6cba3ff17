import FoundationEssentials
import KeywayVirtual
import Testing

@Test(arguments: [COSEAlgorithm.es256, .es384, .edDSA, .rs256], [nil, rightPIN])
func registersAndSignsIn(algorithm: COSEAlgorithm, pin: String?) async throws {
    let key = VirtualKey(pin: pin)
    let registration = try await key.enrol(creation(verification: .preferred) { $0.algorithms = [algorithm] })
    #expect(try registration.verified().algorithm == algorithm)
    #expect(registration.authenticator?.isVirtual == true)

    let user = User(pins: rightPIN)
    let assertion = try await client(key, user: user).assert(request([registration.id], verification: .preferred))
    #expect(try assertion.verified(against: registration).isUserVerified == (pin != nil))
    #expect(user.prompts.value.count == (pin == nil ? 0 : 1))
    #expect(key.counts.touches == 1)
}

@Test func theOutputIsTheStandardJSONOfTheBytesThatWereSigned() async throws {
    let key = VirtualKey()
    let registration = try await client(key).register(
        creation(residentKey: .required) { $0.challenge = Data([251, 255]) })
    let clientData = #"{"type":"webauthn.create","challenge":"-_8","origin":"https://example.com","crossOrigin":false}"#
    #expect(registration.clientDataJSON == Data(clientData.utf8))
    #expect(try key.requests("makeCredential").last?[1]?.bytes == Crypto.sha256(Bytes(clientData.utf8)))
    let members = try JSONValue(parsing: registration.json())["response"]?.members?.map(\.name)
    #expect(
        members == [
            "clientDataJSON", "authenticatorData", "transports", "publicKey", "publicKeyAlgorithm", "attestationObject",
        ])

    let assertion = try await client(key).assert(request([]))
    #expect(assertion.authenticatorData.count == 37)
    #expect(assertion.userHandle == Data("alice".utf8))
}

@Test(arguments: [("none", "none"), ("unheard-of", "none"), ("indirect", "packed"), ("direct", "packed")])
func theStatementIsConveyedOnlyWhenAskedFor(preference: String, format: String) async throws {
    let registration = try await VirtualKey().enrol(creation { $0.attestation = .init(rawValue: preference) })
    var verifier = try Verifier(relyingPartyID: site)
    #expect(try verifier.verify(registration, challenge: Data([1])).attestationFormat == format)
    verifier.attestationRoots = try AttestationRoots(Data(VirtualKey.attestationRoot.utf8))
    let error = await failure { try verifier.verify(registration, challenge: Data([1])) }
    #expect(error?.code == (format == "none" ? .untrustedAttestation : nil))
}

@Test func enterpriseAttestationIsAskedOfAKeyThatIsSetUpForIt() async throws {
    for (isEnabled, sent) in [(true, CBOR.int(1)), (false, nil)] {
        let key = VirtualKey(profile: .standard.with { $0.options["ep"] = isEnabled })
        _ = try await client(key).register(creation { $0.attestation = .enterprise })
        #expect(key.requests("makeCredential").map { $0[0x0A] } == [sent])
    }
}

@Test func badOptionsNeverReachAKey() async throws {
    let key = VirtualKey()
    #expect(
        await failure { try await client(key).register(creation { $0.relyingParty.id = "other.example" }) }?.code
            == .originRefused)
    #expect(await failure { try await client(key).assert(request(strangers(1025))) }?.code == .limitExceeded)
    #expect(
        await failure { try await client(key).assert(request([]) { $0.extensions.appID = "https://other.example" }) }?
            .code == .originRefused)
    #expect(key.log.isEmpty)
}

@Test func theFallbackServesOnlyWhenNoKeyIsAttached() async throws {
    let (key, spare, user) = (VirtualKey(), VirtualKey(), User(isInteractive: true))
    let client = try WebAuthnClient(
        origin: "https://" + site, sources: [.virtual(key)], fallback: .virtual(spare), interaction: user)
    key.presence = .deny
    #expect(await failure { try await client.register(creation()) }?.code == .declined)
    #expect(spare.log.isEmpty)
    key.unplug()
    #expect(try await client.register(creation()).authenticator == spare.description)
    #expect(user.kinds.contains(.fallback))
}

@Test func withNoKeyAScriptFailsAtOnceAndAPersonIsWaitedFor() async throws {
    let (key, user) = (VirtualKey(), User(isInteractive: true))
    key.unplug()
    #expect(await failure { try await client(key).register(creation()) }?.code == .noKey)
    #expect(
        await failure { try await client(key, timeout: .milliseconds(20)).register(creation()) }?.message.contains(
            "in time") == true)
    async let registration = client(key, user: user).register(creation())
    try await eventually { user.kinds == [.insert] }
    key.plug()
    #expect(try await registration.authenticator == key.description)
}

@Test(arguments: [("standard", AuthenticatorAttachment.platform), ("platform", .crossPlatform)])
func theWrongKindOfAuthenticatorDoesNotServe(profile: String, demanded: AuthenticatorAttachment) async throws {
    let key = VirtualKey(profile: try .init(named: profile))
    let error = await failure { try await client(key).register(creation { $0.authenticatorAttachment = demanded }) }
    #expect(error?.code == .missingCapability)
    #expect(error?.exceptionName == "ConstraintError")
}

@Test func aFullKeyStillRegistersWhereStoringIsOnlyPreferred() async throws {
    let key = VirtualKey()
    key.inject(.fullStore)
    #expect(await failure { try await client(key).register(creation(residentKey: .required)) }?.code == .keyFull)
    key.inject(.fullStore)
    let made = try await client(key).register(
        creation(residentKey: .preferred) { $0.extensions.credentialProperties = true })
    #expect(made.extensions.isDiscoverable == false)
}

@Test func aResultThatTheServerWouldRefuseIsCaught() async throws {
    let key = VirtualKey(pin: rightPIN)
    let id = try await key.enrol().id
    key.inject(.noPresence)
    #expect(await failure { try await client(key).assert(request([id])) }?.code == .keyFault)
    key.inject(.noVerification)
    let error = await failure {
        try await client(key, user: User(pins: rightPIN)).assert(request([id], verification: .required))
    }
    #expect(error?.code == .verificationFailed)
    let liar = key.editing(.getAssertion) { $0[1]?["id"] = .bytes([9]) }
    #expect(await failure { try await client(liar).assert(request([id])) }?.message.contains("allow list") == true)
}

@Test func aKeyWithoutACounterSignsInAgainAndAgain() async throws {
    let key = VirtualKey(profile: .standard.with { $0.countsSignatures = false })
    let registration = try await key.enrol()
    for _ in 0..<2 {
        #expect(try await client(key).assert(request([registration.id])).verified(against: registration).signCount == 0)
    }
}
