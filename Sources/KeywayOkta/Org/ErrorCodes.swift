extension KeywayError.Code {
    /// The org said no. The message ends with Okta's own code.
    public static let oktaRefused = Self("oktaRefused", .refused)
    /// The org is failing, or limits the rate of requests. A later try may work.
    public static let oktaUnavailable = Self("oktaUnavailable", .failure)
    /// The org's reply cannot be read, or names an address outside the org.
    public static let oktaBadReply = Self("oktaBadReply", .failure)
    /// The org has no custom authenticator that Keyway can honestly enroll in.
    public static let oktaUnsuitableOrg = Self("oktaUnsuitableOrg", .refused)
    /// This machine has no such enrollment.
    public static let noEnrollment = Self("noEnrollment", .noCredential)
    /// No challenge with this id is waiting.
    public static let noChallenge = Self("noChallenge", .noCredential)
    /// A challenge failed a check, so nothing of it is shown.
    public static let untrustedChallenge = Self("untrustedChallenge", .refused)
    /// The time to answer a challenge has run out.
    public static let challengeExpired = Self("challengeExpired", .declined)
    /// An answer to this challenge has been sent before, and may have arrived.
    public static let challengeAlreadyAnswered = Self("challengeAlreadyAnswered", .input)
    /// The challenge asks for a number to be picked, so it can only be denied.
    public static let numberChallenge = Self("numberChallenge", .failure)
    /// The challenge requires user verification, and the enrollment has no key for it.
    public static let noVerificationKey = Self("noVerificationKey", .verification)
}
