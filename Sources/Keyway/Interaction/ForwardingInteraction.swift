/// An interaction that passes on to ``base`` every member that it does not implement itself.
package protocol ForwardingInteraction: UserInteraction {
    var base: any UserInteraction { get }
}

extension ForwardingInteraction {
    package var isInteractive: Bool { base.isInteractive }
    package var hasStoredPIN: Bool { base.hasStoredPIN }
    package var wantedAccount: String? { base.wantedAccount }

    package func notify(_ event: InteractionEvent) { base.notify(event) }

    package func pin(for request: PINRequest) async throws -> String? { try await base.pin(for: request) }

    package func chooseAccount(from accounts: [Account], relyingPartyID: String) async throws -> Account? {
        try await base.chooseAccount(from: accounts, relyingPartyID: relyingPartyID)
    }

    package func confirmReplacing(_ account: Account, relyingPartyID: String, on key: AuthenticatorDescription)
        async throws -> Bool
    {
        try await base.confirmReplacing(account, relyingPartyID: relyingPartyID, on: key)
    }
}
