import Glibc
internal import KeywayStorage

/// The open ports of a served key, and the threads that serve them, from when it is plugged in until it is pulled out.
final class OpenPorts: Sendable {
    let key: VirtualKey
    let insertion: Int
    /// The inode of the key's socket, if it has one.
    let socketInode: ino_t?
    private let threads: ThreadGroup
    private let report: @Sendable (KeywayError) -> Void

    var waiter: Waiter { threads.waiter }

    /// Returns once the key can be reached at every port.
    init(
        _ key: VirtualKey, insertion: Int, ports: VirtualKeyServer.Ports,
        report: @escaping @Sendable (KeywayError) -> Void
    )
        throws
    {
        (self.key, self.insertion, self.report, threads) = (key, insertion, report, try ThreadGroup())
        let listener = try ports.socket.map { try Listener(path: $0) }
        socketInode = listener?.inode
        do {
            if let listener { try threads.serve(listener) { try HIDInterface(SocketWire($0), self).run() } }
            if let folder = ports.hidrawFolder {
                let node = try Listener(path: HidrawFolder.socket(in: folder), type: SOCK_SEQPACKET)
                try threads.serve(node) { try HIDInterface(HidrawWire($0), self).run() }
            }
            if ports.usb {
                let wire = try UHIDWire(name: key.description.name, waiter: waiter)
                try threads.start(with: wire) { try HIDInterface($0, self).run() }
            }
            if let port = ports.nfc { try layOnReader(port: port) }
        } catch {
            end()
            throw error
        }
        key.controls.powerUp()
    }

    /// Stops the threads that serve the key, and returns once no client can reach it.
    func end() { threads.stop() }

    /// Whether U2F is on. The alwaysUv setting turns it off.
    var offersU2F: Bool {
        key.profile.speaksU2F && (try? key.store.waiting(with: waiter).settings().alwaysUV) != true
    }

    /// The key's reply; nil if it is waiting for a touch on behalf of another client.
    func answer(_ kind: CTAPHID.Command, _ request: Bytes, from host: any Host, session: ClientSession) throws -> Bytes?
    {
        guard let access = try key.controls.takeAccess(waiter: waiter, givesUpIfWaiting: true) else { return nil }
        defer { withExtendedLifetime(access) {} }
        do {
            return try key.answer(kind, request, from: host, insertion: insertion, session: session)
        } catch let error as KeywayError where error.code != .keyRemoved && error.code != .cancelled {
            // A full disk, say. CTAP has no way to explain that, so whoever runs the server is told.
            report(error)
            return kind == .cbor ? [CTAPStatus.other.rawValue] : APDU.Response(status: StatusWord.unexplained).encoded
        }
    }

    /// Puts the key on vpcd's reader as a card, and keeps it there.
    private func layOnReader(port: UInt16) throws {
        let card: CardInterface
        do {
            card = try joinReader(port: port)
        } catch let error as Errno {
            throw KeywayError(
                .cannotServe, "cannot join the virtual card reader on port \(port): \(error)",
                remedy: "pcscd must be running with vpcd (vsmartcard-vpcd), and no other card may be on that reader")
        }
        try threads.start(with: card) { card in
            try? card.run { false }
            // pcscd exits when it is idle and starts again on demand, so the card waits for the reader to come back.
            while true {
                try self.waiter.pause(.milliseconds(500))
                try? self.joinReader(port: port).run { false }
            }
        }
    }

    /// Connects to vpcd, and returns once pcscd has noticed a new card and powered it.
    ///
    /// pcscd misses a removal that a command, and not its presence poll, ran into, and then takes this card for the old
    /// one. So if four polls pass without power, the card disconnects and connects again.
    private func joinReader(port: UInt16) throws -> CardInterface {
        let deadline = ContinuousClock.now + .seconds(20)
        while .now < deadline {
            let reader = try VPCDConnection(port: port, waiter: waiter)
            let card = CardInterface(reader, self)
            try card.run { reader.hasPoweredCard || reader.timesPolled >= 4 || deadline < .now }
            if reader.hasPoweredCard { return card }
        }
        throw Errno(ETIMEDOUT)
    }
}
