import FoundationEssentials
import KeywayHTTP

/// A device in the user's profile on the server.
public struct RegisteredDevice: Sendable {
    /// How a device authenticates.
    public enum Kind: String, Sendable {
        /// A security key or a passkey.
        case webAuthn = "webauthn"
        /// A key made by device binding.
        case binding
    }

    /// Whether the device is a WebAuthn credential or a bound key.
    public let kind: Kind
    /// The server's id. For a bound device it is the key's `kid`.
    public let uuid: String
    /// The server's whole record, with `credentialId` or `deviceId`.
    public let input: JSONValue
    let collection: String

    /// The name that the user sees.
    public var deviceName: String { input["deviceName"]?.string ?? "" }
    /// When the device was registered.
    public var createdDate: Date? { time("createdDate") }
    /// When the device was last used.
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
        let user = try await sessionInfo()
        return try await (devices(.webAuthn, of: user) ?? []) + (devices(.binding, of: user) ?? [])
    }

    /// Gives a device another name.
    public func rename(_ device: RegisteredDevice, to name: String) async throws {
        var record = device.input
        record["deviceName"] = JSONValue(name)
        try await change(device, to: record)
    }

    /// Removes a device from the server. The credential or key itself stays where it is.
    public func delete(_ device: RegisteredDevice) async throws { try await change(device, to: nil) }

    /// The devices of one kind, for the user whose ``session`` this is. Nil if the server has no list of bound devices,
    /// as before AM 7.4.
    package func devices(_ kind: RegisteredDevice.Kind, of user: SessionInfo) async throws -> [RegisteredDevice]? {
        try await devices(kind, in: "users/\(user.username.percentEncoded)/devices/2fa/\(kind.rawValue)")
    }

    /// Replaces the device's record, or with nil deletes it. PingAM answers both with the record, and a deletion also
    /// with 204. Any other 2xx may be a proxy's, so the list is then read again to see whether the change was made.
    private func change(_ device: RegisteredDevice, to record: JSONValue?) async throws {
        let server = try serverWithSession()
        let request = try await server.prepare(
            record == nil ? "DELETE" : "PUT", device.path, version: "resource=1.0",
            headers: record == nil ? [:] : ["If-Match": "*"], body: record)
        let (name, verb) = (record?["deviceName"], record == nil ? "deleted" : "renamed")
        let check = Remedy(
            "list the devices on the server before you repeat it",
            hint: "check with `keyway journey devices list` before you repeat it")
        let refusal = try await noting("the server may have \(verb) the device", remedy: check) {
            let response = try await server.send(request)
            if record == nil, response.status == 204 { return nil }
            let reply = Result { try Reply(response, realm: server.realm, secrets: request.secrets) }
            guard (200..<300).contains(response.status) else {
                if try reply.get().isRefused { return try reply.get().refusal }
                throw try reply.get().refusal ?? Reply.unexpected("the device's record")
            }
            if let body = try? reply.get().body, (body["uuid"] ?? body["_id"])?.string == device.uuid,
                record == nil || body["deviceName"] == name
            {
                return nil
            }
            if let listed = try? await devices(device.kind, in: device.collection),
                listed.first(where: { $0.uuid == device.uuid })?.deviceName == name?.string
            {
                return nil
            }
            _ = try reply.get()
            throw Reply.unexpected("the record of the \(verb) device")
        }
        if let refusal { throw refusal }
    }

    private func devices(_ kind: RegisteredDevice.Kind, in collection: String) async throws -> [RegisteredDevice]? {
        let server = try serverWithSession()
        let reply = try await server.reply(
            to: server.prepare("GET", collection, query: [("_queryFilter", "true")], version: "resource=1.0"))
        if reply.status == 404, kind == .binding { return nil }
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
