import KeywayHTTP

extension AuthenticatorSource {
    /// A passkey on a phone, reached by QR code. Beside other sources, whichever answers first is used.
    ///
    /// It needs Bluetooth LE, and a connection to the phone vendor's tunnel server, or to the one that the environment
    /// variable `KEYWAY_TUNNEL_URL` names. Nothing is loaded or switched on until a ceremony runs.
    public static var phone: Self {
        Self(isAttached: false) { try await phone(tunnelURL: tunnelURLFromEnvironment).scan() }
    }

    /// A phone that is reached through a tunnel server of your choice, such as a test's.
    ///
    /// - Parameters:
    ///   - tunnelURL: `wss://HOST[:PORT]`, or `ws://` on loopback; nil for the server that the phone names.
    ///   - caFile: a PEM file of roots to trust besides the system's.
    public static func phone(tunnelURL: String?, caFile: String? = nil) throws -> Self {
        let phone = try Phone(tunnelURL: tunnelURL, caFile: caFile)
        return Self(isAttached: false) {
            _ = try await checkPhoneSupport()
            return [phone]
        }
    }

    package static var tunnelURLFromEnvironment: String? { environmentValue("KEYWAY_TUNNEL_URL") }

    /// The adapter that a ceremony would scan with, such as `hci0`. Throws if this machine cannot scan or draw.
    package static func checkPhoneSupport() async throws -> String {
        try await WorkerThread.run { waiter in
            let adapter = try BlueZ().poweredAdapter(waiter)
            _ = try QRCode("0")
            return String(adapter.split(separator: "/").last ?? "")
        }
    }
}

extension Phone {
    /// Checks the tunnel URL and loads libcurl, so that neither fails after the user has scanned the code.
    fileprivate init(tunnelURL: String?, caFile: String?) throws {
        let server = tunnelURL.flatMap(TunnelAddress.init)
        let isUsable = server.map { $0.target == "/" && (try? Endpoint($0.server)) != nil } ?? false
        guard tunnelURL == nil || isUsable else {
            throw KeywayError(
                .urlRefused, "the tunnel URL is neither wss://HOST[:PORT] nor ws:// on loopback",
                remedy: Remedy(
                    "correct it, or give none to use the server that the phone names",
                    hint: "correct KEYWAY_TUNNEL_URL, or unset it to use the server that the phone names"))
        }
        try RawConnection.requireLibrary()
        self.init(tunnelServer: server, client: try HTTPClient(caFile: caFile))
    }
}
