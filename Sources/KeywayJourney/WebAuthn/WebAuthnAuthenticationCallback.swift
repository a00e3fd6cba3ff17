import FoundationEssentials

/// Takes one of the key names, unchanged; nil or any other text cancels.
public typealias WebAuthnCredentialsSelectionCallback = @Sendable (_ selectedKeyName: String?) -> Void

/// Lets the user choose among accounts in a sign-in without a user name.
public protocol PlatformAuthenticatorAuthenticationDelegate: AnyObject {
    /// Called, on any thread, only when several credentials fit. The names are sorted, and no two are the same.
    func selectCredential(keyNames: [String], selectionCallback: @escaping WebAuthnCredentialsSelectionCallback)
}

/// Lets the user choose among accounts, in a class that runs on the main actor. It is the counterpart of
/// ``PlatformAuthenticatorAuthenticationDelegate`` for ``WebAuthnAuthenticationCallback/mainActorDelegate``.
@MainActor
public protocol MainActorAuthenticationDelegate: AnyObject, Sendable {
    /// Called only when several credentials fit. The names are sorted, and no two are the same.
    func selectCredential(keyNames: [String], selectionCallback: @escaping WebAuthnCredentialsSelectionCallback)
}

/// Asks for an assertion: the WebAuthn Authentication node.
public final class WebAuthnAuthenticationCallback: WebAuthnCallback, @unchecked Sendable {
    private struct Reference {
        weak var delegate: (any PlatformAuthenticatorAuthenticationDelegate)?
        weak var mainActorDelegate: (any MainActorAuthenticationDelegate)?
    }

    private let reference = Locked(Reference())

    /// Chooses among accounts; it is held weakly. Without one, the journey's `UserInteraction` does.
    public var delegate: (any PlatformAuthenticatorAuthenticationDelegate)? {
        get { reference.value.delegate }
        set { reference.withLock { $0.delegate = newValue } }
    }

    /// Chooses among accounts on the main actor, in place of ``delegate``; it is held weakly.
    public var mainActorDelegate: (any MainActorAuthenticationDelegate)? {
        get { reference.value.mainActorDelegate }
        set { reference.withLock { $0.mainActorDelegate = newValue } }
    }

    /// What the server asks for. Throws if that cannot be read.
    public var options: RequestOptions {
        get throws { try RequestOptions(standardOptions()) }
    }

    /// Gets the assertion, and gives the outcome for the HiddenValueCallback.
    ///
    /// - Parameters:
    ///   - node: the step. If it is given, the outcome or the error is put into it: submit it either way.
    ///   - window: ignored; it is here so that iOS code compiles.
    ///   - preferImmediatelyAvailableCredentials: keeps to attached keys, whatever `usePasskeysIfAvailable` says.
    ///   - usePasskeysIfAvailable: whether a phone among the journey's sources is offered.
    @discardableResult
    public func authenticate(
        node: (any Node)? = nil, window: AnyObject? = nil, preferImmediatelyAvailableCredentials: Bool = false,
        usePasskeysIfAvailable: Bool = false
    ) async throws -> String {
        let offersPhone = usePasskeysIfAvailable && !preferImmediatelyAvailableCredentials
        return try await perform(in: node, offeringPhone: offersPhone) { origin, keys in
            var keys = keys
            if delegate != nil || mainActorDelegate != nil {
                keys.interaction = DelegatedChoice(user: keys.interaction, callback: self)
            }
            let signed = try await WebAuthnClient(origin: origin, keys: keys).assert(options)
            // The handle is already the server's text for the user, and is not encoded again.
            let handle = signed.userHandle.flatMap { String(validating: $0, as: UTF8.self) }
            let parts = [
                String(decoding: signed.clientDataJSON, as: UTF8.self), signed.authenticatorData.signedDecimals,
                signed.signature.signedDecimals, signed.id.base64URL, handle,
            ]
            return (parts.compactMap { $0 }, signed.authenticatorAttachment)
        }
    }

    /// Gets the assertion, and calls one of the handlers on any thread. Cancel the task to end the ceremony.
    @discardableResult
    public func authenticate(
        node: (any Node)? = nil, window: AnyObject? = nil, preferImmediatelyAvailableCredentials: Bool = false,
        usePasskeysIfAvailable: Bool = false, onSuccess: @escaping @Sendable (String) -> Void,
        onError: @escaping @Sendable (any Error) -> Void
    ) -> Task<Void, Never> {
        start(
            {
                try await self.authenticate(
                    node: node, preferImmediatelyAvailableCredentials: preferImmediatelyAvailableCredentials,
                    usePasskeysIfAvailable: usePasskeysIfAvailable)
            }, onSuccess, onError)
    }

    /// Gets the assertion, and calls one of the handlers on the main actor. Cancel the task to end the ceremony.
    @discardableResult
    public func authenticate(
        node: (any Node)? = nil, window: AnyObject? = nil, preferImmediatelyAvailableCredentials: Bool = false,
        usePasskeysIfAvailable: Bool = false, onMainSuccess: @escaping @MainActor (String) -> Void,
        onMainError: @escaping @MainActor (any Error) -> Void
    ) -> Task<Void, Never> {
        start(
            {
                try await self.authenticate(
                    node: node, preferImmediatelyAvailableCredentials: preferImmediatelyAvailableCredentials,
                    usePasskeysIfAvailable: usePasskeysIfAvailable)
            }, { await onMainSuccess($0) }, { await onMainError($0) })
    }
}

/// Sends the choice of an account to the callback's delegate, and every other prompt to the journey's interaction.
private struct DelegatedChoice: UserInteraction {
    let user: any UserInteraction
    let callback: WebAuthnAuthenticationCallback

    var isInteractive: Bool { user.isInteractive }
    var hasStoredPIN: Bool { user.hasStoredPIN }
    var wantedAccount: String? { user.wantedAccount }

    func notify(_ event: InteractionEvent) { user.notify(event) }

    func pin(for request: PINRequest) async throws -> String? { try await user.pin(for: request) }

    func chooseAccount(from accounts: [Account], relyingPartyID: String) async throws -> Account? {
        let (delegate, mainActorDelegate) = (callback.delegate, callback.mainActorDelegate)
        guard delegate != nil || mainActorDelegate != nil else {
            return try await user.chooseAccount(from: accounts, relyingPartyID: relyingPartyID)
        }
        // Ping's names end in the time of registration. A key does not store that, so equal names get the user id.
        let names = accounts.map { Account(id: $0.id, name: $0.displayName, displayName: $0.name) }.labels
        let chosen = try await completion { (answer: @escaping WebAuthnCredentialsSelectionCallback) in
            if let mainActorDelegate {
                Task { await mainActorDelegate.selectCredential(keyNames: names.sorted(), selectionCallback: answer) }
            } else {
                delegate?.selectCredential(keyNames: names.sorted(), selectionCallback: answer)
            }
        }
        guard let index = chosen.flatMap(names.firstIndex) else {
            throw KeywayError(.declined, "no account was chosen")
        }
        return accounts[index]
    }
}
