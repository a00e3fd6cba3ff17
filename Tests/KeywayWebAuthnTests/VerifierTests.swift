import FoundationEssentials
import KeywayWebAuthn
import Testing

/// Makes responses by hand, so that each can be wrong in one way.
private struct Forger {
    let key: PrivateKey
    var rpID = "example.com"
    var flags: UInt8 = 0x01
    var count: UInt32 = 5
    var userHandle: Data? = Data([1])
    var clientData: JSONValue = ["challenge": "AQ", "origin": "https://example.com"]

    init(_ kind: KeyKind = .p256) throws { key = try .generate(kind) }

    func assertion() throws -> AuthenticationResponse {
        let (client, data) = (client("webauthn.get"), try header(flags))
        return AuthenticationResponse(
            id: Data([7]), clientDataJSON: client.data, authenticatorData: data.data,
            signature: try key.sign(data + Crypto.sha256(client)).data, userHandle: userHandle, attachment: nil,
            extensions: ExtensionResults(), authenticator: nil)
    }

    func registration(editing edit: (inout CBOR) -> Void = { _ in }) throws -> RegistrationResponse {
        let client = client("webauthn.create")
        var data = try header(flags | 0x40) + Bytes(zeros: 16)
        data += try [0, 1, 7] + key.publicKey.cose().encoded
        let signature = try key.sign(data + Crypto.sha256(client))
        var object: CBOR = [
            "fmt": "packed", "authData": .bytes(data),
            "attStmt": ["alg": .int(key.kind.algorithm.rawValue), "sig": .bytes(signature)],
        ]
        edit(&object)
        return RegistrationResponse(
            id: Data([7]), clientDataJSON: client.data, attestationObject: object.encoded.data, transports: [],
            attachment: nil, extensions: ExtensionResults(), authenticator: nil)
    }

    func verdict(storedCount: UInt32 = 0, verifier edit: (inout Verifier) -> Void = { _ in }) async -> KeywayError.Code?
    {
        await failure {
            var verifier = try Verifier(relyingPartyID: "example.com")
            edit(&verifier)
            let publicKey = try key.publicKey.cose().encoded.data
            return try verifier.verify(assertion(), challenge: Data([1]), publicKey: publicKey, signCount: storedCount)
        }?.code
    }

    private func header(_ flags: UInt8) throws -> Bytes {
        try Crypto.sha256(Bytes(rpID.utf8)) + [flags] + Bytes(bigEndian: count)
    }

    private func client(_ type: JSONValue) -> Bytes {
        var json = clientData
        json["type"] = json["type"] ?? type
        return json.encoded
    }
}

@Test(arguments: KeyKind.allCases.filter(\.isAvailable))
func everyAlgorithmVerifies(kind: KeyKind) async throws {
    var forger = try Forger(kind)
    let verifier = try Verifier(relyingPartyID: "example.com")
    let stored = try verifier.verify(RegistrationResponse(json: forger.registration().json()), challenge: Data([1]))
    #expect(stored.algorithm == kind.algorithm)
    forger.count = 6
    let assertion = try AuthenticationResponse(json: forger.assertion().json())
    let request = RequestOptions(challenge: Data([1]))
    #expect(try verifier.verify(assertion, options: request, credential: stored).state.signCount == 6)

    let impostor = try Forger(kind == .rsa ? .p256 : kind).assertion()
    let error = await failure { try verifier.verify(impostor, options: request, credential: stored) }
    #expect(error?.code == .badSignature)
}

@Test(
    arguments: [
        ("challenge", "Ag", .challengeMismatch), ("challenge", "AQ==", .challengeMismatch),
        ("origin", "https://example.com:8443", .originMismatch), ("origin", "https://example.com/", .originMismatch),
        ("type", "webauthn.create", .malformedResponse), ("crossOrigin", true, .originMismatch),
        ("topOrigin", "https://other.example", .originMismatch), ("crossOrigin", false, nil), ("future", 1, nil),
    ] as [(String, JSONValue, KeywayError.Code?)])
func clientDataIsChecked(member: String, value: JSONValue, verdict: KeywayError.Code?) async throws {
    var forger = try Forger()
    forger.clientData[member] = value
    #expect(await forger.verdict() == verdict)
}

@Test(
    arguments: [
        (0x04, .userNotPresent), (0x01, .userNotVerified), (0x15, .malformedResponse), (0x85, .malformedResponse),
        (0x1D, nil),
    ] as [(UInt8, KeywayError.Code?)])
