/// Something that makes credentials and assertions, such as a security key or a phone.
///
/// A ceremony makes an ``Attempt`` on each. The caller checks the result's rp id, flags and credential id.
package protocol Authenticator: Sendable {
    var description: AuthenticatorDescription { get }
    /// Differs each time that something is plugged in at `description.device`, where the source can tell.
    var insertion: String { get }
    /// Makes an attempt, and does not start it. It must not block.
    func attempt(_ request: CreationRequest, in ceremony: Ceremony) throws -> any Attempt<CreationResult>
    func attempt(_ request: AssertionRequest, in ceremony: Ceremony) throws -> any Attempt<AssertionResult>
}

extension Authenticator {
    package var insertion: String { "" }
}

/// One authenticator's part in a ceremony, in three steps. It knows nothing of the other authenticators.
///
/// Every step must end by the ceremony's deadline, or when its task is cancelled. One that throws ends the attempt.
package protocol Attempt<Value>: Actor {
    associatedtype Value: Sendable

    /// Opens the authenticator and learns what it can without the user. Throws `noKey` if it is not there after all.
    func prepare() async throws -> Readiness
    /// Waits for the user to choose it, by a touch or on its own screen. A request that needs only a touch is signed in
    /// this step, and its result is kept for the next.
    func waitToBeChosen() async throws -> ChoiceResult
    /// Completes the request. No other attempt runs meanwhile, so only this step may ask for a PIN or an account.
    func perform(isPINRetry: Bool) async throws -> Value
    /// Lets go of the authenticator, and says whether the user gave a PIN for it.
    func close() async -> Bool
    /// Called when the task is cancelled, to end a blocking call.
    nonisolated func interrupt()
}

/// How waiting to be chosen has ended.
package enum ChoiceResult: Sendable {
    case chosen
    /// The request turned out to need more than a touch. This is what is now known.
    case needsMore(Readiness)
}

/// What preparing an attempt has shown.
package struct Readiness: Sendable, Equatable {
    /// Whether the authenticator holds a credential that the request names.
    package enum Match: Sendable, Equatable {
        case found, unknown
        /// None shows, but one may once the user is verified. The error is for when it is not asked.
        indirect case hidden(KeywayError)
        /// It cannot be asked, as with a phone, so even a key that holds the credential must be touched to be preferred.
        case undisclosed
    }

    package var match: Match
    /// Whether the request needs no prompt, so that sending it is the way to ask for the choosing touch.
    package var needsOnlyTouch: Bool

    package init(match: Match = .unknown, needsOnlyTouch: Bool = false) {
        (self.match, self.needsOnlyTouch) = (match, needsOnlyTouch)
    }
}

/// An attempt on an authenticator that runs the whole ceremony itself, prompts included, as a phone does.
package actor WholeCeremony<Value: Sendable>: Attempt {
    private let run: @Sendable () async throws -> Value
    private var value: Value?

    package init(_ run: @escaping @Sendable () async throws -> Value) { self.run = run }

    package func prepare() -> Readiness { Readiness(match: .undisclosed, needsOnlyTouch: true) }

    package func waitToBeChosen() async throws -> ChoiceResult {
        value = try await run()
        return .chosen
    }

    package func perform(isPINRetry: Bool) async throws -> Value { if let value { value } else { try await run() } }
    package func close() -> Bool { false }
    package nonisolated func interrupt() {}
}
