import FoundationEssentials
import KeywayAuthorization
import KeywayVirtual
import TestSupport
import Testing

@Suite struct RequestTests {
    @Test func algorithmAndAttestationReachTheKey() async throws {
        let request = keyRegistration()
        request.credentialParameters = [.init(algorithm: .init(-8)), .init(algorithm: .ES256)]
        request.attestationPreference = .direct
        let result = try await controller(.virtual(VirtualKey())).performRequest(request).keyRegistration
        let object = try #require(result.rawAttestationObject.flatMap(AttestationObject.init))
        #expect(object.format == "packed" && object.credential.algorithm == .edDSA)
    }

    @Test(arguments: [nil, "https://example.com:8443", "https://shop.example"])
    func clientDataNamesTheOrigin(top: String?) async throws {
        let page = ASPublicKeyCredentialClientData(
            challenge: challenge, origin: "https://example.com:8443", topOrigin: top)
        let request = securityKeys.createCredentialRegistrationRequest(
            clientData: page, displayName: "", name: "user", userID: Data([1]))
        let result = try await controller(.virtual(VirtualKey())).performRequest(request)
        let clientData = try JSONValue(parsing: result.credential.rawClientDataJSON)
        let isFramed = top == "https://shop.example"
        #expect(clientData["origin"] == "https://example.com:8443" && clientData["crossOrigin"]?.bool == isFramed)
        #expect(clientData["topOrigin"]?.string == (isFramed ? top : nil))
    }

    @Test func appIDFindsACredentialMadeUnderIt() async throws {
        let (keys, appID) = (controller(.virtual(VirtualKey())), "https://example.com/u2f.json")
        let options = CreationOptions(
            relyingParty: RelyingParty(name: ""), user: Account(id: Data([1]), name: "user"), challenge: challenge)
        let old = try await keys.keys.makeCredential(
            CreationRequest(options, rpID: appID, clientDataHash: Bytes(zeros: 32)))
        let request = keyAssertion(for: old.attestation.credential.id.data)
        await expectFailure(1001, .noCredential) { try await keys.performRequest(request) }
        request.appID = appID
        #expect(try await keys.performRequest(request).keyAssertion.appID)
    }

    @Test func prfDerivesWhatWebAuthnClientDoes() async throws {
        let keys = controller(.virtual(VirtualKey(pin: "1234")), pin: "1234")
        let creation = keyRegistration()
        creation.prf = .checkForSupport
        let registration = try await keys.performRequest(creation).keyRegistration
        #expect(registration.prf?.isSupported == true && registration.prf?.first == nil)

        let (id, one, two) = (registration.credentialID, Data("one".utf8), Data("two".utf8))
        var options = RequestOptions(challenge: challenge, allowCredentials: [CredentialDescriptor(id: id)])
        options.extensions.prf = PRFValues(first: one, second: two)
        let client = WebAuthnClient(origin: try Origin("https://example.com"), keys: keys.keys)
        let expected = try #require(await client.assert(options).extensions.prf)

        let request = keyAssertion(for: id)
        request.prf = .inputValues(.init(saltInput1: one, saltInput2: two))
        let both = try #require(await keys.performRequest(request).keyAssertion.prf)
        #expect(both.first.withUnsafeBytes { Data($0) } == expected.first && both.first.bitCount == 256)
        #expect(both.second == expected.second.map(SymmetricKey.init) && both.second != both.first)
        #expect("\(both.first)" == "SymmetricKey(secret: <secret>)")

        request.prf = .inputValues(.init(saltInput1: one), perCredentialInputValues: [id: .init(saltInput1: two)])
        let own = try #require(await keys.performRequest(request).keyAssertion.prf)
        #expect(own.first == both.second && own.second == nil)
    }

    @Test func prfOnAKeyWithoutItIsUnsupported() async throws {
        let request = keyRegistration()
        request.prf = .inputValues(.init(saltInput1: Data([1])))
        let result = try await controller(.virtual(VirtualKey(profile: .u2f))).performRequest(request)
        #expect(try result.keyRegistration.prf?.isSupported == false)
    }
}
