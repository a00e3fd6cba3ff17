@testable import KeywayVirtual

extension FuzzTarget {
    /// The virtual key's commands. The input is a profile's name, whether there is a PIN, and the requests.
    ///
    /// A request is a U2F APDU, or a CTAP2 command and its parameters. The parameter "proof" is replaced with a good
    /// one, which no fuzzer could guess.
    static let commands = FuzzTarget(
        name: "commands",
        seeds: {
            let conversations = try conversations()
            return ["standard", "fingerprint", "ctap2.0", "ctap2.2", "platform"].flatMap { profile in
                conversations.map { CBOR.array([.text(profile), .bool($0.hasPIN), .array($0.requests)]).encoded }
            }
        },
        check: { input in
            guard let parts = CBOR(decoding: input)?.array, parts.count == 3, let requests = parts[2].array else {
                return try answers(.array(input.prefix(1).map { .int(Int($0)) } + [.bytes(Bytes(input.dropFirst()))]))
            }
            let profile = VirtualKey.Profile.builtIn.first { $0.name == parts[0].text && $0.speaksCTAP2 } ?? .standard
            let key = Sample.key(profile, pin: parts[1] == true && profile.supports("clientPin") ? "12345678" : nil)
            let results = try requests.prefix(12).map { try answers($0, on: key) }
            try require(answers([4], on: key), "the key still answers getInfo")
            return results.contains(true)
        })
}

/// Whether the key did as asked.
private func answers(_ request: CBOR, on key: VirtualKey = Sample.key()) throws -> Bool {
    if let apdu = request.bytes {
        let reply = try require(APDU.Response(decoding: key.send(apdu, as: .message)), "U2F answers with a status")
        try require(reply.status == StatusWord.ok || reply.data.isEmpty, "a refusal carries no data")
        return reply.status == StatusWord.ok
    }
    guard let parts = request.array, let code = parts.first?.int.flatMap(UInt8.init(exactly:)) else { return false }
    let body = try parts.dropFirst().first.map { try $0.bytes ?? proving($0, command: code, to: key).encoded }
    let reply = try key.send([code] + (body ?? []))
    let (status, rest) = (try require(reply.first, "CTAP2 answers with a status"), Bytes(reply.dropFirst()))
    try require(rest.isEmpty || status == 0 && CBOR(decoding: rest)?.encoded == rest, "a reply is canonical CBOR")
    return status == 0
}

/// Gives the key a token that allows everything, and signs `parameters` with it.
private func proving(_ parameters: CBOR, command: UInt8, to key: VirtualKey) throws -> CBOR {
    guard let members = parameters.map, members.contains(where: { $0.value == "proof" }) else {
        return parameters
    }
    let (session, token) = (key.controls.powerUp(), Bytes(zeros: 32))
    session.token = Token(
        value: token, pinProtocol: .one, issuedAt: key.controls.now,
        pinHash: try key.store.read { try $0.settings() }.pinHash, generation: session.power.tokenGeneration,
        permissions: .all, rpIDHash: nil, carriesPresence: false)

    func subcommand(_ place: Int) -> Bytes {
        let number = UInt8(truncatingIfNeeded: parameters[.int(place)]?.int ?? 0)
        return [number] + (parameters[.int(place + 1)]?.encoded ?? [])
    }
    var message = Bytes(repeating: 0xFF, count: 32) + [command]
    switch CTAPCommand(rawValue: command) {
    case .makeCredential: message = parameters[1]?.bytes ?? []
    case .getAssertion: message = parameters[2]?.bytes ?? []
    case .bioEnrollment, .bioEnrollmentPreview: message = [1] + subcommand(2)
    case .config: message += subcommand(1)
    case .largeBlobs:
        message += [0] + Bytes(littleEndian: UInt32(clamping: parameters[3]?.int ?? 0))
        message += try Crypto.sha256(parameters[2]?.bytes ?? [])
    default: message = subcommand(1)
    }
    let proof = CBOR.bytes(Bytes(try Crypto.hmacSHA256(key: token, message).prefix(16)))
    return .map(members.mapValues { $0 == "proof" ? proof : $0 })
}

