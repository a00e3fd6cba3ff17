import FoundationEssentials
import KeywayHTTP

/// A device in the user's profile on the server.
public struct RegisteredDevice: Sendable {
    /// How a device authenticates.
    public struct Kind: Sendable, Hashable {
        /// The server's name for it.
        public let rawValue: String

        /// A security key or a passkey.
        public static let webAuthn = Self(rawValue: "webauthn")
        /// A key made by device binding.
        public static let binding = Self(rawValue: "binding")
    }

    /// How it authenticates.
    public let kind: Kind
    /// The server's id. For a bound device it is the key's `kid`.
    public let uuid: String
    /// The server's whole record, with `credentialId` or `deviceId`.
    public let input: JSONValue
    let collection: String

    /// The name that the user sees.
    public var deviceName: String { input["deviceName"]?.string ?? "" }
    /// When it was registered.
    public var createdDate: Date? { time("createdDate") }
    /// When it was last used.
    public var lastAccessDate: Date? { time("lastAccessDate") }

    var path: String { "\(collection)/\(uuid.percentEncoded)" }

    private func time(_ name: String) -> Date? {
        guard let milliseconds = input[name]?.lenientInt, (1..<(1 << 47)).contains(milliseconds) else { return nil }
        return Date(timeIntervalSince1970: Double(milliseconds) / 1000)
    }
}

extension Journey {
    /// The WebAuthn and bound devices of the user whose ``session`` this is.
    public func devices() async throws -> [RegisteredDevice] {
        let owner = "users/\(try await sessionInfo().username.percentEncoded)/devices/2fa"
        return try await devices(.webAuthn, of: owner) + devices(.binding, of: owner)
    }

    /// Gives a device another name.
    public func rename(_ device: RegisteredDevice, to name: String) async throws {
        var record = device.input
        record["deviceName"] = JSONValue(name)
        _ = try await asUser("PUT", device.path, version: "resource=1.0", body: record)
    }

    /// Removes a device from the server. The credential or key itself stays where it is.
    public func delete(_ device: RegisteredDevice) async throws {
        _ = try await asUser("DELETE", device.path, version: "resource=1.0")
    }

    private func devices(_ kind: RegisteredDevice.Kind, of owner: String) async throws -> [RegisteredDevice] {
        let collection = "\(owner)/\(kind.rawValue)"
        let reply = try await server.get().send(
            "GET", collection, query: [("_queryFilter", "true")], version: "resource=1.0")
        // Servers from before device binding lack that collection.
        if kind == .binding, reply.status == 404 { return [] }
        if let refusal = reply.refusal { throw refusal }
        guard let records = reply.body["result"]?.array else { throw Reply.unexpected("a list of devices") }
        return try records.map { record in
            guard let uuid = (record["uuid"] ?? record["_id"])?.string, uuid.contains(where: { $0 != "." }) else {
                throw Reply.unexpected("a list of devices with ids")
            }
            return RegisteredDevice(kind: kind, uuid: uuid, input: record, collection: collection)
        }
    }
}
