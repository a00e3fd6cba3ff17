/// What the authenticators in one ceremony share: the user, the deadline, and the contest between them.
package struct Ceremony: Sendable {
    package let interaction: any UserInteraction
    package let deadline: ContinuousClock.Instant
    /// Nil when a key is being managed.
    package let relyingPartyID: String?
    let contest = Contest()
    /// Whether any key has been given a PIN yet.
    let hasUsedPIN = Locked(false)

    package init(interaction: any UserInteraction, timeout: Duration, relyingPartyID: String? = nil) {
        self.interaction = interaction
        self.deadline = .now + min(max(timeout, .zero), .seconds(365 * 86400))
        self.relyingPartyID = relyingPartyID
    }

    package func notify(_ kind: InteractionEvent.Kind, _ message: String, about key: AuthenticatorDescription? = nil) {
        interaction.notify(InteractionEvent(kind, message, relyingPartyID: relyingPartyID, authenticator: key))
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
            throw Task.isCancelled ? KeywayError.cancelled : KeywayError(.declined, "the prompt was dismissed")
        }
    }
}
