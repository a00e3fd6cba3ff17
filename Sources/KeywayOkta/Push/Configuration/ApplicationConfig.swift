/// The platform that this machine declares. Okta knows no Linux, so the org lists the machine as one of these, and
/// applies its device policies for that platform.
public enum DevicePlatform: String, Sendable {
    /// iOS, which Okta's own SDK declares when it enrolls without a push token.
    case iOS = "IOS"
    /// Android. Whether Okta takes it without a push token is unconfirmed.
    case android = "ANDROID"
}

/// The APNs environment that a push token belongs to.
public enum APSEnvironment: String, Sendable {
    /// Apple's production service, which is the default.
    case production
    /// Apple's sandbox push service, for development builds.
    case development
}

/// What the org is told about the program, and how Keyway reaches its files and the user.
///
/// ``DeviceAuthenticatorBuilder/create()`` takes a copy, so later changes have no effect.
public final class ApplicationConfig {
    /// Settings for push delivery.
    public struct PushSettings: Sendable {
        /// Sent when the platform is iOS.
        public var apsEnvironment = APSEnvironment.production
    }

    /// The program's name, which the org gets as the bundle id.
    public let applicationName: String
    /// The program's version.
    public let applicationVersion: String
    /// A stable id of this installation. By default it is random, and differs from org to org.
    public let applicationInstallationId: String?
    /// Settings for push delivery.
    public var pushSettings = PushSettings()
    /// The platform to declare, which must be set to enroll. There is no default, because Linux is not a choice.
    public var platform: DevicePlatform?
    /// The name in the org's device list. By default the host name, marked as Linux.
    public var displayName: String?
    /// Where enrollments and keys are kept; nil for Keyway's data folder.
    public var dataFolder: String?
    /// A PEM file of roots to trust besides the system's.
    public var caFile: String?
    /// How a security key that protects a user-verification key is reached.
    public var keys = KeyAccess()
    /// Where the PIN of a user-verification key comes from; nil for the terminal.
    public var applicationPIN: ApplicationPIN?
    /// How long one request to the org may take.
    public var requestTimeout = Duration.seconds(30)

    /// The APNs environment of the push token: a short way to write `pushSettings.apsEnvironment`.
    public var apsEnvironment: APSEnvironment {
        get { pushSettings.apsEnvironment }
        set { pushSettings.apsEnvironment = newValue }
    }

    /// Describes the program. The two group ids are ignored: on Linux,
    /// programs share enrollments by sharing a ``dataFolder``.
    public init(
        applicationName: String, applicationVersion: String, applicationGroupId: String? = nil,
        keychainGroupId: String? = nil, applicationInstallationId: String? = nil, platform: DevicePlatform? = nil
    ) {
        self.applicationName = applicationName
        self.applicationVersion = applicationVersion
        self.applicationInstallationId = applicationInstallationId
        self.platform = platform
    }
}
