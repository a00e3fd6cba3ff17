import KeywayVirtual

/// A `WebAuthnClient` for an open key. With a key in this process, a ceremony costs the same among any number of accounts.
struct KeyClient: Sendable {
    let key: OpenKey
    let origin: Origin
    let topOrigin: Origin?
    let keys: KeyAccess

    func register(_ options: CreationOptions) async throws -> RegistrationResponse {
        var keys = keys
        // With nothing to replace, the client need not search. A served key may gain the passkey meanwhile.
        if let own = key.own, key.served.value == nil,
            let rpID = try? origin.relyingPartyID(for: options.relyingParty.id),
            try await !own.holdsPasskey(of: options.user.id, at: rpID)
        {
            keys.replacesPasskeys = true
        }
        return try await WebAuthnClient(origin: origin, topOrigin: topOrigin, keys: keys).register(options)
    }

    func assert(_ options: RequestOptions) async throws -> AuthenticationResponse {
        var (options, keys) = (options, keys)
        if let own = key.own, options.allowCredentials.isEmpty,
            let rpID = try? origin.relyingPartyID(for: options.relyingPartyID),
            let id = try await own.passkey(named: keys.interaction.wantedAccount, at: rpID)
        {
            options.allowCredentials = [CredentialDescriptor(id: id)]
            keys.interaction = Chosen(base: keys.interaction)
        }
        return try await WebAuthnClient(origin: origin, topOrigin: topOrigin, keys: keys).assert(options)
    }
}

/// A user whose account is already chosen, so that the client does not ask the key for names.
private struct Chosen: ForwardingInteraction {
    let base: any UserInteraction
    var wantedAccount: String? { nil }
}
