import FoundationEssentials
import TestSupport
import Testing

@testable import KeywayPhone

extension PhoneInfo {
    static var android: PhoneInfo { get throws { try described(by: [2: ["prf"], 4: ["rk": true, "uv": true]]) } }
    static var bare: PhoneInfo { get throws { try described(by: [:]) } }

    static func described(by info: CBOR) throws -> PhoneInfo {
        try PhoneInfo(firstMessage: CBOR.map([1: .bytes(info.encoded)]).encoded)
    }
}

@Suite struct RequestTests {
    private func creation(_ change: (inout CreationOptions) -> Void = { _ in }) throws -> MakeCredential {
        var options = CreationOptions(
            relyingParty: RelyingParty(name: ""), user: Account(id: Data([1]), name: "ann"), challenge: Data([2]))
        change(&options)
        return try MakeCredential(CreationRequest(options, rpID: "example.com", clientDataHash: Bytes(zeros: 32)))
    }

    private func assertion(_ change: (inout RequestOptions) -> Void = { _ in }) -> GetAssertion {
        var options = RequestOptions(challenge: Data([2]))
        change(&options)
        return GetAssertion(request: AssertionRequest(options, rpID: "example.com", clientDataHash: Bytes(zeros: 32)))
    }

    private func sent(_ request: some PhoneRequest, to phone: PhoneInfo) throws -> CBOR {
        try #require(CBOR(decoding: Bytes(request.encoded(for: phone).dropFirst())))
    }

    @Test func allThreeNamesAreAlwaysSent() throws {
        let request = try sent(creation(), to: .android)
        #expect(request[2] == ["id": "example.com", "name": "example.com"])
        #expect(request[3] == ["id": .bytes([1]), "name": "ann", "displayName": "ann"])
    }

    @Test(arguments: Requirement.allCases) func optionsFollowWhatIsWantedAndWhatThePhoneHas(wish: Requirement) throws {
        let request = try creation { ($0.residentKey, $0.userVerification) = (wish, wish) }
        #expect(try sent(request, to: .android)[7] == (wish == .discouraged ? nil : ["rk": true, "uv": true]))
        if wish != .required { #expect(try sent(request, to: .bare)[7] == nil) }
    }

    @Test func whatIsRequiredAndMissingIsRefusedUnsent() async {
        let demands: [(inout CreationOptions) -> Void] = [
            { $0.residentKey = .required }, { $0.userVerification = .required },
            { $0.extensions.largeBlob = .required },
            {
                $0.extensions.credentialProtection = .userVerificationRequired
                $0.extensions.enforcesCredentialProtection = true
            },
        ]
        for demand in demands {
            #expect(await failure { try creation(demand).encoded(for: .bare) }?.code == .missingCapability)
        }
    }

    @Test func extensionsGoOnlyToAPhoneThatListsThem() throws {
        let request = try creation {
            $0.extensions.prf = true
            $0.extensions.credentialProtection = .userVerificationRequired
        }
        #expect(
            try sent(request, to: .described(by: [2: ["prf", "credProtect"]]))[6] == ["prf": [:], "credProtect": 3])
        #expect(try sent(request, to: .bare)[6] == nil)
    }

    @Test func prfInputsAreHashed() throws {
        let request = assertion {
            $0.allowCredentials = [CredentialDescriptor(id: Data([5]))]
            $0.extensions.prf = PRFValues(first: Data("a".utf8))
            $0.extensions.prfByCredential = [Data([5]): PRFValues(first: Data(), second: Data("a".utf8))]
        }
        // printf 'WebAuthn PRF\0a' | sha256sum, and the same without the a.
        let a = CBOR.bytes(try hex("7ed3ff8154ac1d512b4fb23fb7e3c115a089a82356db175b85381b6f7a3f67f3"))
        let empty = CBOR.bytes(try hex("6a7e64b2aa34c92736143a062fa149aff1bd8bb3f7ee6f346885481f9414a3d3"))
        let table = CBOR.map([.bytes([5]): ["first": empty, "second": a]])
        #expect(try sent(request, to: .android)[4] == ["prf": ["eval": ["first": a], "evalByCredential": table]])
        #expect(try sent(request, to: .bare)[4] == nil)
    }

    @Test(arguments: [31, 32]) func onlyAWholePRFResultIsTaken(count: Int) throws {
        let secret = Bytes(repeating: 3, count: count)
        let reply: CBOR = [
            1: ["id": .bytes([5])], 2: .bytes(Bytes(zeros: 37)), 3: .bytes([6]),
            8: ["prf": ["results": ["first": .bytes(secret)]]],
        ]
        let result = try assertion().read([0] + reply.encoded, from: .android)
        #expect(result.extensions.prf == (count == 32 ? PRFValues(first: secret.data) : nil))
    }

    @Test(
        arguments: [
            ("2e", .noCredential), ("19", .alreadyRegistered), ("27", .declined), ("2f", .timedOut),
            ("26", .noSharedAlgorithm), ("2b", .missingCapability), ("28", .keyFull), ("3c", .verificationFailed),
            ("7f", .phoneFault), ("", .phoneFault), ("00", .phoneFault), ("00a0", .phoneFault),
        ] as [(String, KeywayError.Code)])
    func refusalsHaveTheirOwnCodes(reply: String, code: KeywayError.Code) async {
        #expect(await failure { try assertion().read(hex(reply), from: .android) }?.code == code)
        #expect(await failure { try creation().read(hex(reply), from: .android) }?.code == code)
    }
}
