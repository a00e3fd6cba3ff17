import Testing

@testable import KeywayVirtual

@Suite struct HMACSecretTests {
    @Test(arguments: [1, 2])
    func secretsDependOnTheCredentialTheSaltAndVerification(version: Int) throws {
        var platform = Platform(pin: Platform.pin)
        platform.version = version
        let (made, other) = (try platform.make([6: ["hmac-secret": true]]), try platform.make())
        #expect(made.authenticatorData.extensions == ["hmac-secret": true])
        let (salt, otherSalt) = (Bytes(zeros: 32), Bytes(repeating: 1, count: 32))
        let results = try [
            platform.hmacSecret(of: made, salts: salt), platform.hmacSecret(of: made, salts: otherSalt),
            platform.hmacSecret(of: other, salts: salt),
            platform.hmacSecret(of: made, salts: salt, token: platform.token()),
        ]
        #expect(Set(results).count == 4)
        #expect(try platform.hmacSecret(of: made, salts: salt + otherSalt) == results[0] + results[1])
        #expect(throws: CTAPStatus.invalidParameter) { try platform.hmacSecret(of: made, salts: Bytes(zeros: 48)) }
    }

    @Test(.enabled(if: TestData.isPresent), arguments: 0..<3)
    func theW3CVectorsHold(index: Int) throws {
        let vectors = try #require(try TestData.json("w3c-vectors/vectors.json")["prf"])
        let vector = try #require(vectors["cases"]?.array?[index])
        func joined(_ names: String...) -> Bytes { names.flatMap { vector[$0]?.hexBytes ?? [] } }
        let (salts, outputs) = (joined("salt1", "salt2"), joined("output1", "output2"))
        let version = try #require(vector["pinUvAuthProtocol"]?.int)

        // The vectors give the platform's private key and not the authenticator's, but the agreement is symmetric.
        let own = try #require(
            vectors["platformKeyAgreementPrivateKey"]?.hexBytes.flatMap { PrivateKey(.p256, rawValue: $0) })
        let point = ["x", "y"].map { CBOR.bytes(vectors["authenticatorKeyAgreementPublicKey"]?[$0]?.hexBytes ?? []) }
        let secret = try CTAP2.SharedSecret(
            #require(CTAP2.PINProtocol(rawValue: version)), own: own, peer: [1: 2, -1: 1, -2: point[0], -3: point[1]])
        #expect(try secret.decrypt(joined("saltEnc")) == salts)
        #expect(try secret.decrypt(joined("outputEnc")) == outputs)

        var platform = Platform(pin: Platform.pin)
        platform.version = version
        let made = try platform.make()
        let credRandom = try #require(vectors["authenticatorCredRandom"]?.hexBytes)
        try platform.key.store.write { tables in
            var credential = try #require(try tables.credential(id: made.credential.id))
            credential.hmacSecrets = Bytes(zeros: 32) + credRandom
            try tables.add(credential, slots: 0)
        }
        #expect(try platform.hmacSecret(of: made, salts: salts, token: platform.token()) == outputs)
    }
}
