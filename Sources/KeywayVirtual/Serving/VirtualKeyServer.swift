/// Makes a virtual key reachable from other processes, for as long as it is plugged in.
package final class VirtualKeyServer: Sendable {
    /// The ways by which the key can be reached.
    package struct Ports: Sendable {
        /// A Unix socket that carries CTAPHID reports. It is absent while the key is unplugged.
        package var socket: String?
        /// A Unix socket that takes ``ControlAction``s.
        package var control: String?
        /// A folder in which to serve the key for the preloaded HID library; see ``HidrawFolder``.
        package var hidrawFolder: String?
        /// Whether to be a USB device, through uhid.
        package var usb: Bool
        /// vpcd's port on loopback, to be a card on its reader.
        package var nfc: UInt16?

        package init(socket: String? = nil, control: String? = nil, usb: Bool = false, nfc: UInt16? = nil) {
            (self.socket, self.control, self.usb, self.nfc) = (socket, control, usb, nfc)
        }
    }

    private let key: VirtualKey
    private let ports: Ports
    private let report: @Sendable (KeywayError) -> Void
    private let threads: ThreadGroup
    private let served = Locked<OpenPorts?>(nil)

    /// Blocks until the key can be reached. It is served until ``stop()``; `report` hears of what goes wrong meanwhile.
    package init(_ key: VirtualKey, ports: Ports, report: @escaping @Sendable (KeywayError) -> Void) throws {
        _ = try key.store
        (self.key, self.ports, self.report, threads) = (key, ports, report, try ThreadGroup())
        do {
            let control = try ports.control.map { try Listener(path: $0) }
            if let folder = ports.hidrawFolder {
                try HidrawFolder.describeDevice(named: key.description.name, in: folder)
            }
            try followPlug()
            try threads.start(with: key.controls.watch()) { watch in
                while true {
                    watch.clear()
                    do { try self.followPlug() } catch { report(KeywayError(error)) }
                    try self.threads.waiter.wait(for: watch.descriptor)
                }
            }
            if let socket = ports.socket { serveState(beside: socket) }
            if let control {
                try threads.serve(control) { try ControlSocket.serve($0, waiter: self.threads.waiter, self.perform) }
            }
        } catch {
            stop()
            throw error
        }
    }

    /// Blocks until every client is dropped and the sockets are removed.
    package func stop() {
        threads.stop()
        served.withLock { $0.take()?.end() }
    }

    /// Tells clients that `socket` is a virtual key's. The key works without this, so a failure is only reported.
    private func serveState(beside socket: String) {
        do {
            let listener = try Listener(path: DeviceName.statePath(beside: socket), allowsLongPath: true)
            try threads.serve(listener) { connection in
                // The path is free while the key is unplugged, so another program may have taken it.
                let ownsPath = self.served.withLock { $0?.socketInode == Listener.socketInode(at: socket) }
                if ownsPath {
                    try connection.send(
                        VirtualKeyState(self.key, waiter: self.threads.waiter).json.encoded, waiter: self.threads.waiter
                    )
                }
            }
        } catch {
            report(KeywayError(error))
        }
    }

    /// Answers only when the action has taken effect at every port.
    package func perform(_ action: ControlAction) throws -> JSONValue {
        let result = try action.perform(key, threads.waiter)
        try followPlug()
        return result
    }

    /// Opens or closes the ports, to match the key's plug. If they cannot be opened, the key is unplugged.
    private func followPlug() throws {
        try served.withLock { served in
            let insertion = key.controls.insertion
            guard served?.insertion != insertion else { return }
            served.take()?.end()
            do {
                served = try insertion.map { try OpenPorts(key, insertion: $0, ports: ports, report: report) }
            } catch {
                key.unplug()
                throw error
            }
        }
    }
}

extension KeywayError.Code {
    /// A virtual key cannot be served on a socket, as a USB device or as a card.
    public static let cannotServe = Self("cannotServe", .failure)
}
