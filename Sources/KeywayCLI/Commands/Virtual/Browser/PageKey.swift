import FoundationEssentials
import Keyway
import KeywayVirtual

/// A virtual key as a page meets it: behind a browser's dialog, which an imagined user operates.
struct PageKey: Sendable {
    /// How long the user leaves the dialog open while the key is unplugged, before cancelling it.
    private static let patience = Duration.seconds(5)
    private static let pollInterval = Duration.milliseconds(100)

    /// Tells the tester of a failure, whose cause the page does not get to see.
    let report: @Sendable (KeywayError) -> Void
    private let device: String
    private let source: AuthenticatorSource
    private let user: User

    /// Refuses any device but a virtual key, since every page that a test visits could use it unseen.
    init(device: String?, pin: String?, report: @escaping @Sendable (KeywayError) -> Void) async throws {
        guard let device, let source = DeviceName(device)?.source(notice: { _ in }),
            try await VirtualKeyState.of(device: device) != nil
        else {
            throw KeywayError(
                .usage,
                "pages may use only a virtual key, and "
                    + (device.map { "\($0.quoted) is not one that is running" } ?? "KEYWAY_DEVICE is not set"),
                remedy: "start the tests with: keyway virtual run -- COMMAND")
        }
        self.device = device
        self.report = report
        self.source = source
        user = User(base: PickedAccountInteraction(devices: [device], base: ScriptedInteraction(pin: pin)))
    }

    /// The value that the page's promise resolves to, as JSON.
    func answer(_ request: PageRequest) async throws -> JSONValue {
        switch request.method {
        case .create(let options):
            try await ceremony(request, timeout: options.timeout) {
                try await $0.register(options).json(includingSecrets: true)
            }
        case .get(let options):
            try await ceremony(request, timeout: options.timeout) {
                try await $0.assert(options).json(includingSecrets: true)
            }
        case .autofill(let options): try await autofill(request, options)
        case .isPlatformKey: JSONValue(await isPlatformKey)
        }
    }

    /// Runs a ceremony. As in a browser, a key that is absent or pulled out may still be plugged in.
    private func ceremony(
        _ request: PageRequest, timeout: Duration?,
        perform: (WebAuthnClient) async throws -> Data
    ) async throws -> JSONValue {
        let (origin, topOrigin) = try request.origins()
        var keys = KeyAccess(sources: [source], interaction: user)
        keys.replacesPasskeys = true
        var giveUp: ContinuousClock.Instant?
        while true {
            do {
                let credential = try await perform(WebAuthnClient(origin: origin, topOrigin: topOrigin, keys: keys))
                return try JSONValue(parsing: credential)
            } catch let error as KeywayError where [.noKey, .keyRemoved].contains(error.code) {
                let deadline = giveUp ?? .now + min(timeout ?? Self.patience, Self.patience)
                giveUp = deadline
                try await sleep(until: .now + Self.pollInterval)
                guard .now < deadline, try await VirtualKeyState.of(device: device) != nil else { throw error }
            }
        }
    }

    /// Stays pending until the user picks an account. If signing in with it fails, the user may pick another.
    private func autofill(_ request: PageRequest, _ options: RequestOptions) async throws -> JSONValue {
        let rpID = try request.origins().own.relyingPartyID(for: options.relyingPartyID)
        var lastPick: String?
        while true {
            let state = try await VirtualKeyState.of(device: device)
            if let state, state.account != nil, state.account != lastPick {
                do {
                    return try await ceremony(request, timeout: nil) { client in
                        // A client offers no choice of an only account, which may not be the one picked.
                        let assertion = try await client.assert(options)
                        let signer = Account(id: assertion.userHandle ?? assertion.id, name: "")
                        _ = try state.pick(from: [signer], at: rpID)
                        return assertion.json(includingSecrets: true)
                    }
                } catch let error as KeywayError where error.code != .cancelled && error.code.category != .input {
                    report(error)
                }
            }
            lastPick = state?.account
            try await sleep(until: .now + Self.pollInterval)
        }
    }

    /// Whether the key poses as part of the computer, and can verify its user.
    private var isPlatformKey: Bool {
        get async {
            guard let info = try? await KeyAccess(sources: [source]).securityKeys().first?.info() else { return false }
            return info.options["plat"] == true && (info.hasBuiltInVerification || info.hasPIN)
        }
    }
}

/// Types the PIN, and picks the account that `virtual control account` named. It never asks at a terminal.
private struct User: ForwardingInteraction {
    let base: any UserInteraction

    func chooseAccount(from accounts: [Account], relyingPartyID: String) async throws -> Account? {
        guard let account = try await base.chooseAccount(from: accounts, relyingPartyID: relyingPartyID) else {
            throw KeywayError(
                .declined, "several accounts match for \(relyingPartyID): \(accounts.labels.joined(separator: ", "))",
                remedy: "pick one with: keyway virtual control account NAME")
        }
        return account
    }
}
