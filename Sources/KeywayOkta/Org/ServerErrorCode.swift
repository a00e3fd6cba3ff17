/// One of Okta's error codes, such as `E0000154`.
public struct ServerErrorCode: RawRepresentable, Sendable, Hashable {
    /// The code as Okta sends it.
    public let rawValue: String

    /// Wraps any of Okta's codes, whether or not it has a name here.
    public init(rawValue: String) { self.rawValue = rawValue }

    /// The org has no such thing for this user.
    public static let resourceNotFound = Self(rawValue: "E0000007")
    /// The org knows no such path.
    public static let enrollmentNotFound = Self(rawValue: "E0000008")
    /// The access token is bad, or the device's proof is stale.
    public static let invalidToken = Self(rawValue: "E0000011")
    /// The org lacks the feature.
    public static let featureNotEnabled = Self(rawValue: "E0000015")
    /// An admin suspended the device.
    public static let deviceSuspended = Self(rawValue: "E0000152")
    /// The device was deleted.
    public static let deviceDeleted = Self(rawValue: "E0000153")
    /// The enrollment was reset or removed.
    public static let enrollmentDeleted = Self(rawValue: "E0000154")
    /// The user is not active.
    public static let userSuspended = Self(rawValue: "E0000155")
    /// The user was deleted.
    public static let userDeleted = Self(rawValue: "E0000156")
    /// The org requires a user-verification key.
    public static let biometricKeyEnrollmentComplianceError = Self(rawValue: "E0000158")
    /// The enrollment is suspended.
    public static let enrollmentSuspended = Self(rawValue: "E0000180")
    /// The sign-in came from an origin that the org does not trust.
    public static let phishingAttemptDetected = Self(rawValue: "E0000212")

    /// What the code says of the enrollment; nil if nothing.
    var state: EnrollmentState? {
        switch self {
        case .deviceSuspended, .userSuspended, .enrollmentSuspended: .suspended
        case .deviceDeleted, .enrollmentDeleted: .reset
        case .enrollmentNotFound, .userDeleted: .deleted
        default: nil
        }
    }
}

/// What the org last said of an enrollment. No state makes Keyway remove a key.
public enum EnrollmentState: String, Sendable {
    /// The enrollment is in use.
    case active
    /// The user, the device or the enrollment is suspended, which an admin can undo.
    case suspended
    /// The device or the enrollment was removed; the user can enroll again.
    case reset
    /// The user is gone, or the org does not know the enrollment's address.
    case deleted
}
