extension AuthenticatorSource {
    /// A virtual key in this process, for as long as it is plugged in.
    public static func virtual(_ key: VirtualKey) -> AuthenticatorSource {
        AuthenticatorSource(
            scan: { key.isPlugged ? [key.securityKey] : [] },
            changes: {
                .watching { waiter, tick in
                    let watch = try key.controls.watch()
                    var seen: Int?? = .none
                    while true {
                        watch.clear()
                        let insertion = key.controls.insertion
                        if seen != .some(insertion) { tick() }
                        seen = .some(insertion)
                        try waiter.wait(for: watch.descriptor)
                    }
                }
            })
    }

    /// The key in `file`, or with nil the one in the data folder. It is opened when it is looked for, and a
    /// missing one is made when it is first changed.
    package static func virtual(file: String?, notice: @escaping @Sendable (String) -> Void = { _ in })
        -> AuthenticatorSource
    {
        let opened = Locked<VirtualKey?>(nil)
        return AuthenticatorSource(scan: {
            let key = try await WorkerThread.run { waiter in
                try opened.withLock { opened in
                    let key = try opened ?? VirtualKey.named(file: file, waiter: waiter, notice: notice)
                    opened = key
                    return key
                }
            }
            return [key.securityKey]
        })
    }
}

extension VirtualKey {
    /// The key as a `SecurityKey`, to read its information or manage its PIN, credentials and fingerprints.
    package var securityKey: SecurityKey {
        SecurityKey(description, insertion: controls.insertion.map(String.init) ?? "") { try self.connect(waiter: $0) }
    }

    /// Opens a link. As with a USB key's lock, the next one waits until this one is closed.
    package func connect(waiter: Waiter) throws -> any Link { try InProcessLink(self, waiter: waiter) }

    /// Sends one raw request, a CTAP2 one unless `kind` is `.message`, and gives the reply with its status. It blocks.
    package func send(_ request: Bytes, as kind: CTAPHID.Command = .cbor, waiter: Waiter = Waiter()) throws -> Bytes {
        try connect(waiter: waiter).exchange(kind, request, waiter: waiter) { _ in }
    }
}

/// A link that calls the key directly, and has it to itself until it is closed.
private final class InProcessLink: Link {
    private let key: VirtualKey
    private let insertion: Int
    private let session: ClientSession
    private var access: ExclusiveAccess?

    init(_ key: VirtualKey, waiter: Waiter) throws {
        _ = try key.store
        access = try key.controls.takeAccess(waiter: waiter, givesUpIfWaiting: false)
        guard let insertion = key.controls.insertion else { throw KeywayError.unplugged }
        (self.key, self.insertion, session) = (key, insertion, key.controls.powerUp())
    }

    var capabilities: CTAPHID.Capabilities { key.capabilities }

    func exchange(_ command: CTAPHID.Command, _ payload: Bytes, waiter: Waiter, progress: (CTAPHID.Progress) -> Void)
        throws -> Bytes
    {
        try waiter.check()
        guard access != nil else { throw KeywayError.unplugged }
        let reply = try withExtendedLifetime(self) {
            try withoutActuallyEscaping(progress) { progress in
                try key.answer(
                    command, payload, from: Caller(waiter: waiter, progress: progress), insertion: insertion,
                    session: session)
            }
        }
        if command == .cbor, reply == [CTAPStatus.keepAliveCancel.rawValue] { try waiter.check() }
        return reply
    }

    func close() { access = nil }
}

/// The client of a command that runs in this process, on the client's own thread.
private struct Caller: Host {
    let waiter: Waiter
    let progress: (CTAPHID.Progress) -> Void

    var lockWaiter: Waiter { waiter }

    func report(_ status: CTAPHID.Progress) { progress(status) }

    func wait(for descriptor: Int32, atMost limit: Duration, progress status: CTAPHID.Progress) throws {
        if status == .processing { progress(status) }
        do { try waiter.wait(for: descriptor, atMost: limit) } catch { throw CTAPStatus.keepAliveCancel }
    }
}
