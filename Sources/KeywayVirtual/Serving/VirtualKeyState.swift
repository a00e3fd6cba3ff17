import Glibc
internal import KeywayStorage

/// What a client may know of a virtual key that it cannot learn over CTAP: how the imagined user will behave.
///
/// A server sends it, as one JSON object, to whoever connects to a second socket beside the key's. That socket stays
/// while the key is unplugged, and asking it sends the key nothing, so no fault is used up and nothing is logged.
package struct VirtualKeyState: Sendable {
    /// Whether the key gives every touch at once, so that nobody need be asked for one.
    package var approvesByItself = true
    /// The account to pick when several match.
    package var account: String?
    /// The key's accounts that go by that name. Over CTAP a key withholds names until the user is verified.
    private var namedAccounts: [(rpID: String, id: Bytes)] = []
    /// The injected faults that have yet to strike.
    package private(set) var faults: [String] = []

    /// How long a server that is stopped or overloaded may keep a client waiting.
    private static let answerLimit = Duration.seconds(5)

    /// The one of `accounts` that the user picks; nil if there is no pick. Throws if the pick is none of them.
    package func pick(from accounts: [Account], at rpID: String) throws -> Account? {
        guard let account else { return nil }
        let matches = accounts.filter { offered in namedAccounts.contains { $0 == (rpID, offered.id.octets) } }
        return matches.count == 1 ? matches.first : try accounts.named(account, at: rpID)
    }
}

extension VirtualKeyState {
    /// The state of the key that a device name such as `virtual:FILE` or `socket:PATH` means; nil if that is not
    /// Keyway's virtual key. For a socket it blocks until the server answers. It never opens or makes a file.
    package init?(device name: String, waiter: Waiter = Waiter()) {
        switch DeviceName(name) {
        case .virtual: self.init()
        case .socket(let path): self.init(servedAt: path, waiter: waiter)
        default: return nil
        }
    }

    /// As ``init(device:waiter:)``, off the cooperative pool.
    package static func of(device name: String) async throws -> Self? {
        let state = try await WorkerThread.run { Self(device: name, waiter: $0) }
        try Task.checkCancellation()
        return state
    }

    /// The state of a key in this process.
    package static func of(_ key: VirtualKey) async throws -> Self {
        try await WorkerThread.run { try Self(key, waiter: $0) }
    }

    private init?(servedAt socket: String, waiter: Waiter) {
        // The socket's name may be a symbolic link.
        let resolved = realpath(socket, nil)
        defer { free(resolved) }
        let path = DeviceName.statePath(beside: resolved.map { String(cString: $0) } ?? socket)
        let waiter = waiter.limited(to: Self.answerLimit)
        guard let connection = try? Descriptor.unixSocket(atLongPath: path, connect),
            let reply = try? connection.readToEnd(path, waiter: waiter),
            let state = try? JSONValue(parsing: reply)["keywayVirtualKey"]
        else { return nil }
        self.init()
        approvesByItself = state["approvesByItself"] == true
        account = state["account"]?.string
        faults = state["faults"]?.array?.compactMap(\.string) ?? []
        for entry in state["namedAccounts"]?.array ?? [] {
            guard let rpID = entry["rpId"]?.string, let id = entry["id"]?.string.flatMap({ Bytes(base64: $0) })
            else { return nil }
            namedAccounts.append((rpID, id))
        }
    }

    init(_ key: VirtualKey, waiter: Waiter) throws {
        self.init()
        (approvesByItself, account) = key.controls.inspect { ($0.presence == .approve, $0.pickedAccount) }
        faults = key.controls.inspect { $0.faults.prefix(20).map(\.name) }
        guard let name = account?.fittedForKey else { return }
        namedAccounts = try key.store.waiting(with: waiter).read { tables in
            try tables.rows(
                "SELECT rp_id, user_id FROM credentials WHERE discoverable AND ? IN (user_name, user_display_name)",
                name
            ).map { try ($0.text("rp_id"), $0.bytes("user_id")) }
        }
    }

    var json: JSONValue {
        let named = namedAccounts.map { ["rpId": JSONValue($0.rpID), "id": .base64URL($0.id)] as JSONValue }
        return .object([
            "keywayVirtualKey": .object([
                "approvesByItself": approvesByItself, "account": account, "faults": faults.isEmpty ? nil : faults,
                "namedAccounts": named.isEmpty ? nil : JSONValue(named),
            ])
        ])
    }
}
