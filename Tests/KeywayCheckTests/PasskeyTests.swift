import FoundationEssentials
import KeywayCheck
import KeywayVirtual
import Testing

@Suite struct PasskeyTests {
    let origin: Origin
    let verifier: Verifier
    let request = RequestOptions(challenge: Verifier.makeChallenge(), relyingPartyID: "example.com")

    init() throws {
        origin = try Origin("https://login.example.com")
        verifier = try Verifier(relyingPartyID: "example.com", origins: [origin.description])
    }

    func creation(_ algorithms: COSEAlgorithm...) -> CreationOptions {
        CreationOptions(
            relyingParty: RelyingParty(id: "example.com", name: "Example"), user: Account(id: Data([7]), name: "bob"),
            challenge: Verifier.makeChallenge(), algorithms: algorithms)
    }

    func code(_ body: () throws -> Any) -> KeywayError.Code? { #expect(throws: KeywayError.self) { try body() }?.code }

    @Test(arguments: KeyKind.allCases.filter(\.isAvailable).map(\.algorithm))
    func aRecordIsAllOfTheState(algorithm: COSEAlgorithm) throws {
        let options = creation(COSEAlgorithm(rawValue: -999), algorithm, .es256)
        var (passkey, credential) = try Passkey.create(options, origin: origin, case: "synced-passkey")
        var record = try verifier.verify(RegistrationResponse(json: credential.json()), options: options)
        #expect(record.algorithm == algorithm)
        for count: UInt32 in [2, 3] {
            passkey = try Passkey(json: passkey.json())
            credential = try passkey.get(request, origin: origin)
            record = try verifier.verify(
                AuthenticationResponse(json: credential.json()), options: request, credential: record)
            #expect(record.state.signCount == count && record.state.isBackedUp)
        }
    }

    @Test func anAssertionHasTheLayoutOfTheSpecification() throws {
        var passkey = try Passkey.create(creation(), origin: origin).passkey
        passkey.signCount = 0x0102_0303
        let assertion = try AuthenticationResponse(json: passkey.get(request, origin: origin).json())
        // SHA-256 of "example.com", the flags UP and UV, and the counter.
        let hash = "a379a6f6eeafb9a55e378c118034e2751e682fab9f2d30ab13d2125586ce1947"
        #expect(assertion.authenticatorData.hex == hash + "05" + "01020304")
        #expect(
            String(decoding: assertion.clientDataJSON, as: UTF8.self)
                == #"{"type":"webauthn.get","challenge":"\#(request.challenge.base64URL)","#
                + #""origin":"https://login.example.com","crossOrigin":false}"#)
    }

    @Test func aRecordMovesThroughAVirtualKey() throws {
        let options = creation()
        let made = try Passkey.create(options, origin: origin)
        let record = try verifier.verify(RegistrationResponse(json: made.credential.json()), options: options)
        var passkey = made.passkey
        for count in [41, nil] as [UInt32?] {
            passkey.signCount = count
            let key = VirtualKey()
            try key.importCredentials(json: passkey.json())
            let exported = try #require(try JSONValue(parsing: key.exportCredentials()).array?.first)
            var moved = try Passkey(json: exported.json())
            let assertion = try AuthenticationResponse(json: moved.get(request, origin: origin).json())
            let state = try verifier.verify(
                assertion, challenge: request.challenge, publicKey: record.publicKey, signCount: 0)
            #expect(state.signCount == (count == nil ? 0 : 42))
            #expect(assertion.id == passkey.id && assertion.userHandle == Data([7]))
        }
    }

    @Test func aCaseAltersOneResponseAndNotThePasskey() throws {
        let options = creation()
        var (passkey, credential) = try Passkey.create(options, origin: origin)
        let record = try verifier.verify(RegistrationResponse(json: credential.json()), options: options)
        func verify(_ name: String?) throws -> VerifiedRegistration {
            credential = try passkey.get(request, origin: origin, case: name)
            return try verifier.verify(
                AuthenticationResponse(json: credential.json()), options: request, credential: record)
        }
        #expect(code { try verify("signature-wrong") } == .badSignature)
        #expect(code { try verify("rp-id-foreign") } == .relyingPartyMismatch)
        #expect(code { try verify("credential-unknown") } == .credentialMismatch)
        for name in ["no-such-case", "replay", "cbor-truncated"] { #expect(code { try verify(name) } == .invalidInput) }
        #expect(try verify(nil).state.signCount == 5)
    }

    @Test func itAnswersOnlyWhatABrowserWould() throws {
        var passkey = try Passkey.create(creation(), origin: origin).passkey
        let foreign = try Origin("https://example.org")
        #expect(code { try Passkey.create(creation(), origin: foreign) } == .originRefused)
        #expect(code { try passkey.get(request, origin: foreign) } == .originRefused)
        #expect(code { try passkey.get(RequestOptions(challenge: request.challenge), origin: origin) } == .noCredential)
        var listed = request
        listed.allowCredentials = [CredentialDescriptor(id: Data([1]))]
        #expect(code { try passkey.get(listed, origin: origin) } == .noCredential)
        passkey.signCount = .max
        #expect(code { try passkey.get(request, origin: origin) } == .limitExceeded)
    }

    @Test func itShowsNoSecret() throws {
        let passkey = try Passkey.create(creation(), origin: origin).passkey
        var shown = ""
        dump(passkey, to: &shown)
        #expect(shown == "- Passkey \(passkey.id.base64URL) for example.com\n")
    }
}
