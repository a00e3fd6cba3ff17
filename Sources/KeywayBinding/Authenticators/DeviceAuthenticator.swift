import FoundationEssentials

/// Makes a key, guards it, and releases it. Implement it to keep keys elsewhere, such as in a TPM.
///
/// Its methods run on any thread, and are cancelled when the operation times out. Throw a ``DeviceBindingStatus`` to
/// choose what the server is told.
public protocol DeviceAuthenticator {
    /// What releases its keys. It is stored with each.
    func type() -> DeviceBindingAuthenticationType
    /// Makes a key, ready to sign. It must leave the user's former key alone.
    func register() async throws -> KeyPair
    /// Releases the key that ``register()`` made under `keyTag`.
    func authenticate(keyTag: String) async -> Result<KeyPair, any Error>

    /// Whether it can bind here. By default it can, unless attestation is demanded.
    func isSupported(attestation: Attestation) -> Bool
    /// Gives it the server's words, before it asks the user for anything.
    func setPrompt(_ prompt: Prompt)
    /// A check on top of the one for reserved names, which always applies.
    func validateCustomClaims(_ customClaims: [String: Any]) -> Bool
    /// The JWS. The default is what the nodes expect.
    func sign(params: SigningParameters) async throws -> String
    /// Discards a key that has been replaced, or whose binding failed.
    func deleteKeys(keyTag: String) async throws
}

extension DeviceAuthenticator {
    /// True unless attestation is demanded.
    public func isSupported(attestation: Attestation) -> Bool { attestation == .none }
    /// Does nothing.
    public func setPrompt(_ prompt: Prompt) {}
    /// True.
    public func validateCustomClaims(_ customClaims: [String: Any]) -> Bool { true }
    /// The same as ``SigningParameters/jws()``.
    public func sign(params: SigningParameters) async throws -> String { try await params.jws() }
    /// Does nothing.
    public func deleteKeys(keyTag: String) async throws {}
}

/// All that goes into a JWS.
public struct SigningParameters: Sendable {
    /// The key that signs.
    public let keyPair: KeyPair
    /// Gives `kid` and `sub`.
    public let userKey: UserKey
    /// The server's challenge.
    public let challenge: String
    /// `iss`.
    public let applicationId: String
    /// `iat`.
    public let issueTime: Date
    /// `nbf`.
    public let notBeforeTime: Date
    /// `exp`.
    public let expiration: Date
    /// The program's own claims.
    public let customClaims: [String: JSONValue]
    /// Whether the key is new to the server, so that the header must carry it.
    public let isBinding: Bool

    /// A compact ES256 JWS.
    public func jws() async throws -> String {
        var claims = customClaims
        claims["sub"] = JSONValue(userKey.userId)
        claims["challenge"] = JSONValue(challenge)
        claims["iss"] = JSONValue(applicationId)
        for (name, time) in [("iat", issueTime), ("nbf", notBeforeTime), ("exp", expiration)] {
            guard let seconds = Int(exactly: time.timeIntervalSince1970.rounded(.down)) else {
                throw KeywayError(.invalidInput, "the time for \(name) is out of range")
            }
            claims[name] = JSONValue(seconds)
        }
        if isBinding { claims["platform"] = "linux" }
        return try await keyPair.jws(kid: userKey.kid, claims: JSONValue(claims), carryingKey: isBinding)
    }
}
