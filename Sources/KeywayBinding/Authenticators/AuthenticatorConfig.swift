/// Settings for one of Keyway's authenticators.
public protocol AuthenticatorConfig {
    /// Takes the authenticator's notes.
    var logger: Logger? { get }
    /// The `keyTag` of new keys; by default their `kid`. It is only a label.
    var keyTag: String? { get }
    /// The size of new keys. Only 256 is supported.
    var keySizeInBits: Int { get }
}

/// Settings for ``AppPinAuthenticator``.
public struct AppPinConfig: AuthenticatorConfig {
    /// Takes the authenticator's notes.
    public var logger: Logger?
    /// Takes the place of the server's prompt.
    public var prompt: Prompt?
    /// How often one operation asks for the PIN before it fails as `unAuthorize`.
    public var pinRetry: Int
    /// The `keyTag` of new keys.
    public var keyTag: String?
    /// The size of new keys. Only 256 is supported.
    public var keySizeInBits: Int
    /// Takes the place of the operation's collector.
    public var pinCollector: (any PinCollector)?

    /// Makes the settings for an application PIN. By default it allows three tries, and uses the operation's prompt and
    /// collector.
    public init(
        logger: Logger? = nil, prompt: Prompt? = nil, pinRetry: Int = 3, keyTag: String? = nil,
        keySizeInBits: Int = 256, pinCollector: (any PinCollector)? = nil
    ) {
        (self.logger, self.prompt, self.pinRetry) = (logger, prompt, pinRetry)
        (self.keyTag, self.keySizeInBits, self.pinCollector) = (keyTag, keySizeInBits, pinCollector)
    }
}

/// Settings for the two authenticators that use a security key.
public struct BiometricAuthenticatorConfig: AuthenticatorConfig, Sendable {
    /// Takes the authenticator's notes.
    public var logger: Logger?
    /// The `keyTag` of new keys.
    public var keyTag: String?
    /// The size of new keys. Only 256 is supported.
    public var keySizeInBits: Int

    /// Settings for a security key's authenticator. Each has a default.
    public init(logger: Logger? = nil, keyTag: String? = nil, keySizeInBits: Int = 256) {
        (self.logger, self.keyTag, self.keySizeInBits) = (logger, keyTag, keySizeInBits)
    }
}
