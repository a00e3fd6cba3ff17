import FoundationEssentials
internal import KeywayStorage

// Over CTAP a client learns of a site's accounts by having each of them sign. The process that holds the key can look.
extension VirtualKey {
    /// Whether the key holds a passkey for this account.
    package func holdsPasskey(of userID: Data, at rpID: String) async throws -> Bool {
        try await read(site: rpID) { try $0.credential(rpIDHash: $1, userID: userID.octets) != nil }
    }

    /// The id of the one passkey that `name` means, by default that of the picked account. Nil if there is none or
    /// several, or if credProtect would hide it from a client that has no id.
    package func passkey(named name: String?, at rpID: String) async throws -> Data? {
        guard let name = name ?? controls.inspect({ $0.pickedAccount }) else { return nil }
        return try await read(site: rpID) { tables, site in
            let held = try tables.discoverableCredentials(rpIDHash: site, called: name)
            let account = try? held.compactMap(\.user).map(Account.init).named(name, at: rpID)
            return held.first { $0.user?.id == account?.id.octets && $0.protection == .optional }?.id.data
        }
    }

    private func read<Value: Sendable>(
        site rpID: String, _ query: @escaping @Sendable (Connection, _ rpIDHash: Bytes) throws -> Value
    ) async throws -> Value {
        try await WorkerThread.run { waiter in
            try self.store.waiting(with: waiter).read { try query($0, Crypto.sha256(Bytes(rpID.utf8))) }
        }
    }
}
