import FoundationEssentials

/// Takes one of the key names, unchanged; nil or any other text cancels.
public typealias WebAuthnCredentialsSelectionCallback = @Sendable (_ selectedKeyName: String?) -> Void

/// Lets the user choose among accounts in a sign-in without a user name.
@MainActor
public protocol PlatformAuthenticatorAuthenticationDelegate: AnyObject {
    /// Called even if only one credential fits. The names are sorted, and no two are the same.
    func selectCredential(keyNames: [String], selectionCallback: @escaping WebAuthnCredentialsSelectionCallback)
}

/// Asks for an assertion: the WebAuthn Authentication node.
public final class WebAuthnAuthenticationCallback: WebAuthnCallback, @unchecked Sendable {
    private struct Reference {
        weak var delegate: (any PlatformAuthenticatorAuthenticationDelegate)?
    }

    private let reference = Locked(Reference())

    /// Chooses among accounts; it is held weakly. Without one, the journey's `UserInteraction` does.
    public var delegate: (any PlatformAuthenticatorAuthenticationDelegate)? {
        get { reference.value.delegate }
        set { reference.withLock { $0.delegate = newValue } }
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
            let options = try options
            var keys = keys
            if let delegate {
                keys.interaction = DelegatedChoice(base: keys.interaction, delegate: delegate)
                keys.offersOnlyAccount = options.allowCredentials.isEmpty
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

    /// Gets the assertion, and calls one of the handlers on the main actor. Cancel the task to end the ceremony.
    @discardableResult
    public func authenticate(
        node: (any Node)? = nil, window: AnyObject? = nil, preferImmediatelyAvailableCredentials: Bool = false,
        usePasskeysIfAvailable: Bool = false, onSuccess: @escaping @MainActor (String) -> Void,
        onError: @escaping @MainActor (any Error) -> Void
    ) -> Task<Void, Never> {
        start(onSuccess, onError) {
            try await self.authenticate(
                node: node, preferImmediatelyAvailableCredentials: preferImmediatelyAvailableCredentials,
                usePasskeysIfAvailable: usePasskeysIfAvailable)
        }
    }
}

/// Sends the choice of an account to the callback's delegate, and every other prompt to the journey's interaction.
private struct DelegatedChoice: ForwardingInteraction {
    let base: any UserInteraction
    nonisolated(unsafe) let delegate: any PlatformAuthenticatorAuthenticationDelegate

    func chooseAccount(from accounts: [Account], relyingPartyID: String) async throws -> Account? {
        // Ping's names end in the time of registration. A key does not store that, so equal names get the user id.
        let names = accounts.map { Account(id: $0.id, name: $0.displayName, displayName: $0.name) }.labels
        let chosen: String? = try await completion { answer in
            Task { @MainActor in delegate.selectCredential(keyNames: names.sorted(), selectionCallback: answer) }
        }
        guard let index = chosen.flatMap(names.firstIndex) else {
            throw KeywayError(.declined, "no account was chosen")
        }
        return accounts[index]
    }
}
