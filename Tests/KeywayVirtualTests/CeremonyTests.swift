import FoundationEssentials
import KeywayVirtual
import Testing

@Suite struct CeremonyTests {
    @Test(arguments: [-7, -8, -35, -36, -257])
    func everyAlgorithmRegistersAndSigns(algorithm: Int) throws {
        let platform = Platform()
        let made = try platform.make(algorithm: algorithm)
        #expect(made.credential.algorithm?.rawValue == algorithm)
        #expect(made.authenticatorData.flags == [.userPresent, .attestedCredential])
        let reply = try platform.get(made)
        #expect(try reply.isSigned(by: made) && reply.signed.signCount == 2)
        #expect(throws: CTAPStatus.noCredentials) { try platform.get(made, rp: "example.org") }
    }

    @Test func attestationLeadsToTheTestRoot() throws {
        let made = try Platform().make()
        let leaf = try #require(made.statement["x5c"]?.array?.first?.bytes.flatMap(Certificate.init(der:)))
        let roots = try #require(PEM(Bytes(VirtualKey.attestationRoot.utf8))).certificates
        #expect(try leaf.path(through: [], to: roots, at: Date()).count == 2)
        let message = made.authenticatorData.raw + Platform.clientDataHash
        #expect(leaf.publicKey?.isValid(signature: made.statement["sig"]?.bytes ?? [], for: message) == true)
        #expect(leaf.extension("1.3.6.1.4.1.45724.1.1.4")?.value == [4, 16] + made.credential.aaguid)
    }

    @Test(
        arguments: [
            ([1: .bytes([1])], .invalidLength), ([1: "text"], .cborUnexpectedType), ([2: [:]], .missingParameter),
            ([3: ["id": .bytes(Bytes(zeros: 65))]], .invalidLength), ([4: []], .unsupportedAlgorithm),
            ([4: [["alg": -7, "type": "other"]]], .unsupportedAlgorithm), ([4: [["alg": -7]]], .missingParameter),
            ([7: ["up": false]], .invalidOption), ([7: ["uv": true]], .invalidOption), ([8: .bytes([])], .pinNotSet),
            ([8: .bytes([1])], .missingParameter), ([8: .bytes([1]), 9: 3], .invalidParameter),
            ([6: ["largeBlobKey": true]], .invalidOption), ([6: ["credProtect": 4]], .invalidOption),
            ([10: 1], .invalidParameter), ([11: .bytes(Bytes(zeros: 4096))], .requestTooLarge),
            ([5: .listing((0..<9).map { [$0] })], .limitExceeded),
        ] as [([CBOR: CBOR], CTAPStatus)])
    func aBadRegistrationGetsItsStatus(changes: [CBOR: CBOR], status: CTAPStatus) {
        #expect(throws: status) { try Platform().make(changes) }
    }

    @Test func accountsComeNewestFirstAndAreNamedOnlyToAVerifiedUser() throws {
        let platform = Platform(.fingerprint)
        let verified: [CBOR: CBOR] = [7: ["rk": true, "uv": true]]
        for user: UInt8 in [1, 2, 1] { try platform.make(user: user, verified) }
        let first = try platform.get()
        #expect(first[5] == 2 && first[4] == ["id": .bytes([1])])
        #expect(try platform.send(.getNextAssertion)[4] == ["id": .bytes([2])])
        #expect(throws: CTAPStatus.notAllowed) { try platform.send(.getNextAssertion) }
        #expect(try platform.get(nil, [5: ["uv": true]])[4]?["name"] == "alice")
        platform.key.advanceClock(by: .seconds(31))
        #expect(throws: CTAPStatus.notAllowed) { try platform.send(.getNextAssertion) }
    }

    @Test func onlyDiscoverableCredentialsTakeASlot() throws {
        let platform = Platform(.standard.with { $0.discoverableSlots = 1 })
        try platform.make(user: 1, discoverable)
        #expect(throws: CTAPStatus.keyStoreFull) { try platform.make(user: 2, discoverable) }
        try platform.make(user: 1, discoverable)
        try platform.make(user: 2)
        #expect(try platform.send(.getInfo)[0x14] == 0)
    }

    @Test(arguments: [(1, true, true), (2, false, true), (3, false, false)])
    func credProtectHidesACredentialFromAnUnverifiedUser(level: Int, isFoundUnlisted: Bool, isFoundListed: Bool) throws
    {
        let platform = Platform(pin: Platform.pin)
        let made = try platform.make(token: platform.token(), [6: ["credProtect": .int(level)], 7: ["rk": true]])
        func refusal(of request: () throws -> Any) throws -> CTAPStatus? {
            do { _ = try request() } catch let status as CTAPStatus { return status }
            return nil
        }
        #expect(try refusal { try platform.get() } == (isFoundUnlisted ? nil : .noCredentials))
        #expect(try refusal { try platform.get(made) } == (isFoundListed ? nil : .noCredentials))
        let exclusion: [CBOR: CBOR] = [5: .listing([made.credential.id])]
        #expect(try refusal { try platform.make(exclusion) } == (isFoundListed ? .credentialExcluded : nil))
        #expect(throws: CTAPStatus.credentialExcluded) { try platform.make(token: platform.token(), exclusion) }
        #expect(try platform.get(token: platform.token()).isSigned(by: made))
    }

    @Test func aSilentAssertionNeedsNoTouch() throws {
        let platform = Platform()
        let made = try platform.make()
        platform.key.presence = .deny
        #expect(try platform.get(made, silent).signed.flags == [])
        #expect(throws: CTAPStatus.operationDenied) { try platform.get(made) }
        #expect(platform.key.counts.touches == 1)
        #expect(platform.key.log.map(\.isSilent) == [false, true, false])
        #expect(platform.key.log.map(\.status) == [0, 0, 0x27])
    }

    @Test func idsMayBeAsLongAsWebAuthnAllows() throws {
        let platform = Platform(.standard.with { $0.credentialIDLength = 1023 })
        let made = try platform.make()
        #expect(try made.credential.id.count == 1023 && platform.get(made).isSigned(by: made))
        #expect(try platform.send(.getInfo)[8] == 1023)
    }

    @Test func aFileKeepsCredentialsCountersAndTheProfile() throws {
        let folder = try TemporaryFolder()
        _ = try VirtualKey(file: folder.file("key"), profile: .small)
        let (one, other) = (try Platform(file: folder.file("key")), try Platform(file: folder.file("key")))
        let made = try one.make()
        #expect(try [other, one, other].map { try $0.get(made).signed.signCount } == [2, 3, 4])
        #expect(other.key.profile.json() == VirtualKey.Profile.small.json())
        withExtendedLifetime(folder) {}
    }
}
