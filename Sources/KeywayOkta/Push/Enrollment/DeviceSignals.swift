import FoundationEssentials
import Glibc

/// What the org is told about this machine. Apart from the platform, which the user chooses, all of it is true.
struct DeviceSignals: Sendable {
    private static let system: (host: String, release: String, machine: String) = {
        var names = utsname()
        uname(&names)
        func text<Field>(_ field: Field) -> String {
            withUnsafeBytes(of: field) { String(decoding: $0.prefix { $0 != 0 }, as: UTF8.self) }.printable
        }
        let release = text(names.release).prefix { $0.isNumber || $0 == "." }
        return (text(names.nodename), String(release), text(names.machine))
    }()

    static let userAgent = "Keyway/\(keywayVersion) Linux/\(system.release)"

    private let applicationName: String
    private let applicationVersion: String
    /// The device's name at the org. Nil unless the program named the device.
    let chosenName: String?

    init(_ config: ApplicationConfig) {
        applicationName = config.applicationName
        applicationVersion = config.applicationVersion
        // Okta's SDK strips HTML tags from the name.
        let chosen = config.displayName?.printable.filter { $0 != "<" && $0 != ">" }.trimmed ?? ""
        chosenName = chosen.isEmpty ? nil : chosen.truncated(toBytes: 255)
    }

    func all(platform: DevicePlatform, installationID: String, formerName: String? = nil) -> JSONValue {
        let displayName = chosenName ?? formerName ?? "\(Self.system.host) (Linux, Keyway)"
        return .object([
            "platform": platform.rawValue, "osVersion": Self.system.release, "displayName": displayName,
            "manufacturer": Self.manufacturer, "model": "Linux \(Self.system.machine)", "secureHardwarePresent": false,
            "screenLockType": "NONE", "authenticatorAppKey": installationID, "clientInstanceBundleId": applicationName,
            "clientInstanceVersion": applicationVersion, "clientInstanceDeviceSdkVersion": "Keyway \(keywayVersion)",
        ])
    }

    /// The device's ids, and those of the `wanted` signals that this machine has.
    func answering(_ wanted: [String], for device: Device) -> JSONValue {
        let known = all(platform: device.platform, installationID: device.installationID, formerName: device.chosenName)
        var signals = JSONValue.object(["id": device.id, "clientInstanceId": device.clientInstanceID])
        for (name, value) in known.members ?? [] where name == "authenticatorAppKey" || wanted.contains(name) {
            signals[name] = value
        }
        return signals
    }

    private static var manufacturer: String? {
        let vendor = SystemFiles.text(of: "/sys/class/dmi/id/sys_vendor").printable.trimmed
        return vendor.isEmpty ? nil : vendor
    }
}

extension SigningKey {
    /// The public half as Okta takes it. A sealed key is still in memory when it signs, so it is never `HARDWARE`.
    func enrollmentJWK() throws -> JSONValue {
        var key = try jwk()
        key["okta:kpr"] = "SOFTWARE"
        return key
    }

    /// A JWT over `claims`, with fresh times and a fresh id.
    func jwt(type: String, _ claims: JSONValue) throws -> String {
        let now = time(nil)
        var claims = claims
        claims["iat"] = JSONValue(now)
        claims["nbf"] = JSONValue(now - 300)
        claims["exp"] = JSONValue(now + 300)
        claims["jti"] = JSONValue(UUID().uuidString)
        return try jws(type: type, claims: claims)
    }
}
