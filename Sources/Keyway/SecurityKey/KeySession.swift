import FoundationEssentials

/// An open security key, from ``KeyAccess/withSecurityKey(_:)``. It asks for the PIN at most once.
public actor KeySession {
    private let thread: WorkerThread
    let ceremony: Ceremony
    private let stop: Wakeup
    private let key: SecurityKey
    private var opened: FidoDevice?
    /// Kept so that later steps need not ask again.
    var acceptedPIN: Secret?

    /// The session has a thread of its own, on which libfido2's calls may block.
    public nonisolated var unownedExecutor: UnownedSerialExecutor { thread.asUnownedSerialExecutor() }

    init(_ key: SecurityKey, ceremony: Ceremony, stop: Wakeup) throws {
        thread = try WorkerThread()
        self.key = key
        self.ceremony = ceremony
        self.stop = stop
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

    /// Opens the key, runs `body` and closes the key.
    func run<Value: Sendable>(_ body: @Sendable (isolated KeySession) async throws -> Value) async throws -> Value {
        let waiter = Waiter(stop: stop, deadline: ceremony.deadline)
        try waiter.check()
        return try await explaining {
            let channel = try KeyChannel(to: key, ceremony: ceremony, waiter: waiter)
            defer {
                (opened, acceptedPIN) = (nil, nil)
                channel.close()
            }
            try load(from: channel)
            return try await body(self)
        }
    }

    /// Reads getInfo again, after something has changed it.
    func reload() throws { try load(from: device.channel) }

    private func load(from channel: KeyChannel) throws {
        let info = try channel.readInfo()
        if info.isVirtual { channel.key.isVirtual = true }
        opened = try FidoDevice(channel: channel, info: info)
    }

    /// Turns a CTAP status that nothing handled into an error for people.
    func explaining<Value>(_ body: () async throws -> Value) async throws -> Value {
        do {
            return try await body()
        } catch let status as CTAPStatus {
            throw KeywayError(status, from: description, site: ceremony.relyingPartyID)
        }
    }

    /// After a prompt: waits for a lifted card, and checks that what came back is the same kind of key.
    func resume() throws {
        let device = try device
        guard try device.channel.resume(), try device.channel.readInfo().aaguid != device.info.aaguid else { return }
        throw KeywayError(.keyRemoved, "another key was put on \(description)", remedy: "start again with one key")
    }
}