func flagsAreChecked(flags: UInt8, verdict: KeywayError.Code?) async throws {
    var forger = try Forger()
    forger.flags = flags
    #expect(await forger.verdict { $0.requiresUserVerification = true } == verdict)
}

@Test(
    arguments: [(0, 0, true), (1, 0, true), (6, 5, true), (5, 5, false), (4, 5, false), (0, 5, false)]
        as [(UInt32, UInt32, Bool)])
func theCounterMustGrowUnlessItIsAlwaysZero(count: UInt32, stored: UInt32, passes: Bool) async throws {
    var forger = try Forger()
    forger.count = count
    #expect(await forger.verdict(storedCount: stored) == (passes ? nil : .counterDidNotIncrease))
}

@Test func anotherRPIDIsRefused() async throws {
    var forger = try Forger()
    forger.rpID = "other.example"
    #expect(await forger.verdict() == .relyingPartyMismatch)
}

@Test(
    arguments: [
        ("fmt", "compound", "\"compound\""), ("fmt", "none", "not empty"), ("attStmt", ["alg": -37], "PS256"),
        ("attStmt", ["alg": -8, "sig": .bytes([])], "not one for"), ("attStmt", ["alg": -7], "no sig"),
        ("attStmt", ["alg": -7, "sig": .bytes([1])], "does not verify"),
        ("attStmt", ["alg": -7, "x5c": []], "x5c"), ("authData", .bytes([1]), "malformed"),
    ] as [(CBOR, CBOR, String)])
func aBadStatementIsRefusedByName(member: CBOR, value: CBOR, complaint: String) async throws {
    let response = try Forger().registration { $0[member] = value }
    let error = await failure { try Verifier(relyingPartyID: "example.com").verify(response, challenge: Data([1])) }
    #expect(error?.message.contains(complaint) == true)
    #expect(error?.code.category == .refused)
}

@Test func anAppsOriginIsComparedAsItIs() async throws {
    var forger = try Forger()
    forger.clientData["origin"] = "android:apk-key-hash:AbC"
    let verifier = try Verifier(relyingPartyID: "example.com", origins: ["android:apk-key-hash:AbC"])
    #expect(try verifier.verify(forger.registration(), challenge: Data([1])).credentialID == Data([7]))
}

/// The derived members of the files were computed by Python's cryptography.
@Test(.enabled(if: TestData.isPresent), arguments: ["yubikey-5", "yubikey-neo", "packed-ed25519", "windows-hello-tpm"])
func aRealRegistrationIsWrittenBackWithTheSameDerivedMembers(name: String) throws {
    let file = try TestData.json("real-keys/registrations/\(name).json")
    let written = try JSONValue(parsing: RegistrationResponse(json: file.json()).json())
    #expect(written["response"] == file["response"])
}

@Test func conditionalOptionsNeedNoPresenceEvenOnceStored() async throws {
    var forger = try Forger()
    forger.flags = 0
    let (verifier, response) = (try Verifier(relyingPartyID: "example.com"), try forger.registration())
    var options = CreationOptions(
        relyingParty: RelyingParty(name: "Example"), user: Account(id: Data([1]), name: "alice"), challenge: Data([1]))
    #expect(await failure { try verifier.verify(response, options: options) }?.code == .userNotPresent)

    options.isConditional = true
    let stored = try JSONDecoder().decode(CreationOptions.self, from: JSONEncoder().encode(options))
    let credential = try verifier.verify(response, options: stored)
    let request = RequestOptions(challenge: Data([1]), allowCredentials: [credential.descriptor])
    let error = await failure { try verifier.verify(forger.assertion(), options: request, credential: credential) }
    #expect(error?.code == .userNotPresent)
}

@Test func aSignInReturnsTheCredentialWithItsNewCounter() async throws {
    var forger = try Forger()
    let verifier = try Verifier(relyingPartyID: "example.com")
    let registered = try verifier.verify(forger.registration(), challenge: Data([1]))
    forger.count = 8
    let request = RequestOptions(challenge: Data([1]))
    let used = try verifier.verify(forger.assertion(), options: request, credential: registered)
    let stored = try JSONDecoder().decode(VerifiedRegistration.self, from: JSONEncoder().encode(used))
    #expect(stored == used && stored.state.signCount == 8 && stored.publicKey == registered.publicKey)

    forger.count = 7
    let error = await failure { try verifier.verify(forger.assertion(), options: request, credential: stored) }
    #expect(error?.code == .counterDidNotIncrease)
}

