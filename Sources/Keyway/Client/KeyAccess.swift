import FoundationEssentials

/// How keys and the user are reached. Every part of Keyway that needs a key takes one.
public struct KeyAccess: Sendable {
    /// Where to look. All are tried at once.
    public var sources: [AuthenticatorSource]
    /// Used when no key is attached, and never when one is but fails.
    public var fallback: AuthenticatorSource?
    /// Who is asked for a PIN or an account, and told to touch.
    public var interaction: any UserInteraction
    /// Takes the place of the options' timeout. If it is set, Keyway waits for a key even with nobody to ask.
    ///
    /// It is exact, whereas a timeout of under 10 s in the options is raised: to 10 s, or to 60 s if a person is there.
    public var timeout: Duration?
    /// Lets an origin use an rp id that lists it in `/.well-known/webauthn`. With nil, such an rp id is refused.
    public var relatedOrigins: RelatedOrigins?
    /// Lets a registration overwrite the passkey that a key holds for the same rp id and user id, with its prf secrets
    /// and its large blob. Otherwise ``interaction`` is asked, and without its consent the error is `alreadyRegistered`.
    public var replacesPasskeys = false
    /// The account that another host named. It chooses none, and a sign-in as any other fails.
    package var expectedAccount: String?
    /// Whether ``interaction`` is asked to choose even when a key holds only one account for the site.
    package var offersOnlyAccount = false
    /// For ceremonies that another host asks for. A failure that says what a key holds is then thrown only after a
    /// touch, and a card that already lies on its reader must be tapped again.
    package var requiresPerson = false

    /// WebAuthn's recommendation, for options that name no timeout.
    private static let defaultTimeout = Duration.seconds(300)

    /// Makes the settings for reaching keys. By default they are USB and NFC keys, with prompts on the terminal.
    public init(
        sources: [AuthenticatorSource] = [.usb, .nfc], fallback: AuthenticatorSource? = nil,
        interaction: any UserInteraction = TerminalInteraction(), timeout: Duration? = nil
    ) {
        self.sources = sources
        self.fallback = fallback
        self.interaction = interaction
        self.timeout = timeout
    }

    /// A registration under any rp id. Origin rules are the caller's business.
    package func makeCredential(_ asked: CreationRequest) async throws -> CreationResult {
        var request = asked
        request.replacesPasskeys = replacesPasskeys
        let ceremony = ceremony(rpID: request.rpID, timeout: request.options.timeout)
        do {
            return try await run(
                ceremony, begin: { [request] in try $0.attempt(request, in: ceremony) },
                check: { try $0.checked(against: asked) })
        } catch var error as KeywayError where error.code == .missingCapability {
            error.exceptionName = "ConstraintError"
            throw error
        }
    }

    /// An assertion under any rp id. Origin rules are the caller's business.
    package func getAssertion(_ asked: AssertionRequest) async throws -> AssertionResult {
        var request = asked
        request.account = expectedAccount ?? interaction.wantedAccount
        let passkeys = ListedPasskeys(sources.allSatisfy(\.isAttached) ? request.options.allowCredentials : [])
        let ceremony = ceremony(
            rpID: request.rpID, timeout: request.options.timeout, expectsPasskey: passkeys == .all && !requiresPerson)
        do {
            return try await run(
                ceremony, begin: { [request] in try $0.attempt(request, in: ceremony) },
                check: { [request] in try $0.checked(against: request) })
        } catch let error as KeywayError {
            throw passkeys.suggestingPhone(in: error)
        }
    }

    /// ``sources``, each in the form that suits a search of all of them.
    package var searchedSources: [AuthenticatorSource] {
        sources.count > 1 ? sources.map { $0.besideOthers?() ?? $0 } : sources
    }

    private func run<Value: Sendable>(
        _ ceremony: Ceremony, begin: @escaping @Sendable (any Authenticator) throws -> any Attempt<Value>,
        check: @escaping @Sendable (Value) throws -> Value
    ) async throws -> Value {
        let driver = SelectionDriver(self, in: ceremony, begin: begin, check: check)
        do {
            return try await driver.run()
        } catch let error as KeywayError where requiresPerson && error.describesTheKey {
            if await !driver.hasSeenPerson { try await awaitTouch(in: ceremony) }
            throw error
        }
    }

    func ceremony(rpID: String? = nil, timeout wanted: Duration? = nil, expectsPasskey: Bool = false) -> Ceremony {
        var limit = timeout ?? wanted ?? Self.defaultTimeout
        // Some servers give the timeout in seconds, where WebAuthn has milliseconds.
        if timeout == nil, limit < .seconds(10) { limit = .seconds(interaction.isInteractive ? 60 : 10) }
        return Ceremony(
            interaction: interaction, timeout: limit, relyingPartyID: rpID, alwaysWaits: timeout != nil,
            expectsPasskey: expectsPasskey, offersOnlyAccount: offersOnlyAccount)
    }
}
