import FoundationEssentials

/// An open security key, from ``KeyAccess/withSecurityKey(_:)``. It asks for the PIN at most once.
public actor KeySession {
    private let thread: WorkerThread
    let ceremony: Ceremony
    /// Raising it ends whatever the key is waiting for.
    let stop: Wakeup
    private let key: SecurityKey
    private var opened: FidoDevice?
    /// Kept so that later steps need not ask again.
    var acceptedPIN: Secret?
    /// Whether the user has given a PIN in this ceremony, for this key or for one before it.
    var wasPINGiven = false
    /// The PIN tries left when the key was last asked. They help to tell one card from another of its model.
    var lastPINTries: Int?
    /// Whether the key then stated powerCycleState. It is only advice: Pico FIDO states it until a right PIN arrives.
    var advisesPowerCycle = false
    /// If set, a change is sent only to the key that has this mark.
    var mark: KeyMark?
    /// The rp ids that this session has let learn the minimum PIN length. A key does not tell them.
    var informedSites: [String]?

    /// The session has a thread of its own, on which libfido2's calls may block.
    public nonisolated var unownedExecutor: UnownedSerialExecutor { thread.asUnownedSerialExecutor() }

    init(_ key: SecurityKey, ceremony: Ceremony) throws {
        (thread, stop, self.key, self.ceremony) = (try WorkerThread(), try Wakeup(), key, ceremony)
    }

    /// The key's name and place.
    public var description: AuthenticatorDescription { opened?.channel.key ?? key.description }

    /// What the key can do.
    public var info: KeyInfo { get throws { try device.info } }

    var device: FidoDevice {
        get throws {
            guard let opened else { throw KeywayError(.invalidInput, "the session with \(key.description) has ended") }
            return opened
        }
    }

    /// Runs `body` on the session's thread, after opening the key if this is the first step.
    func run<Value: Sendable>(_ body: @Sendable (isolated KeySession) async throws -> Value) async throws -> Value {
        try await translatingStatus {
            if opened == nil { try open() }
            return try await body(self)
        }
    }

    private func open() throws {
        let channel = try KeyChannel(
            to: key, ceremony: ceremony, waiter: Waiter(stop: stop, deadline: ceremony.deadline))
        defer { if opened == nil { channel.close() } }
        try load(channel.readInfo(), on: channel)
    }

    func close() {
        opened?.channel.close()
        (opened, acceptedPIN) = (nil, nil)
    }

    /// Reads getInfo again, after something has changed it.
    func reload() throws { try load(device.channel.readInfo(), on: device.channel) }

    /// Makes libfido2's handle for the key anew, with no cached token.
    func load(_ info: KeyInfo, on channel: KeyChannel) throws { opened = try FidoDevice(channel: channel, info: info) }

    /// Turns a CTAP status that nothing handled into an error for people.
    func translatingStatus<Value>(_ body: () async throws -> Value) async throws -> Value {
        do { return try await body() } catch { throw translated(error) }
    }

    func translated(_ error: any Error) -> any Error {
        if error is KeyTimer.Expired { return KeywayError(.userActionTimeout, from: description, site: nil) }
        guard let status = error as? CTAPStatus else { return error }
        return KeywayError(status, from: description, info: opened?.info, site: ceremony.relyingPartyID)
    }
}
