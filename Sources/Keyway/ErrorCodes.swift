extension KeywayError.Code {
    private static func notAllowed(_ name: String, _ category: KeywayError.Category) -> Self {
        Self(name, category, exception: "NotAllowedError")
    }

    /// No key is attached.
    public static let noKey = notAllowed("noKey", .noKey)
    /// The key was pulled out or lifted off the reader.
    public static let keyRemoved = notAllowed("keyRemoved", .noKey)
    /// A key is there, and this user may not open it.
    public static let noPermission = notAllowed("noPermission", .noKey)
    /// Another program is using the key.
    public static let keyBusy = notAllowed("keyBusy", .noKey)
    /// The smart-card service, which NFC needs, is not installed or not running.
    public static let smartCardServiceUnavailable = notAllowed("smartCardServiceUnavailable", .noKey)
    /// The key cannot do something that was required. When registering, the exception is `ConstraintError`.
    public static let missingCapability = notAllowed("missingCapability", .noKey)
    /// The key and the server have no algorithm in common.
    public static let noSharedAlgorithm = Self("noSharedAlgorithm", .noKey, exception: "NotSupportedError")
    /// The key has no room for another credential or fingerprint.
    public static let keyFull = Self("keyFull", .noKey, exception: "ConstraintError")
    /// The key answered with nonsense, or with an error that has no better name.
    public static let keyFault = Self("keyFault", .failure, exception: "UnknownError")
    /// The key holds a credential from the exclude list, or a passkey for the same user id that may not be replaced.
    public static let alreadyRegistered = Self("alreadyRegistered", .excluded, exception: "InvalidStateError")
    /// Several accounts fit, and nobody chose one.
    public static let accountChoiceNeeded = notAllowed("accountChoiceNeeded", .input)
    /// Several keys are attached, and nobody chose one.
    public static let keyChoiceNeeded = notAllowed("keyChoiceNeeded", .input)
    /// The key's PIN is needed, and there is no way to get it.
    public static let pinRequired = notAllowed("pinRequired", .verification)
    /// The PIN is wrong.
    public static let wrongPIN = notAllowed("wrongPIN", .verification)
    /// Three wrong PINs in a row: the key takes no more until it is plugged in again.
    public static let pinTemporarilyBlocked = notAllowed("pinTemporarilyBlocked", .verification)
    /// No tries are left. Only a reset helps, and it erases every credential.
    public static let pinBlocked = notAllowed("pinBlocked", .verification)
    /// Verification is needed, and the key has no PIN.
    public static let pinNotSet = notAllowed("pinNotSet", .verification)
    /// The key takes nothing more until its PIN is changed.
    public static let pinChangeRequired = notAllowed("pinChangeRequired", .verification)
    /// The new PIN breaks one of the key's rules.
    public static let pinRejected = notAllowed("pinRejected", .input)
    /// The key did not recognise a finger, or did not say that it verified the user.
    public static let verificationFailed = notAllowed("verificationFailed", .verification)
}
