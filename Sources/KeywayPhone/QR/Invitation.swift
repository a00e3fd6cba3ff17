import FoundationEssentials

/// What the QR code tells the phone, and the keys that follow from it. Each ceremony makes its own.
struct Invitation {
    /// Lets the phone word its prompt before the request arrives.
    enum Hint: String {
        case register = "mc"
        case signIn = "ga"
    }

    private enum Purpose: UInt32 {
        case advertKey = 1
        case tunnelID, preSharedKey
    }

    let identity: NoiseKey
    private let secret: Secret

    init(identity: NoiseKey, secret: Bytes) {
        self.identity = identity
        self.secret = Secret(secret)
    }

    init() throws { try self.init(identity: NoiseKey(.generate(.p256)), secret: Crypto.random(16)) }

    /// The text of the QR code.
    func url(hint: Hint, at time: Date = .now) -> String {
        let point = identity.publicKey
        let compressed: Bytes = [2 | (point.last ?? 0) & 1] + point.dropFirst().prefix(32)
        // Key 4 says that this computer cannot be linked. Old phones take its absence for an older protocol.
        let fields: CBOR = [
            0: .bytes(compressed), 1: .bytes(secret.exposed), 2: .int(TunnelDomain.assigned.count),
            3: .int(Int(time.timeIntervalSince1970)), 4: false, 5: .text(hint.rawValue),
        ]
        return "FIDO:/" + Self.digits(fields.encoded)
    }

    func advertKey() throws -> Bytes { try derive(.advertKey, count: 64) }
    func tunnelID() throws -> Bytes { try derive(.tunnelID, count: 16) }

    /// Derives the handshake's pre-shared key from the QR secret and the advert, which proves that the phone is in
    /// Bluetooth range.
    func preSharedKey(for advert: Advert) throws -> Bytes {
        try derive(.preSharedKey, salt: advert.plaintext, count: 32)
    }

    /// Encodes bytes as decimal digits, which a QR code packs tightly. Every seven bytes make one little-endian number.
    static func digits(_ bytes: Bytes) -> String {
        let widths = [0, 3, 5, 8, 10, 13, 15, 17]
        return bytes.chunks(of: 7).map { chunk in
            let number = String(chunk.reversed().reduce(UInt64(0)) { $0 << 8 | UInt64($1) })
            return String(repeating: "0", count: widths[chunk.count] - number.count) + number
        }.joined()
    }

    private func derive(_ purpose: Purpose, salt: Bytes = [], count: Int) throws -> Bytes {
        try Crypto.hkdf(key: secret.exposed, salt: salt, info: Bytes(littleEndian: purpose.rawValue), count: count)
    }
}