@Test(arguments: [(nil, nil), ("AQ", nil), ("Ag", .credentialMismatch)] as [(JSONValue?, KeywayError.Code?)])
func anAssertionMayNameOnlyItsCredentialsAccount(userHandle: JSONValue?, verdict: KeywayError.Code?) async throws {
    var forger = try Forger()
    let verifier = try Verifier(relyingPartyID: "example.com")
    let options = CreationOptions(
        relyingParty: RelyingParty(name: "Example"), user: Account(id: Data([1]), name: "alice"), challenge: Data([1]))
    let stored = try verifier.verify(forger.registration(), options: options)
    forger.count = 6
    var json = try JSONValue(parsing: forger.assertion().json())
    json["response"]?["userHandle"] = userHandle
    let assertion = try AuthenticationResponse(json: json.json())
    let request = RequestOptions(challenge: Data([1]), allowCredentials: [stored.descriptor])
    #expect(await failure { try verifier.verify(assertion, options: request, credential: stored) }?.code == verdict)
}

@Test func withNoAllowListAnAssertionMustHaveAUserHandle() async throws {
    var forger = try Forger()
    let verifier = try Verifier(relyingPartyID: "example.com")
    let stored = try verifier.verify(forger.registration(), challenge: Data([1]))
    (forger.userHandle, forger.count) = (nil, 6)
    var options = RequestOptions(challenge: Data([1]))
    let error = await failure { try verifier.verify(forger.assertion(), options: options, credential: stored) }
    #expect(error?.code == .credentialMismatch)
    options.allowCredentials = [stored.descriptor]
    #expect(try verifier.verify(forger.assertion(), options: options, credential: stored).state.signCount == 6)
}

