import FoundationEssentials

/// Makes a key, guards it, and releases it. Implement it to keep keys elsewhere, such as in a TPM.
///
/// Its methods run on any thread, and are cancelled when the operation times out. Throw a ``DeviceBindingStatus`` to
/// choose what the server is told.
public protocol DeviceAuthenticator {
    /// The kind of protection that the authenticator gives its keys. It is stored with each key.
    func type() -> DeviceBindingAuthenticationType
    /// Makes a key, ready to sign. It must leave the user's former key alone.
    func register() async throws -> KeyPair
    /// Releases the key that ``register()`` made under `keyTag`.
    func authenticate(keyTag: String) async -> Result<KeyPair, any Error>

    /// Whether the authenticator can bind a key on this machine. By default it can, unless attestation is demanded.
    func isSupported(attestation: Attestation) -> Bool
    /// Gives the authenticator the server's prompt, before it asks the user for anything.
    func setPrompt(_ prompt: Prompt)
    /// A check on top of the one for reserved names, which always applies.
    func validateCustomClaims(_ customClaims: [String: Any]) -> Bool
    /// The JWS. The default is what the nodes expect.
    func sign(params: SigningParameters) async throws -> String
    /// Discards a key whose binding failed, or the user's former key once the server is seen to hold the new one.
    func deleteKeys(keyTag: String) async throws
}

extension DeviceAuthenticator {
    /// By default, an authenticator is supported unless attestation is demanded.
    public func isSupported(attestation: Attestation) -> Bool { attestation == .none }
    /// By default, the prompt is ignored.
    public func setPrompt(_ prompt: Prompt) {}
    /// By default, all claims are accepted.
    public func validateCustomClaims(_ customClaims: [String: Any]) -> Bool { true }
    /// By default, the JWS is that of ``SigningParameters/jws()``.
    public func sign(params: SigningParameters) async throws -> String { try await params.jws() }
    /// By default, nothing is discarded.
    public func deleteKeys(keyTag: String) async throws {}
}

/// All that goes into a JWS.
public struct SigningParameters: Sendable {
    /// The key that signs.
    public let keyPair: KeyPair
    /// The key's description, which gives the `kid` header and the `sub` claim.
    public let userKey: UserKey
    /// The server's challenge.
    public let challenge: String
    /// The application id, which is signed as the `iss` claim.
    public let applicationId: String
    /// When the JWS is issued, which is signed as the `iat` claim.
    public let issueTime: Date
    /// When the JWS becomes valid, which is signed as the `nbf` claim.
    public let notBeforeTime: Date
    /// When the JWS expires, which is signed as the `exp` claim.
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
