import FoundationEssentials

/// Asks for a new credential: the WebAuthn Registration node.
public final class WebAuthnRegistrationCallback: WebAuthnCallback, @unchecked Sendable {
    /// What the server asks for. Throws if that cannot be read.
    public var options: CreationOptions {
        get throws { try CreationOptions(standardOptions()) }
    }

    /// Makes the credential, and gives the outcome for the HiddenValueCallback.
    ///
    /// - Parameters:
    ///   - node: the step. If it is given, the outcome or the error is put into it: submit it either way.
    ///   - window: ignored; it is here so that iOS code compiles.
    ///   - deviceName: what the server lists the key as, from AM 7.2 on.
    ///   - usePasskeysIfAvailable: whether a phone among the journey's sources is offered.
    @discardableResult
    public func register(
        node: (any Node)? = nil, window: AnyObject? = nil, deviceName: String? = nil,
        usePasskeysIfAvailable: Bool = false
    ) async throws -> String {
        try await perform(in: node, offeringPhone: usePasskeysIfAvailable) { origin, keys in
            var options = try options
            // The cloud product names users by UUID, which tells nobody which account to pick.
            if UUID(uuidString: options.user.name) != nil, !options.user.displayName.isEmpty {
                options.user.name = options.user.displayName
            }
            let made = try await WebAuthnClient(origin: origin, keys: keys).register(options)
            observer = NewCredential()
            let parts = [
                String(decoding: made.clientDataJSON, as: UTF8.self), made.attestationObject.signedDecimals,
                made.id.base64URL, Self.acceptableName(deviceName ?? ""),
            ]
            return (parts.filter { !$0.isEmpty }, made.authenticatorAttachment)
        }
    }

    /// Makes the credential, and calls one of the handlers on the main actor. Cancel the task to end the ceremony.
    @discardableResult
    public func register(
        node: (any Node)? = nil, window: AnyObject? = nil, deviceName: String? = nil,
        usePasskeysIfAvailable: Bool = false, onSuccess: @escaping @MainActor (String) -> Void,
        onError: @escaping @MainActor (any Error) -> Void
    ) -> Task<Void, Never> {
        start(onSuccess, onError) {
            try await self.register(node: node, deviceName: deviceName, usePasskeysIfAvailable: usePasskeysIfAvailable)
        }
    }

    /// Removes from a device name what the server cannot take.
    /// It drops a name with `::` in it, and pastes names unescaped into a script and its HTML.
    private static func acceptableName(_ name: String) -> String {
        let safe = String(name.printable.unicodeScalars.filter { !#""\<>"#.unicodeScalars.contains($0) })
        return safe.unicodeScalars.split(separator: ":").map { String($0) }.joined(separator: ":").trimmed
    }
}

/// Has the errors of later steps say that a credential was made.
private struct NewCredential: JourneyObserver {
    let possibleChange: String? = "the key has made a credential, and the server may have registered it"
}
