extension KeywayError.Code {
    /// A system call or a C library failed.
    public static let system = Self("system", .failure, exception: "UnknownError")
    /// A library that is loaded on first use is not installed.
    public static let missingLibrary = Self("missingLibrary", .failure, exception: "UnknownError")
    /// The input cannot be decoded.
    public static let malformedInput = Self("malformedInput", .input, exception: "EncodingError")
    /// The input can be decoded, but a value is missing or not allowed.
    public static let invalidInput = Self("invalidInput", .input, exception: "TypeError")
    /// The input is larger, longer or deeper than Keyway accepts.
    public static let limitExceeded = Self("limitExceeded", .input, exception: "TypeError")
    /// The operation did not finish before its deadline.
    public static let timedOut = Self("timedOut", .declined, exception: "NotAllowedError")
    /// The user dismissed a prompt or refused on the key.
    public static let declined = Self("declined", .declined, exception: "NotAllowedError")
    /// The task was cancelled.
    public static let cancelled = Self("cancelled", .interrupted, exception: "AbortError")
}