@Test(arguments: [
    (#""userVerification":"Required""#, KeywayError.Code.userNotVerified),
    (#""userVerification":"required","userVerification":"preferred""#, .userNotVerified),
    (#""allow_credentials":[{"id":"CA"}]"#, .credentialMismatch), (#""rpID":"other.example""#, .invalidInput),
    (#""userVerification":"always""#, .invalidInput),
])
func misspeltOptionsCountAsMeantAlsoOnceKept(members: String, verdict: KeywayError.Code) async throws {
    var forger = try Forger()
    let verifier = try Verifier(relyingPartyID: "example.com")
    let stored = try verifier.verify(forger.registration(), challenge: Data([1]))
    forger.count = 6
    let options = try RequestOptions(json: #"{"challenge":"AQ",\#(members)}"#)
    for isKept in [false, true] {
        let error = await failure {
            let sent =
                try isKept ? JSONDecoder().decode(RequestOptions.self, from: JSONEncoder().encode(options)) : options
            return try verifier.verify(forger.assertion(), options: sent, credential: stored)
        }
        #expect(error?.code == verdict)
    }
}

@Test func topOriginsOutrankAllowingAnyFrame() async throws {
    var forger = try Forger()
    var verifier = try Verifier(relyingPartyID: "example.com", topOrigins: ["https://shop.example"])
    verifier.allowsCrossOrigin = true
    forger.clientData["topOrigin"] = "https://shop.example"
    _ = try verifier.verify(forger.registration(), challenge: Data([1]))
    forger.clientData["topOrigin"] = "https://other.example"
    #expect(await failure { try verifier.verify(forger.registration(), challenge: Data([1])) }?.code == .originMismatch)
}

@Test func aChangeOfBackupEligibilityIsKeptWithTheCredential() async throws {
    var forger = try Forger()
    var verifier = try Verifier(relyingPartyID: "example.com")
    let request = RequestOptions(challenge: Data([1]))
    let registered = try verifier.verify(forger.registration(), challenge: Data([1]))
    (forger.flags, forger.count) = (0x0D, 6)
    let changed = try verifier.verify(forger.assertion(), options: request, credential: registered)
    let stored = try JSONDecoder().decode(VerifiedRegistration.self, from: JSONEncoder().encode(changed))
    #expect(!registered.state.backupEligibilityChanged && stored.state.backupEligibilityChanged)

    (verifier.requiresSameBackupEligibility, forger.count) = (true, 7)
    let error = await failure { try verifier.verify(forger.assertion(), options: request, credential: stored) }
    #expect(error?.code == .backupEligibilityChanged)
    forger.flags = 0x05
    let restored = try verifier.verify(forger.assertion(), options: request, credential: stored)
    #expect(!restored.state.backupEligibilityChanged)
}

@Test func responsesAreCodableInTheStandardJSON() throws {
    struct Body: Codable, Equatable {
        let registration: RegistrationResponse
        let assertion: AuthenticationResponse
    }
    let body = try Body(registration: Forger().registration(), assertion: Forger().assertion())
    let encoded = try JSONEncoder().encode(body)
    #expect(try JSONValue(parsing: encoded)["registration"] == JSONValue(parsing: body.registration.json()))
    #expect(try JSONValue(parsing: encoded)["assertion"] == JSONValue(parsing: body.assertion.json()))
    #expect(try JSONDecoder().decode(Body.self, from: encoded) == body)
    #expect(body.registration.challenge == Data([1]) && body.assertion.challenge == Data([1]))
}

/// Servers keep this text, so every later release must read it.
@Test func aCredentialStoredByRelease020IsRead() throws {
    let stored = """
        {"credentialId":"Bw==","publicKey":"oA==","algorithm":-7,"aaguid":"00000000-0000-0000-0000-000000000000",
        "attestationFormat":"packed","attestationType":"self","isAttestationTrusted":false,"transports":["usb"],
        "userHandle":"AQ==","state":{"signCount":5,"isUserVerified":true,"isBackupEligible":false,"isBackedUp":false}}
        """
    let expected = VerifiedRegistration(
        credentialID: Data([7]), publicKey: Data([0xA0]), algorithm: .es256,
        state: CredentialState(signCount: 5, isUserVerified: true), transports: [.usb], userHandle: Data([1]),
        attestationFormat: "packed", attestationType: .selfAttestation)
    #expect(try JSONDecoder().decode(VerifiedRegistration.self, from: Data(stored.utf8)) == expected)
}

@Test func aCredentialSurvivesACoderThatUsesSnakeCase() throws {
    let credential = VerifiedRegistration(
        credentialID: Data([7]), publicKey: Data([0xA0]), algorithm: .es256, state: CredentialState(signCount: .max),
        transports: [.nfc], userHandle: Data([1]), aaguid: UUID(), attestationFormat: "tpm",
        attestationType: .attestationCA, isAttestationTrusted: true, model: "Key")
    let (encoder, decoder) = (JSONEncoder(), JSONDecoder())
    (encoder.keyEncodingStrategy, decoder.keyDecodingStrategy) = (.convertToSnakeCase, .convertFromSnakeCase)
    #expect(try decoder.decode(VerifiedRegistration.self, from: encoder.encode(credential)) == credential)
}

@Test func challengesAreLongAndDiffer() {
    let (one, another) = (Verifier.makeChallenge(), Verifier.makeChallenge())
    #expect(one.count == 32 && one != another && Base64URL.decode(Base64URL.encode(one)) == one)
}

@Test func anES256KeyOffItsCurveIsMalformed() async throws {
    let forger = try Forger()
    var key = try forger.key.publicKey.cose()
    key[-3] = key[-2]
    let error = await failure {
        try Verifier(relyingPartyID: "example.com")
            .verify(forger.assertion(), challenge: Data([1]), publicKey: key.encoded.data, signCount: 0)
    }
    #expect(error?.code == .malformedResponse)
}

@Test func optionsAndDescriptorsAreCodableInTheStandardJSON() throws {
    struct Pending: Codable, Equatable {
        var creation: CreationOptions
        var request: RequestOptions
        var descriptor: CredentialDescriptor
    }
    let descriptor = CredentialDescriptor(id: Data([0xFF]), transports: [.usb])
    var pending = Pending(
        creation: CreationOptions(
            relyingParty: RelyingParty(id: "example.com", name: "Example"), user: Account(id: Data([1]), name: "alice"),
            challenge: Data([2]), algorithms: [.edDSA], residentKey: .required),
        request: RequestOptions(challenge: Data([3]), allowCredentials: [descriptor], userVerification: .required),
        descriptor: descriptor)
    pending.request.timeout = .seconds(90)
    let encoded = try JSONEncoder().encode(pending)
    #expect(try JSONDecoder().decode(Pending.self, from: encoded) == pending)
    #expect(try JSONValue(parsing: encoded)["creation"] == JSONValue(parsing: pending.creation.json()))
    #expect(try JSONValue(parsing: encoded)["descriptor"] == ["type": "public-key", "id": "_w", "transports": ["usb"]])
}
