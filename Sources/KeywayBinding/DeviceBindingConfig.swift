import FoundationEssentials
import KeywayVault

/// How one operation binds, signs or migrates. Change it in the closure that is given it, and not afterwards.
public final class DeviceBindingConfig: @unchecked Sendable {
    /// The `iss` claim, which must be among the node's Application IDs. By default it is the one that the key was
    /// bound with, or else the program's name.
    public var applicationId: String?
    /// What the server lists this machine as; by default its host name.
    public var deviceName = Machine.name
    /// More claims to sign: strings, numbers, booleans, arrays and dictionaries. They are not sent when binding.
    public var claims: [String: Any] = [:]
    /// Asks for an application PIN.
    public var pinCollector: any PinCollector = DefaultPinCollector()
    /// Whether signing may turn to a spare with weaker protection after a sign-in with the current key has failed.
    /// Set it only if the user agrees.
    public var allowsWeakerKey = false
    /// Chooses among several users' keys.
    public var userKeySelector: any UserKeySelector = DefaultUserKeySelector()
    /// Where keys are kept.
    public var userKeyStorage = UserKeyStorageConfig()
    /// Takes the place of the authenticator that ``deviceBindingAuthenticationType`` calls for.
    public var deviceAuthenticator: (any DeviceAuthenticator)?
    /// Settings for the authenticator that the type calls for.
    public var authenticatorConfig: (any AuthenticatorConfig)?
    /// How a new key is protected. It starts as what the server asks for.
    public var deviceBindingAuthenticationType = DeviceBindingAuthenticationType.none
    /// The proof that the server demands of where the key is kept.
    public var attestation = Attestation.none
    /// The seconds that the user has, and that the JWS stays valid. It starts as the server's.
    public var timeout = 60
    /// Gives the JWS's `iat` claim. It is called once the user has answered.
    public var issueTime: () -> Date = { Date() }
    /// Gives the JWS's `nbf` claim.
    public var notBeforeTime: () -> Date = { Date() }
    /// Gives the JWS's `exp` claim, from ``timeout``.
    public var expirationTime: (Int) -> Date = { Date(timeIntervalSinceNow: TimeInterval($0)) }
    /// How security keys are reached. It starts as the journey's.
    public var keys = KeyAccess()
    /// Takes notes on the operation.
    public var logger: Logger?

    /// Takes the place of every collector.
    package var applicationPIN: ApplicationPIN?
    /// Takes the place of the selector: a user's name or id, or the kid of any key, a spare included.
    package var account: String?

    init() {}

    func authenticator(for type: DeviceBindingAuthenticationType) throws -> any DeviceAuthenticator {
        if let deviceAuthenticator { return deviceAuthenticator }
        let biometric = authenticatorConfig as? BiometricAuthenticatorConfig ?? BiometricAuthenticatorConfig()
        return switch try type.protection() {
        case .unprotected: NoneAuthenticator()
        case .applicationPIN: AppPinAuthenticator(config: authenticatorConfig as? AppPinConfig ?? AppPinConfig())
        case .fingerprint: BiometricOnlyAuthenticator(config: biometric)
        case .securityKey: BiometricDeviceCredentialAuthenticator(config: biometric)
        }
    }

    /// How to ask `user` for a PIN or a security key. The settings of an `AppPinConfig` override this configuration's.
    func unlocker(for user: String, prompt: Prompt, own: AppPinConfig? = nil) -> Unlocker {
        let settings = own ?? authenticatorConfig as? AppPinConfig ?? AppPinConfig()
        nonisolated(unsafe) let collector = settings.pinCollector ?? pinCollector
        let shown = settings.prompt ?? prompt
        let pin =
            collector is DefaultPinCollector
            ? ApplicationPIN.terminal(for: "the bound key of \(user)", tries: settings.pinRetry)
            : ApplicationPIN(tries: settings.pinRetry) { _ in
                try await completion { answer in
                    Task { @MainActor in collector.collectPin(prompt: shown, completion: answer) }
                }
            }
        return Unlocker(keys: keys, pin: applicationPIN ?? pin)
    }

    /// Shows the user a note on the keys, and logs it.
    func tell(_ message: String) {
        logger?.warn(message)
        keys.interaction.notify(InteractionEvent(.binding, message))
    }

    /// Has the selector choose among several users' keys.
    func select(from keys: [UserKey], prompt: Prompt) async throws -> UserKey? {
        if let standard = userKeySelector as? DefaultUserKeySelector { return try await standard.choose(from: keys) }
        // On a task of its own, so that a selector which ignores cancellation cannot outlast the timeout.
        let choice = Task { await userKeySelector.selectKey(userKeys: keys, prompt: prompt) }
        defer { choice.cancel() }
        return try await completion { done in Task { done(await choice.value) } }
    }
}

/// Whether the server demands proof of where a key is kept.
public enum Attestation: Sendable {
    /// The server demands no proof.
    case none
    /// The server demands an Android key attestation chain.
    case android
}
