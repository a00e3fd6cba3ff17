import FoundationEssentials

/// An org, and the OIDC app that its custom authenticator is linked to.
public struct DeviceAuthenticatorConfig: Sendable {
    /// The org's address. Only the scheme, host and port count. A bare host name means HTTPS.
    public let orgURL: URL
    /// The app's client id.
    public let oidcClientId: String

    /// Names an org and an app. Nothing is checked until the org is used.
    public init(orgURL: URL, oidcClientId: String) {
        self.orgURL = orgURL
        self.oidcClientId = oidcClientId
    }
}

/// The name that the README of Okta's SDK gives ``DeviceAuthenticatorConfig``.
public typealias AuthenticatorConfig = DeviceAuthenticatorConfig

/// Where the org sends pushes. Never make one up: Okta hands it to the org's real push provider.
public enum DeviceToken: Sendable {
    /// No token: the org pushes nothing, and challenges are pulled.
    case empty
    /// An APNs token.
    case tokenData(Data)
    /// A token that is already text, as FCM's are.
    case tokenString(String)

    var text: String {
        switch self {
        case .empty: ""
        case .tokenData(let data): data.hex
        case .tokenString(let text): text
        }
    }
}

extension DeviceToken: CustomStringConvertible, CustomReflectable {
    /// `<secret>`, or `empty`. Whoever has a push token can address the device, so it is never printed.
    public var description: String { text.isEmpty ? "empty" : "<secret>" }
    /// Shows nothing of the token to `dump`.
    public var customMirror: Mirror { Mirror(self, children: []) }
}

/// What protects the user-verification key, in the place of Face ID.
public struct BiometricEnrollmentSettings: Sendable, Hashable {
    let protection: KeyProtection

    /// The user-verification key is protected by a PIN of its own.
    public static let pin = Self(protection: .applicationPIN)
    /// A security key, by its PIN or its fingerprint reader.
    public static let securityKey = Self(protection: .securityKey)
    /// A security key, by its fingerprint reader alone.
    public static let fingerprint = Self(protection: .fingerprint)
    /// The protection that is used if none is named: ``securityKey``.
    public static let `default` = securityKey
}

/// The settings of a new enrollment.
public struct EnrollmentParameters: Sendable {
    let deviceToken: DeviceToken
    package private(set) var verification: BiometricEnrollmentSettings?
    private(set) var takesCIBA = false

    /// Parameters for an enrollment without CIBA, and by default without user verification.
    public init(deviceToken: DeviceToken = .empty, enableUserVerification: Bool = false) {
        self.deviceToken = deviceToken
        verification = enableUserVerification ? .default : nil
    }

    /// Parameters for an enrollment that the org pushes to through this APNs token.
    public init(deviceToken: Data, enableUserVerification: Bool = false) {
        self.init(deviceToken: .tokenData(deviceToken), enableUserVerification: enableUserVerification)
    }

    /// Whether to enroll a user-verification key too.
    public mutating func enableUserVerification(
        enable: Bool, userVerificationSettings: BiometricEnrollmentSettings = .default
    ) {
        verification = enable ? userVerificationSettings : nil
    }

    /// Whether to take CIBA challenges as well as sign-ins.
    public mutating func enableCIBATransactions(enable: Bool) { takesCIBA = enable }
}
