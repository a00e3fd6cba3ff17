import KeywayVirtual
import Testing

/// The client's side of CTAP, as small as the specification allows. It shares no logic with Keyway's own client.
struct Platform {
    static let clientDataHash = Bytes(repeating: 7, count: 32)
    static let pin = "1234"

    let key: VirtualKey
    var version = 2

    init(_ profile: VirtualKey.Profile = .standard, pin: String? = nil, seed: String? = nil) {
        key = VirtualKey(profile: profile, pin: pin, seed: seed)
    }

    init(file: String) throws { key = try VirtualKey(file: file) }

    /// Throws the status unless it is success.
    @discardableResult
    func send(_ command: CTAPCommand, _ parameters: CBOR? = nil) throws -> CBOR {
        let reply = try key.send(command.request(parameters))
        guard reply[0] == 0 else { throw CTAPStatus(reply[0]) }
        return CBOR(decoding: Bytes(reply.dropFirst())) ?? .null
    }

    /// `changes` adds to, or replaces, the members of the smallest request.
    @discardableResult
    func make(
        rp: String = "example.com", user: UInt8 = 1, algorithm: Int = -7, token: Bytes? = nil,
        _ changes: [CBOR: CBOR] = [:]
    ) throws -> AttestationObject {
        let request = CBOR.compact([
            1: .bytes(Self.clientDataHash), 2: ["id": .text(rp)], 3: ["id": .bytes([user]), "name": "alice"],
            4: [["alg": .int(algorithm), "type": "public-key"]], 8: try token.map { try tag($0, Self.clientDataHash) },
            9: token.map { _ in .int(version) },
        ])
        let reply = try send(.makeCredential, request.merging(changes))
        return try #require(
            AttestationObject(format: reply[1]?.text, statement: reply[3], authenticatorData: reply[2]?.bytes))
    }

    @discardableResult
    func get(
        _ credential: AttestationObject? = nil, rp: String = "example.com", token: Bytes? = nil,
        _ changes: [CBOR: CBOR] = [:]
    )
        throws -> CBOR
    {
        let request = CBOR.compact([
            1: .text(rp), 2: .bytes(Self.clientDataHash),
            3: credential.map { .listing([$0.credential.id]) },
            6: try token.map { try tag($0, Self.clientDataHash) }, 7: token.map { _ in .int(version) },
        ])
        return try send(.getAssertion, request.merging(changes))
    }

    func tag(_ key: Bytes, _ message: Bytes) throws -> CBOR {
        .bytes(Bytes(try Crypto.hmacSHA256(key: Bytes(key.prefix(32)), message).prefix(version == 1 ? 16 : 32)))
    }

    /// The platform's public key, and the secret: its HMAC key first, its AES key last.
    func agree() throws -> (key: CBOR, secret: Bytes) {
        let own = try PrivateKey.generate(.p256)
        let peer = try #require(try send(.clientPIN, [1: .int(version), 2: 2])[1].flatMap(PublicKey.init(cose:)))
        let point = try own.sharedSecret(with: peer)
        let keys = try ["HMAC", "AES"].flatMap {
            try Crypto.hkdf(key: point, info: Bytes("CTAP2 \($0) key".utf8), count: 32)
        }
        return (try own.publicKey.cose(), version == 1 ? try Crypto.sha256(point) : keys)
    }

    func encrypt(_ plaintext: Bytes, _ secret: Bytes) throws -> Bytes {
        try Bytes(zeros: version == 1 ? 0 : 16) + AES.cbc(encrypting: true, plaintext, key: secret.suffix(32))
    }

    func decrypt(_ ciphertext: Bytes?, _ secret: Bytes) throws -> Bytes {
        let whole = try Bytes(zeros: version == 1 ? 16 : 0) + #require(ciphertext)
        return try AES.cbc(
            encrypting: false, Bytes(whole.dropFirst(16)), key: secret.suffix(32), iv: Bytes(whole.prefix(16)))
    }

    /// By finger if `pin` is nil; by CTAP 2.0's subcommand if `permissions` is.
    @discardableResult
    func token(pin: String? = Self.pin, permissions: Int? = 3, rp: String? = nil) throws -> Bytes {
        let (own, secret) = try agree()
        let hash = try pin.map { try encrypt(Bytes(Crypto.sha256(Bytes($0.utf8)).prefix(16)), secret) }
        let request = CBOR.compact([
            1: .int(version), 2: .int(pin == nil ? 6 : permissions == nil ? 5 : 9), 3: own, 6: hash.map(CBOR.bytes),
            9: permissions.map(CBOR.int), 10: rp.map(CBOR.text),
        ])
        return try decrypt(send(.clientPIN, request)[2]?.bytes, secret)
    }

    func hmacSecret(of credential: AttestationObject, salts: Bytes, token: Bytes? = nil) throws -> Bytes {
        let (own, secret) = try agree()
        let encrypted = try encrypt(salts, secret)
        let input: CBOR = [1: own, 2: .bytes(encrypted), 3: try tag(secret, encrypted), 4: .int(version)]
        let reply = try get(credential, token: token, [4: ["hmac-secret": input]])
        return try decrypt(reply.signed.extensions?["hmac-secret"]?.bytes, secret)
    }
}

let discoverable: [CBOR: CBOR] = [7: ["rk": true]]
let silent: [CBOR: CBOR] = [5: ["up": false]]

extension CBOR {
    /// An allow or exclude list.
    static func listing(_ ids: [Bytes]) -> CBOR { .array(ids.map { ["id": .bytes($0), "type": "public-key"] }) }

    func merging(_ changes: [CBOR: CBOR]) -> CBOR {
        .map((map ?? [:]).merging(changes.map { ($0, $1) }) { $1 })
    }

    /// An assertion's authenticator data.
    var signed: AuthenticatorData { get throws { try #require(self[2]?.bytes.flatMap(AuthenticatorData.init)) } }

    func isSigned(by credential: AttestationObject) throws -> Bool {
        try #require(PublicKey(cose: credential.credential.key))
            .isValid(signature: self[3]?.bytes ?? [], for: signed.raw + Platform.clientDataHash)
    }
}
