import KeywayVirtual

extension Option {
    fileprivate static let socket = Option("socket", "PATH", "Be reachable as --device socket:PATH")
    fileprivate static let control = Option("control", "PATH", "Take `keyway virtual control` on this socket")
    fileprivate static let usb = Option("usb", "Be a USB device that every program sees. Needs access to /dev/uhid")
    fileprivate static let nfc = Option("nfc", "Be a card on vpcd, the virtual reader for pcscd")
    fileprivate static let nfcPort = Option("nfc-port", "PORT", "vpcd's port on loopback. The default is 35963")

    static let hardwareOptions = [usb, nfc, nfcPort]
}

extension Command {
    static let serveKey = Command(
        name: "serve", summary: "Serve a virtual key to other programs", operands: ["FILE"],
        options: [.socket] + Option.hardwareOptions + [.control],
        details: """
            It prints `ready` once the key can be reached, and serves until it is interrupted. FILE is made if it is \
            missing. Only you can use the sockets, and they are removed at the end.
            An installed vpcd listens on every network interface, without authentication.
            """,
        examples: [
            "keyway virtual serve key.db --socket key.sock --control control.sock",
            "sudo keyway virtual serve key.db --usb",
        ]
    ) { invocation in
        let ports = try invocation.ports(socket: invocation[.socket], control: invocation[.control])
        guard ports.socket != nil || ports.usb || ports.nfc != nil else {
            throw invocation.usageError("say where to serve the key: --socket PATH, --usb or --nfc")
        }
        let file = try invocation.keyFile()
        let key = try await WorkerThread.run { try VirtualKey(file: file, waiter: $0) }
        try await invocation.serving(key, at: ports) {
            try invocation.output.result(["ready": true], lines: ["ready"])
            // A signal ends this, and is the ordinary way to stop a server.
            try? await sleep(until: .now + .seconds(Int32.max))
        }
    }
}

extension Invocation {
    func ports(socket: String?, control: String?) throws -> VirtualKeyServer.Ports {
        let port = try integer(.nfcPort, as: UInt16.self)
        if port != nil, !has(.nfc) { throw usageError("--nfc-port needs --nfc") }
        return .init(socket: socket, control: control, usb: has(.usb), nfc: has(.nfc) ? port ?? 35963 : nil)
    }

    /// Serves `key` for as long as `body` runs.
    func serving<Value>(_ key: VirtualKey, at ports: VirtualKeyServer.Ports, _ body: () async throws -> Value)
        async throws -> Value
    {
        let server = try await WorkerThread.run { _ in
            try VirtualKeyServer(key, ports: ports) { output.warn($0.explanation) }
        }
        defer { server.stop() }
        return try await body()
    }
}
