/// What a phone says of itself as soon as it is connected: its answer to authenticatorGetInfo.
struct PhoneInfo: Sendable {
    let extensions: [String]
    let storesCredentials: Bool
    let verifiesUser: Bool
    let transports: [Transport]

    /// The members of the hybrid transport's post-handshake message, which wraps the answer.
    private static let (getInfoMember, featuresMember): (CBOR, CBOR) = (1, 3)

    init(firstMessage: Bytes) throws {
        var reader = ByteReader(firstMessage)
        let message = reader.cbor()
        let answer = message?[Self.getInfoMember]?.bytes.flatMap(CBOR.init(decoding:))
        guard let info = CTAP2.GetInfo.Response(lenient: answer) else {
            throw KeywayError.phoneFault("the phone's first message is malformed")
        }
        // Refuse revision 0 of the protocol, whose extra padding leaves bytes after the CBOR.
        guard reader.rest.isEmpty else {
            throw KeywayError(
                .missingCapability, "the phone speaks an early revision of the protocol, which Keyway does not",
                remedy: "update the phone's system, or Google Play services on Android")
        }
        guard message?[Self.featuresMember]?.array?.contains("ctap") ?? true else {
            throw KeywayError(
                .missingCapability, "the app that scanned the QR code does not offer passkeys",
                remedy: "scan it with the phone's camera app")
        }
        extensions = info.extensions
        storesCredentials = info.options?["rk"] == true
        verifiesUser = info.options?["uv"] == true
        // With hybrid and internal among the stored transports, a server offers the passkey both here and on the phone.
        let listed = info.transports?.map(Transport.init(stated:)) ?? [.internal]
        transports = Set(listed + [.hybrid]).filter { $0.rawValue != "cable" }.sorted { $0.rawValue < $1.rawValue }
    }
}
