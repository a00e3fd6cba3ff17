import KeywayVirtual
import Testing

@Suite struct ManagementTests {
    let platform = Platform(pin: Platform.pin)

    @discardableResult
    private func manage(
        _ subcommand: UInt8, _ arguments: CBOR? = nil, token: Bytes, as command: CTAPCommand = .credentialManagement
    )
        throws -> CBOR
    {
        let tag = try platform.tag(token, [subcommand] + (arguments?.encoded ?? []))
        return try platform.send(command, .compact([1: .int(Int(subcommand)), 2: arguments, 3: 2, 4: tag]))
    }

    @Test(arguments: [CTAPCommand.credentialManagement, .credentialManagementPreview])
    func aTokenForOneSiteManagesOnlyThatSite(command: CTAPCommand) throws {
        let made = try ["a.example", "b.example"].map {
            try platform.make(rp: $0, token: platform.token(), discoverable)
        }
        let descriptors = made.map { CBOR.map([2: ["id": .bytes($0.credential.id), "type": "public-key"]]) }
        let token = try platform.token(permissions: 4, rp: "a.example")
        #expect(throws: CTAPStatus.pinAuthInvalid) { try manage(2, token: token, as: command) }
        #expect(throws: CTAPStatus.pinAuthInvalid) { try manage(6, descriptors[1], token: token, as: command) }
        try manage(6, descriptors[0], token: token, as: command)
        let listed = try manage(2, token: platform.token(permissions: 4), as: command)
        #expect(listed[3] == ["id": "b.example"] && listed[5] == 1)
    }

    @Test func anotherCommandEndsAListing() throws {
        for site in ["a.example", "b.example"] { try platform.make(rp: site, token: platform.token(), discoverable) }
        try manage(2, token: platform.token(permissions: 4))
        try platform.send(.getInfo)
        #expect(throws: CTAPStatus.notAllowed) { try platform.send(.credentialManagement, [1: 3]) }
    }

    @Test(arguments: [CTAPCommand.bioEnrollment, .bioEnrollmentPreview])
    func enrolmentTakesThreeGoodSamples(command: CTAPCommand) throws {
        let token = try platform.token(permissions: 8)
        func sample(_ subcommand: UInt8, _ arguments: CBOR) throws -> CBOR {
            let tag = try platform.tag(token, [1, subcommand] + arguments.encoded)
            return try platform.send(command, [1: 1, 2: .int(Int(subcommand)), 3: arguments, 4: 2, 5: tag])
        }
        let id = try #require(try sample(1, [:])[4])
        let replies = try [false, true, true].map { isGood in
            #expect(try platform.send(.getInfo)[4]?["uv"] == false)
            platform.key.fingerMatches = isGood
            return try sample(2, [1: id])
        }
        #expect(replies == [[5: 7, 6: 2], [5: 0, 6: 1], [5: 0, 6: 0]])
        #expect(try platform.send(.getInfo)[4]?["uv"] == true)
    }

    @Test(
        arguments: [
            ([3: 0], .invalidParameter), ([1: 1], .invalidParameter), ([1: 1, 3: 18], .invalidParameter),
            ([1: 1473, 3: 0], .invalidLength), ([2: .bytes([1]), 3: 0], .invalidParameter),
            ([2: .bytes([1]), 3: 5], .invalidSequence), ([2: .bytes([1]), 3: 0, 4: 16], .invalidParameter),
            ([2: .bytes([1]), 3: 0, 4: 4097], .largeBlobStoreFull),
            ([2: .bytes(Bytes(zeros: 18)), 3: 0, 4: 17], .invalidParameter),
            ([2: .bytes(Bytes(zeros: 17)), 3: 0, 4: 17], .integrityFailure), ([1: -1, 3: 0], .cborUnexpectedType),
        ] as [(CBOR, CTAPStatus)])
    func aBadLargeBlobRequestChangesNothing(request: CBOR, status: CTAPStatus) throws {
        let open = Platform()
        #expect(throws: status) { try open.send(.largeBlobs, request) }
        // The initial array, as CTAP 2.1 prints it.
        #expect(try open.send(.largeBlobs, [1: 100, 3: 0])[1]?.bytes?.hex == "8076be8b528d0075f7aae98d6fa57a6d3c")
    }

    @Test func alwaysUVTurnsOffU2FAndCanBeUndoneWithoutAPIN() throws {
        let strict = Platform(.alwaysUV)
        #expect(throws: CTAPStatus.pinRequired) { try strict.make() }
        #expect(try strict.key.send([0, 3, 0, 0], as: .message) == [0x69, 0x86])
        #expect(throws: CTAPStatus.pinRequired) { try strict.send(.config, [1: 1]) }
        try strict.send(.config, [1: 2])
        try strict.make()
        #expect(try strict.key.send([0, 3, 0, 0], as: .message) == Bytes("U2F_V2".utf8) + [0x90, 0])
    }

    /// Every member of a request that works is replaced in turn by values of other types and extreme sizes.
    @Test func noMutationOfARequestTrapsOrBreaksTheKey() throws {
        let open = Platform()
        let (agreementKey, hash) = (try open.agree().key, CBOR.bytes(Platform.clientDataHash))
        let list = CBOR.listing([try open.make(discoverable).credential.id])
        let requests: [(CTAPCommand, CBOR)] = [
            (
                .makeCredential,
                [
                    1: hash, 2: ["id": "a"], 3: ["id": hash], 4: [["alg": -7, "type": "public-key"]], 5: list,
                    6: ["credBlob": hash],
                ]
            ),
            (
                .getAssertion,
                [1: "example.com", 2: hash, 3: list, 4: ["hmac-secret": [1: agreementKey, 2: hash, 3: hash]]]
            ),
            (.clientPIN, [1: 2, 2: 9, 3: agreementKey, 6: hash, 9: 1, 10: "a"]),
            (.credentialManagement, [1: 4, 2: [1: hash], 3: 2, 4: hash]),
            (.bioEnrollment, [1: 1, 2: 1, 3: [3: 1], 4: 2, 5: hash]),
            (.largeBlobs, [2: hash, 3: 0, 4: 40]), (.largeBlobs, [1: 1, 3: 0]),
            (.config, [1: 3, 2: [1: 4, 2: ["a"], 3: false]]),
        ]
        let odd: [CBOR] = [.int(.max), .int(.min), 0, 256, "", .bytes([]), [], [:], [.null], true, .null]
        func mutations(of value: CBOR) -> [CBOR] {
            let inMap = (value.map?.inCanonicalOrder ?? []).flatMap { member in
                mutations(of: member.value).map { value.merging([member.key: $0]) }
            }
            return odd + inMap + (value.array?.first.map { mutations(of: $0).map { [$0] } } ?? [])
        }
        for (command, request) in requests {
            for mutation in mutations(of: request) { #expect(try !open.key.send(command.request(mutation)).isEmpty) }
        }
        let made = try open.make()
        #expect(try open.get(made).isSigned(by: made))
    }
}
