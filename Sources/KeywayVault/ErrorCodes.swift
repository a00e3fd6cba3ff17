extension KeywayError.Code {
    /// A signing key is sealed under a PIN, and there is no way to get it.
    public static let applicationPINRequired = Self("applicationPINRequired", .verification)
    /// The PIN of a signing key was wrong on every try. The key is kept.
    public static let wrongApplicationPIN = Self("wrongApplicationPIN", .verification)
    /// A stored signing key was changed or damaged, and cannot be used.
    public static let damagedSigningKey = Self("damagedSigningKey", .failure)
    /// The server may hold any of several earlier keys, and a further one would displace one of them.
    public static let tooManyUnconfirmedKeys = Self("tooManyUnconfirmedKeys", .excluded)
}
