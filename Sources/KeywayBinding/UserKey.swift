import FoundationEssentials
import KeywayVault

/// What releases a bound key.
public struct DeviceBindingAuthenticationType: RawRepresentable, Sendable, Hashable {
    /// The server's name for it.
    public let rawValue: String
    /// Any value. One that Keyway does not know is `unsupported`.
    public init(rawValue: String) { self.rawValue = rawValue }

    /// A security key's fingerprint reader.
    public static let biometricOnly = Self(rawValue: "BIOMETRIC_ONLY")
    /// A security key, by fingerprint or by its PIN.
    public static let biometricAllowFallback = Self(rawValue: "BIOMETRIC_ALLOW_FALLBACK")
    /// An application PIN, which is not a security key's PIN.
    public static let applicationPin = Self(rawValue: "APPLICATION_PIN")
    /// Nothing but the file's permissions.
    public static let none = Self(rawValue: "NONE")

    func protection() throws -> KeyProtection {
        guard let protection = KeyProtection(rawValue: rawValue) else {
            throw KeywayError(.missingCapability, "Keyway does not know the authentication type \(rawValue.quoted)")
        }
        return protection
    }
}

/// What is known of a bound key, apart from the key itself.
public struct UserKey: Sendable, Hashable, Identifiable {
    /// The authenticator's name for the key.
    public let keyTag: String
    /// The user's distinguished name.
    public let userId: String
    /// The user's name, for people.
    public let username: String
    /// The key's id, which is also the device's `uuid` on the server.
    public let kid: String
    /// What releases the key.
    public let authType: DeviceBindingAuthenticationType
    /// When the key was bound.
    public let createdAt: Date
    /// The only host that it signs for. Nil for a migrated key that has not signed in yet.
    public internal(set) var server: String?
    /// The origin at which it was bound, port included. Nil if only its host is known, as for a key that Keyway 0.1
    /// stored, or if nothing is.
    public internal(set) var origin: String?
    /// Whether the server is believed to hold the key. False if it refused the key or never answered, or if Keyway did
    /// not submit the step that bound it.
    public internal(set) var isConfirmed = true

    /// The key's identity for `Identifiable`, which is its key id, ``kid``.
    public var id: String { kid }

    var label: String { username.isEmpty ? userId : username }

    /// The protection that ``authType`` stands for. A type that only a custom authenticator knows counts as
    /// unprotected.
    var protection: KeyProtection { KeyProtection(rawValue: authType.rawValue) ?? .unprotected }

    /// Whether it may sign for `host`.
    func serves(_ host: String) -> Bool { server ?? host == host }

    /// Whether it was bound at `place`, or may have been.
    func mayBelong(to place: Origin) -> Bool { origin.map { $0 == place.description } ?? serves(place.host) }

    mutating func assign(to place: Origin) { (server, origin) = (place.host, place.description) }
}

extension UserKey {
    /// Reads the legacy format, in which Keyway also stores its own records.
    init(_ record: JSONValue) throws {
        let fields = try JSONField(record).object()
        let seconds = try fields.required("createdAt").value.double
        guard let seconds, (0..<1e11).contains(seconds) else {
            throw KeywayError(.invalidInput, "createdAt is not a time in Unix seconds")
        }
        self.init(
            keyTag: try fields.text("id"), userId: try fields.text("userId"),
            username: try fields.text("userName"), kid: try fields.text("kid"),
            authType: DeviceBindingAuthenticationType(rawValue: try fields.text("authType")),
            createdAt: Date(timeIntervalSince1970: seconds), server: try fields["server"]?.string(),
            origin: try fields["origin"]?.string())
        guard !userId.isEmpty, !kid.isEmpty else { throw KeywayError(.invalidInput, "userId or kid is empty") }
    }

    var record: JSONValue {
        .object([
            "id": keyTag, "userId": userId, "userName": username, "kid": kid, "authType": authType.rawValue,
            "createdAt": createdAt.timeIntervalSince1970, "server": server, "origin": origin,
        ])
    }
}
