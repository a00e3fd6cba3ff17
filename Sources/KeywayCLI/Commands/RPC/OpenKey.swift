import KeywayVirtual

/// A key that a program has asked for: a virtual one in this process, or whatever is at a device name.
final class OpenKey: Sendable {
    let sources: [AuthenticatorSource]
    /// The key itself, if it is in this process.
    let own: VirtualKey?
    /// The PIN that ``own`` was made with.
    let pin: String?
    let turns = TaskQueue()
    /// Nil while ``own`` is not served to other processes.
    let served = Locked<(folder: SocketFolder, server: VirtualKeyServer)?>(nil)
    private let device: String?
    private let isVirtualOnly: Bool

    init(_ key: VirtualKey, pin: String?) {
        (sources, own, self.pin, device, isVirtualOnly) = ([.virtual(key)], key, pin, nil, true)
    }

    /// With `virtualOnly`, any device but a running virtual key is refused, now and at each use.
    init(device: String?, virtualOnly: Bool, for invocation: Invocation) async throws {
        if virtualOnly, try await VirtualKeyState.of(device: device ?? "auto") == nil { throw Self.refusal(of: device) }
        sources = try DeviceName.expanding(device.map { [$0] } ?? []).map(invocation.source(named:))
        (own, pin, self.device, isVirtualOnly) = (nil, nil, device, virtualOnly)
    }

    /// How the imagined user will behave; nil if this is not a virtual key.
    func state() async throws -> VirtualKeyState? {
        if let own { return try await VirtualKeyState.of(own) }
        return try await VirtualKeyState.of(device: device ?? "auto")
    }

    /// Whether this is a virtual key. An unchecked call requires one: without the origin rules, any site could collect
    /// a real key's assertion for any other.
    func isVirtual(required: Bool) async throws -> Bool {
        if own != nil { return true }
        if try await state() != nil { return true }
        if isVirtualOnly { throw Self.refusal(of: device) }
        guard required else { return false }
        throw KeywayError(
            .usage, "unchecked works only with Keyway's virtual key, and \((device ?? "auto").quoted) is not one",
            remedy: "use a virtual key")
    }

    func stopServing() {
        guard let (folder, server) = served.withLock({ $0.take() }) else { return }
        server.stop()
        folder.remove()
    }

    /// Every page that a test visits could use a real key unseen.
    private static func refusal(of device: String?) -> KeywayError {
        KeywayError(
            .usage,
            "pages may use only a virtual key, and "
                + (device.map { "\($0.quoted) is not one that is running" } ?? "KEYWAY_DEVICE is not set"),
            remedy: "start the tests with: keyway virtual run -- COMMAND")
    }
}

/// The keys of one `keyway rpc`, by handle. No handle is used twice.
final class OpenKeys: Sendable {
    private let state = Locked((last: 0, keys: [Int: OpenKey]()))

    /// Gives the result of the method that opened `key`.
    func add(_ key: OpenKey) -> JSONValue {
        state.withLock { state in
            state.last += 1
            state.keys[state.last] = key
            return ["key": JSONValue(state.last)]
        }
    }

    func key(_ handle: Int) throws -> OpenKey {
        guard let key = state.withLock({ $0.keys[handle] }) else {
            throw KeywayError(
                KeywayError.Code("closedKey", .input), "the key \(handle) is closed, or was never opened",
                remedy: "open another key")
        }
        return key
    }

    func close(_ handle: Int) { state.withLock { $0.keys.removeValue(forKey: handle) }?.stopServing() }

    func closeAll() { state.value.keys.keys.forEach(close) }
}
