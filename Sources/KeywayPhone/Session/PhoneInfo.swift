/// What a phone says of itself as soon as it is connected: its answer to authenticatorGetInfo.
struct PhoneInfo: Sendable {
    let extensions: [String]
    let storesCredentials: Bool
    let verifiesUser: Bool
    let transports: [Transport]

    init(firstMessage: Bytes) throws {
        var reader = ByteReader(firstMessage)
        let message = reader.cbor()
        guard let info = message?[1]?.bytes.flatMap(CBOR.init(decoding:)), info.map != nil else {
            throw KeywayError.phoneFault("the phone's first message is malformed")
        }
        // Revision 0 shows itself by a second layer of padding.
        guard reader.rest.isEmpty else {
            throw KeywayError(
                .missingCapability, "the phone speaks an early revision of the protocol, which Keyway does not",
                remedy: "update the phone's system, or Google Play services on Android")
        }
        guard message?[3]?.array?.contains("ctap") ?? true else {
            throw KeywayError(
                .missingCapability, "the app that scanned the QR code does not offer passkeys",
                remedy: "scan it with the phone's camera app")
        }
        extensions = info[2]?.array?.compactMap(\.text) ?? []
        storesCredentials = info[4]?["rk"] == true
        verifiesUser = info[4]?["uv"] == true
        // A server that stores these offers the phone again, here and on the phone itself.
        let listed = info[9]?.array?.compactMap(\.text) ?? [Transport.internal.rawValue]
        transports = Set(listed + [Transport.hybrid.rawValue]).subtracting(["cable"]).sorted().map(Transport.init)
    }
}
