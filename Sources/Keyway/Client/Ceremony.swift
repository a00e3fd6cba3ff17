/// What every authenticator in one ceremony is given: the user, the deadline and the site. None of it changes.
package struct Ceremony: Sendable {
    package let interaction: any UserInteraction
    package let deadline: ContinuousClock.Instant
    /// The site's rp id. Nil when a key is being managed.
    package let relyingPartyID: String?
    /// Whether a person is there, as the interaction said at the start.
    package let isInteractive: Bool
    /// Whether an absent key is waited for.
    package let waitsForKey: Bool
    /// Whether the allow list holds only passkeys, and no phone is being offered.
    let expectsPasskey: Bool
    /// Whether the user is asked to choose even if there is one account.
    let offersOnlyAccount: Bool

    /// The words " for" and the rp id, to end a prompt with; empty when a key is being managed.
    var forSite: String { relyingPartyID.map { " for \($0)" } ?? "" }

    /// A key is waited for if a person is there, or with `alwaysWaits`.
    package init(
        interaction: any UserInteraction, timeout: Duration, relyingPartyID: String? = nil, alwaysWaits: Bool = false,
        expectsPasskey: Bool = false, offersOnlyAccount: Bool = false
    ) {
        isInteractive = interaction.isInteractive
        waitsForKey = isInteractive || alwaysWaits
        self.interaction = interaction
        self.deadline = .now + min(max(timeout, .zero), .seconds(365 * 86400))
        self.relyingPartyID = relyingPartyID
        self.expectsPasskey = expectsPasskey
        self.offersOnlyAccount = offersOnlyAccount
    }

    package func notify(_ kind: InteractionEvent.Kind, _ message: String, about key: AuthenticatorDescription? = nil) {
        interaction.notify(InteractionEvent(kind, message, relyingPartyID: relyingPartyID, authenticator: key))
    }

    /// A notice that ends with what to do about it.
    func notify(_ statement: String, remedy: Remedy?, about key: AuthenticatorDescription? = nil) {
        interaction.notify(
            InteractionEvent(notice: statement, remedy: remedy, relyingPartyID: relyingPartyID, authenticator: key))
    }

    /// Puts a question to the user, and withdraws it at the deadline.
    package func ask<Answer: Sendable>(
        _ question: @escaping @Sendable (any UserInteraction) async throws -> Answer
    ) async throws -> Answer {
        do {
            return try await withDeadline(deadline) { try await question(interaction) }
        } catch let error as KeywayError {
            throw error
        } catch {
            if Task.isCancelled { throw KeywayError.cancelled }
            var declined = KeywayError(.declined, "the prompt was dismissed")
            declined.underlyingError = error
            throw declined
        }
    }

    /// Throws unless the user agrees that `request` overwrites the passkey of `held`.
    func confirmReplacing(_ held: Account, for request: CreationRequest, on key: AuthenticatorDescription) async throws
    {
        let account = [held].hidesNames ? request.options.user : held
        if try await ask({ try await $0.confirmReplacing(account, relyingPartyID: request.rpID, on: key) }) { return }
        throw KeywayError(
            .alreadyRegistered,
            "\(key) already holds a passkey for \(account.label) at \(request.rpID), which a new one would erase",
            remedy: Remedy(
                "sign in with that passkey, register another key, or agree to replace it",
                hint: "sign in with that passkey, register another key, or add --replace"),
            fact: .holdsAccount)
    }

    /// The index of the account to sign in with: the one named beforehand, the only one, or the one that the user picks.
    ///
    /// It stays on the caller's thread unless the user must be asked.
    func choose(among accounts: [Account], at rpID: String, isolation: isolated (any Actor)? = #isolation) async throws
        -> Int
    {
        let chosen: Account?
        if let name = interaction.wantedAccount {
            chosen = try accounts.named(name, at: rpID)
        } else if accounts.count == 1, !offersOnlyAccount {
            chosen = accounts.first
        } else {
            chosen = try await ask { try await $0.chooseAccount(from: accounts, relyingPartyID: rpID) }
        }
        guard let index = accounts.firstIndex(where: { $0.id == chosen?.id }) else {
            throw accounts.choiceNeeded(at: rpID)
        }
        return index
    }
}
