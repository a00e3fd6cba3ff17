extension KeywayError.Code {
    /// The authorization server said no. The message ends with its OAuth error, such as `invalid_grant`.
    public static let oauthRefused = Self("oauthRefused", .refused)
    /// The authorization server is failing, or limits the rate of requests. A later try may work.
    public static let oauthUnavailable = Self("oauthUnavailable", .failure)
    /// The reply is not what OAuth promises, so something else may have answered in the server's place.
    public static let oauthBadReply = Self("oauthBadReply", .failure)
    /// The reply points to another origin, or its `state` or ID token belongs to another sign-in. Nothing of it was used.
    public static let untrustedReply = Self("untrustedReply", .refused)
    /// The app needs the user's consent, which was not given.
    public static let consentNeeded = Self("consentNeeded", .refused)
    /// The access token has expired and cannot be refreshed.
    public static let tokenExpired = Self("tokenExpired", .refused)
    /// The token file's tokens have been revoked.
    public static let tokenRevoked = Self("tokenRevoked", .refused)
    /// Another program kept a token file locked for longer than the timeout.
    public static let tokenFileLocked = Self("tokenFileLocked", .failure)
    /// A token file cannot be written.
    package static let tokenFileUnwritable = Self("tokenFileUnwritable", .failure)
}