private func conversations() throws -> [(hasPIN: Bool, requests: [CBOR])] {
    func request(_ command: CTAPCommand, _ parameters: CBOR? = nil) -> CBOR {
        .array([.int(Int(command.rawValue))] + (parameters.map { [$0] } ?? []))
    }
    let made = try Sample.key().send(CTAPCommand.makeCredential.request(Sample.makeCredential))
    let data = CBOR(decoding: Bytes(made.dropFirst()))?[2]?.bytes.flatMap(AuthenticatorData.init)
    let id = try require(data?.credential?.id, "the key makes a credential")
    let (descriptor, siteHash): (CBOR, Bytes) = (["id": .bytes(id), "type": "public-key"], data?.rpIDHash ?? [])
    let peer = try require(PrivateKey(.p256, rawValue: Bytes(repeating: 1, count: 32)), "a key").publicKey.cose()
    let (block, blocks, finger) = (CBOR.bytes(Bytes(zeros: 16)), CBOR.bytes(Bytes(zeros: 64)), CBOR.bytes([0, 1]))
    let blobs = try [0x80] + Crypto.sha256([0x80]).prefix(16)

    let outputs: CBOR = ["hmac-secret": true, "credProtect": 2, "credBlob": block, "largeBlobKey": true]
    let salts: CBOR = [1: peer, 2: blocks, 3: block, 4: 1]
    let laterOutputs: CBOR = ["hmac-secret": true, "hmac-secret-mc": salts, "thirdPartyPayment": true]
    let inputs: CBOR = ["hmac-secret": salts, "credBlob": true, "thirdPartyPayment": true]
    let make = request(.makeCredential, Sample.makeCredential)
    let verifiedMake = request(.makeCredential, Sample.makeCredential.merging([6: outputs, 8: "proof", 9: 1]))
    let ceremonies = [
        make, request(.makeCredential, Sample.makeCredential.merging([3: ["id": block], 6: outputs])),
        request(.getAssertion, Sample.getAssertion), request(.getNextAssertion),
        request(.getAssertion, Sample.getAssertion.merging([3: [descriptor], 4: inputs, 5: ["up": false]])),
        request(.makeCredential, Sample.makeCredential.merging([5: [descriptor], 10: 1])),
        request(.makeCredential, Sample.makeCredential.merging([6: laterOutputs, 11: ["none"]])),
    ]
    let handle = siteHash + siteHash + [UInt8(id.count)] + id
    let u2f = [Sample.u2fRegister, APDU(cla: 0, ins: 2, p1: 3, data: handle), APDU(cla: 0, ins: 3)]
    let pins = [1, 2, 3, 4, 5, 6, 7, 9].map { (subcommand: Int) in
        request(.clientPIN, [1: 1, 2: .int(subcommand), 3: peer, 4: block, 5: blocks, 6: block, 9: 3, 10: "a.example"])
    }
    let arguments: CBOR = [1: .bytes(siteHash), 2: descriptor, 3: ["id": .bytes([1]), "name": "bob"]]
    let management = [1, 2, 3, 4, 5, 7, 6].map { (subcommand: Int) in
        request(.credentialManagement, [1: .int(subcommand), 2: arguments, 3: 1, 4: "proof"])
    }
    let fingers = [7, 1, 2, 2, 4, 5, 6, 3].map { (subcommand: Int) in
        request(.bioEnrollment, [1: 1, 2: .int(subcommand), 3: [1: finger, 2: "thumb", 3: 1000], 4: 1, 5: "proof"])
    }
    let settings = [
        verifiedMake, request(.getAssertion, Sample.getAssertion.merging([6: "proof", 7: 1])),
        request(.largeBlobs, [2: .bytes(blobs), 3: 0, 4: 17, 5: "proof", 6: 1]), request(.largeBlobs, [1: 64, 3: 0]),
        request(.config, [1: 2, 3: 1, 4: "proof"]),
        request(.config, [1: 3, 2: [1: 8, 2: ["a.example"], 3: true, 4: true], 3: 1, 4: "proof"]), request(.selection),
        request(.reset),
    ]
    let named: JSONValue = [
        "rpId": "example.com", "userId": "AQ", "name": "bob", "displayName": "Bob", "credentialId": .base64URL(id),
        "allAcceptedCredentialIds": ["AA"],
    ]
    let signals = ["signalCurrentUserDetails", "signalAllAcceptedCredentials", "signalUnknownCredential"].map { name in
        let call: JSONValue = ["name": JSONValue(name), "options": named]
        return CBOR.array([.int(Int(Signal.command)), .bytes(call.encoded)])
    }
    return [
        (false, [verifiedMake] + signals), (false, ceremonies), (false, [make] + u2f.map { .bytes($0.extended) }),
        (true, pins),
        (true, [verifiedMake] + management), (true, fingers), (true, settings),
    ]
}
