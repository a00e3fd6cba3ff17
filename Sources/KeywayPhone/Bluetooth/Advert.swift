/// The Bluetooth advert that a phone broadcasts once it has scanned the QR code. It says where the tunnel is.
struct Advert {
    /// The service UUIDs under which adverts come: FIDO's, and the one that older Android phones use.
    static let services = ["0000fff9-0000-1000-8000-00805f9b34fb", "0000fde2-0000-1000-8000-00805f9b34fb"]

    let plaintext: Bytes
    let routingID: Bytes
    let tunnelHost: String

    /// Decrypts the first 20 bytes of `serviceData`. Fails if they were not made with `key`, as for another QR code.
    init?(serviceData: Bytes, key: Bytes) throws {
        var reader = ByteReader(serviceData)
        guard let block = reader.bytes(16), let tag = reader.bytes(4),
            Crypto.equalInConstantTime(tag, Bytes(try Crypto.hmacSHA256(key: key.suffix(32), block).prefix(4)))
        else { return nil }
        plaintext = try AES.cbc(encrypting: false, block, key: Bytes(key.prefix(32)))
        let domain = UInt16(plaintext[14]) | UInt16(plaintext[15]) << 8
        guard plaintext[0] == 0, let host = try TunnelDomain.host(for: domain) else { return nil }
        routingID = Bytes(plaintext[11..<14])
        tunnelHost = host
    }
}
