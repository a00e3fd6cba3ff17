extension AuthenticatorSource {
    /// The sources that a device name means: `auto` (USB and NFC), `usb`, `nfc`, `/dev/hidrawN`, `nfc:READER`,
    /// `socket:PATH`, `virtual` or `virtual:FILE`. Any other name is an `invalidInput` error.
    ///
    /// A missing FILE is made when the key is first changed, as by a registration.
    public static func named(_ name: String) throws -> [AuthenticatorSource] { try named(name) { _ in } }

    fileprivate static func named(_ name: String, notice: @escaping @Sendable (String) -> Void) throws -> [Self] {
        try DeviceName.expanding([name]).map { name in
            guard let source = DeviceName(name)?.source(notice: notice) else {
                throw KeywayError(
                    .invalidInput, "unknown device \(name.quoted)",
                    remedy: "use auto, usb, nfc, /dev/hidrawN, nfc:READER, socket:PATH, virtual or virtual:FILE")
            }
            return source
        }
    }
}

extension DeviceName {
    /// The source of that place's keys. `notice` is told, in a sentence, if a missing file is made.
    ///
    /// Nil for a phone or a desk, whose modules this one does not know.
    package func source(notice: @escaping @Sendable (String) -> Void) -> AuthenticatorSource? {
        switch self {
        case .usb: .usb
        case .nfc: .nfc
        case .hidraw(let path): .usb(path: path)
        case .reader(let name): .nfc(reader: name)
        case .socket(let path): .socket(path: path)
        case .virtual(let file): .virtual(file: file, notice: notice)
        case .remote, .phone: nil
        }
    }
}

extension KeyAccess {
    /// The keys and the PIN that the environment names, so that a test run under `keyway virtual run` reaches its key.
    ///
    /// ```swift
    /// let client = try WebAuthnClient(origin: Origin("https://example.com"), keys: .fromEnvironment())
    /// ```
    ///
    /// `KEYWAY_DEVICE` and `KEYWAY_FALLBACK` each hold a name for ``AuthenticatorSource/named(_:)``; the device is
    /// `auto` by default. `KEYWAY_PIN` answers for the PIN, and without it the terminal is asked. When several accounts
    /// match, a served virtual key's pick is used.
    public static func fromEnvironment() throws -> KeyAccess { try fromEnvironment(environmentText) }

    static func fromEnvironment(_ variable: (String) throws -> String?) throws -> KeyAccess {
        let device = try variable("KEYWAY_DEVICE") ?? "auto"
        let interaction = PickedAccountInteraction(
            devices: [device],
            base: try variable("KEYWAY_PIN").map { ScriptedInteraction(pin: $0) } ?? TerminalInteraction())
        func sources(_ name: String) throws -> [AuthenticatorSource] {
            try AuthenticatorSource.named(name) { interaction.notify(InteractionEvent(.notice, $0)) }
        }
        let fallbacks = try variable("KEYWAY_FALLBACK").map(sources) ?? []
        guard fallbacks.count <= 1 else {
            throw KeywayError(.invalidInput, "the fallback must be one device, not auto")
        }
        return KeyAccess(sources: try sources(device), fallback: fallbacks.first, interaction: interaction)
    }
}

/// Passes every question on to `base`, except the choice of an account that a served virtual key has already made.
package struct PickedAccountInteraction: ForwardingInteraction {
    package let base: any UserInteraction
    private let devices: [String]

    package init(devices: [String], base: any UserInteraction) { (self.devices, self.base) = (devices, base) }

    package func chooseAccount(from accounts: [Account], relyingPartyID: String) async throws -> Account? {
        for device in devices {
            let state = try await VirtualKeyState.of(device: device)
            if let picked = try state?.pick(from: accounts, at: relyingPartyID) { return picked }
        }
        return try await base.chooseAccount(from: accounts, relyingPartyID: relyingPartyID)
    }
}
