import KeywayHTTP

/// A phone that holds passkeys, reached over FIDO's hybrid transport.
///
/// The phone scans a QR code, opens a tunnel on its vendor's server, and says where in a Bluetooth advert. This side
/// joins the tunnel, runs a handshake that needs both the code and the advert, and makes one request.
struct Phone: Authenticator {
    /// How long joining the tunnel may take, and then the handshake. Neither waits for the user.
    private static let patience = Duration.seconds(20)

    /// Takes the place of the server that the advert names.
    let tunnelServer: TunnelAddress?
    let client: HTTPClient
    var description: AuthenticatorDescription { .phone }

    func attempt(_ request: CreationRequest, in ceremony: Ceremony) -> any Attempt<CreationResult> {
        WholeCeremony { try await perform(MakeCredential(request), allowsPIN: request.allowsPIN, in: ceremony) }
    }

    func attempt(_ request: AssertionRequest, in ceremony: Ceremony) -> any Attempt<AssertionResult> {
        WholeCeremony { try await perform(GetAssertion(request: request), allowsPIN: request.allowsPIN, in: ceremony) }
    }

    private func perform<Request: PhoneRequest>(_ request: Request, allowsPIN: Bool, in ceremony: Ceremony)
        async throws -> Request.Outcome
    {
        guard allowsPIN else { throw KeywayError.phoneLacks("promise a fingerprint: its passcode would do too") }
        return try await WorkerThread.run(deadline: ceremony.deadline) { waiter in
            let invitation = try Invitation()
            let advert = try awaitAdvert(answering: invitation, to: request, ceremony, waiter)
            ceremony.notify(.phoneFound, "Found the phone. Connecting to it…", about: .phone)
            let tunnel = try joinTunnel(named: advert, invitation, waiter)
            defer { tunnel.close() }
            let handshake = try NoiseHandshake(
                identity: invitation.identity, ephemeral: NoiseKey(.generate(.p256)),
                preSharedKey: invitation.preSharedKey(for: advert))
            var session = try promptly(waiter) { try PhoneSession(over: tunnel, handshake: handshake, waiter: $0) }
            defer { session.shutDown() }
            let info = try promptly(waiter) { try session.readInfo(waiter: $0) }
            let encoded = try request.encoded(for: info)
            ceremony.notify(.phoneConnected, "Confirm on your phone to continue at \(request.rpID)", about: .phone)
            let reply = try replacingTimeout(with: Self.unconfirmed) { try session.exchange(encoded, waiter: waiter) }
            Trace.log(
                "phone: \(CTAP2.RequestSummary(encoded)): \(reply.first.map { CTAPStatus($0).name } ?? "no status")")
            return try request.read(reply, from: info)
        }
    }

    /// Shows the QR code, but only once the scan is running.
    private func awaitAdvert(
        answering invitation: Invitation, to request: some PhoneRequest, _ ceremony: Ceremony, _ waiter: Waiter
    ) throws -> Advert {
        let purpose = request.hint == .register ? "create a passkey for" : "sign in to"
        var event = InteractionEvent(
            .qrCode, "Scan the QR code with your phone's camera to \(purpose) \(request.rpID)",
            relyingPartyID: request.rpID, authenticator: .phone)
        let (url, key) = (invitation.url(hint: request.hint), try invitation.advertKey())
        event.qrCode = url
        event.drawing = try QRCode(url).drawing
        return try replacingTimeout(with: Self.unheard) {
            try BlueZ().scan(for: Advert.services, waiter: waiter) {
                ceremony.interaction.notify(event)
            } accept: {
                try Advert(serviceData: $0, key: key)
            }
        }
    }

    private func joinTunnel(named advert: Advert, _ invitation: Invitation, _ waiter: Waiter) throws -> WebSocket {
        let address = try TunnelAddress(for: advert, tunnelID: invitation.tunnelID(), replacement: tunnelServer)
        let silence = KeywayError(
            .timedOut, "the phone's tunnel server at \(address.origin) did not answer in time",
            remedy: "check that this computer can reach it, and any https_proxy setting")
        return try promptly(waiter, orThrow: silence) { waiter in
            try WebSocket.open(address, waiter: waiter) {
                try RawConnection(to: $0.server, client: client, waiter: waiter)
            }
        }
    }

    private func promptly<Value>(
        _ waiter: Waiter, orThrow silence: KeywayError = Self.silent, _ step: (Waiter) throws -> Value
    ) throws -> Value {
        try replacingTimeout(with: silence) { try step(waiter.limited(to: Self.patience)) }
    }

    private static let unheard = KeywayError(
        .timedOut, "no phone answered the QR code in time",
        remedy: "scan it with a phone that is online, has Bluetooth switched on, and is near this computer")
    private static let silent = KeywayError(
        .timedOut, "the phone was found, and then did not answer in time", remedy: "check that it is online")
    private static let unconfirmed = KeywayError(
        .timedOut, "the request was not confirmed on the phone in time", remedy: KeywayError.scanAgain)
}

extension AuthenticatorDescription {
    static let phone = Self(device: "phone", name: "phone", transport: .hybrid)
}

extension InteractionEvent.Kind {
    /// The user should scan ``InteractionEvent/qrCode`` with a phone.
    public static let qrCode = Self("qrCode")
    /// A phone nearby has scanned the code, which can be taken down.
    public static let phoneFound = Self("phoneFound")
    /// The phone is asking the user to confirm.
    public static let phoneConnected = Self("phoneConnected")
}
