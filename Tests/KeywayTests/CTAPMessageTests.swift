import Keyway
import Testing

@Suite struct CTAPMessageTests {
    private typealias Assertion = CTAP2.GetAssertion

    private let hash = CBOR.bytes(Bytes(zeros: 32))

    @Test func changingADecodedRequestLosesNoMember() throws {
        let list: CBOR = [["id": .bytes([1]), "type": "public-key", "transports": ["usb"]]]
        var original: CBOR = [1: "example.com", 2: hash, 3: list, 4: ["later": [1]], 5: ["up": "no"], 0x20: true]
        var request = try #require(Assertion.Request(lenient: original))

        request.pinUvAuthProtocol = 2
        original[7] = 2

        #expect(request.encoded == [0x02] + original.encoded)
    }

    @Test func aClientPassesOverWhatItCannotRead() throws {
        let reply: CBOR = [
            1: ["FIDO_2_0", 7], 4: ["rk": true, "odd": 1, 2: true], 5: "large", 0x0A: [["alg": -7], ["type": "other"]],
            0x1D: 32,
        ]
        let info = try #require(CTAP2.GetInfo.Response(lenient: reply))

        #expect(info.versions == ["FIDO_2_0"] && info.options == ["rk": true] && info.maxMsgSize == nil)
        #expect(info.algorithms.map(\.algorithm) == [.es256] && info.maxPINLength == 32)
        #expect(Assertion.Response(lenient: [2: hash]) == nil)
    }

    @Test(
        arguments: [
            (1, nil, .missingParameter), (1, 1, .cborUnexpectedType), (3, [1], .cborUnexpectedType),
            (3, [["type": "public-key"]], .missingParameter), (5, ["up": 1], .cborUnexpectedType),
            (4, ["credBlob": 1], .cborUnexpectedType), (4, ["largeBlobKey": 1], nil), (0x20, 1, nil),
        ] as [(CBOR, CBOR?, CTAPStatus?)])
    func aKeyRefusesAMalformedMemberThatItKnows(key: CBOR, value: CBOR?, status: CTAPStatus?) {
        var request: CBOR = [1: "example.com", 2: hash]
        request[key] = value
        let outcome = Result { try Assertion.Request(parameters: request.encoded, features: ["credBlob"]) }

        if case .failure(let error) = outcome {
            #expect(error as? CTAPStatus == status && status != nil)
        } else {
            #expect(status == nil)
        }
    }

    @Test(arguments: [
        ("06a201020202", "clientPIN getKeyAgreement"), ("41a10109", "credentialManagement 9"), ("04", "getInfo"),
        ("02a105a1627570f4", "getAssertion (up=false)"), ("", "unknown"), ("01ff", "makeCredential"),
    ])
    func anyRequestHasASummary(hex: String, summary: String) throws {
        #expect(CTAP2.RequestSummary(try #require(Bytes(hex: hex))).description == summary)
    }

    @Test func mapKeysAreOrderedAsTheirEncodingsAre() {
        let keys: [CBOR] = [0, 23, 24, 256, -1, -24, -25, -257, .bytes([]), "", "b", "ü", "aa", "ab", "aaa", true]
        for (index, first) in keys.enumerated() {
            for second in keys[(index + 1)...] {
                let sorted = [first.encoded, second.encoded].sorted { $0.lexicographicallyPrecedes($1) }
                #expect(CBOR.map([first: 0, second: 0]).encoded == [0xA2] + sorted.flatMap { $0 + [0] })
            }
        }
    }
}
