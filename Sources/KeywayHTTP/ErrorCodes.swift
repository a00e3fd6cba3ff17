extension KeywayError.Code {
    /// The URL is neither HTTPS nor plain HTTP on loopback. Nothing was sent.
    public static let urlRefused = Self("urlRefused", .input)
    /// No connection could be made. Nothing was sent.
    public static let serverUnreachable = Self("serverUnreachable", .failure, exception: "NetworkError")
    /// The server's certificate is not trusted, or is for another name. Nothing was sent.
    public static let untrustedCertificate = Self("untrustedCertificate", .failure, exception: "NetworkError")
    /// The connection broke before the whole answer came. The server may have acted on the request.
    public static let connectionLost = Self("connectionLost", .failure, exception: "NetworkError")
    /// The answer did not come in time. The server may have acted on the request.
    public static let serverTimedOut = Self("serverTimedOut", .failure, exception: "NetworkError")
    /// The answer is larger than Keyway accepts. The server may have acted on the request.
    public static let responseTooLarge = Self("responseTooLarge", .failure, exception: "NetworkError")
}

extension KeywayError {
    /// Whether ``HTTPClient/send(_:)`` failed before any of the request left, so that sending it again is safe.
    package var wasNeverSent: Bool { [.urlRefused, .serverUnreachable, .untrustedCertificate].contains(code) }
}
