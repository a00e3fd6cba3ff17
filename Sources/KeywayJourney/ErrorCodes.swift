extension KeywayError.Code {
    /// The server said no: a wrong password, an unknown journey, a request that it does not allow.
    public static let journeyRefused = Self("journeyRefused", .refused)
    /// The journey, or the link that resumes it, is too old. Start again.
    public static let journeyExpired = Self("journeyExpired", .refused)
    /// The server has no such realm.
    public static let unknownRealm = Self("unknownRealm", .refused)
    /// There is no session, or the server no longer knows it.
    public static let invalidSession = Self("invalidSession", .refused)
    /// The server failed, or what answered is not PingAM.
    public static let journeyServerError = Self("journeyServerError", .failure)

    /// The server keeps sending the same step.
    package static let journeyStalled = Self("journeyStalled", .failure)
    /// The journey goes on only from a link that the server has sent to the user.
    package static let journeySuspended = Self("journeySuspended", .failure)
    package static let unhandledCallback = Self("unhandledCallback", .failure)
    package static let answerNeeded = Self("answerNeeded", .input)
}
