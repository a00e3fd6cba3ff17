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
    public var timeout: Duration?
    /// Lets an origin use an rp id that lists it in `/.well-known/webauthn`. With nil, such an rp id is refused.
    public var relatedOrigins: RelatedOrigins?
    /// For ceremonies that another host asks for. A failure that says what a key holds is then thrown only after a
    /// touch, and a card that already lies on its reader must be tapped again.
    package var requiresPerson = false

    /// WebAuthn's recommendation, for options that name no timeout.
    private static let defaultTimeout = Duration.seconds(300)

    /// By default, USB and NFC keys, with prompts on the terminal.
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
    package func makeCredential(_ request: CreationRequest) async throws -> CreationResult {
        do {
            return try await run(request, timeout: request.options.timeout) {
                try $0.attempt(request, in: $1)
            } check: {
                try $0.checked(against: request)
            }
        } catch var error as KeywayError where error.code == .missingCapability {
            error.exceptionName = "ConstraintError"
            throw error
        }
    }

    /// An assertion under any rp id. Origin rules are the caller's business.
    package func getAssertion(_ request: AssertionRequest) async throws -> AssertionResult {
        try await run(request, timeout: request.options.timeout) {
            try $0.attempt(request, in: $1)
        } check: {
            try $0.checked(against: request)
        }
    }

    private func run<Options, Value: Sendable>(
        _ request: CeremonyRequest<Options>, timeout: Duration?,
        begin: @escaping @Sendable (any Authenticator, Ceremony) throws -> any Attempt<Value>,
        check: @escaping @Sendable (Value) throws -> Value
    ) async throws -> Value {
        let ceremony = ceremony(rpID: request.rpID, timeout: timeout)
        let driver = SelectionDriver(self, in: ceremony, begin: { try begin($0, ceremony) }, check: check)
        do {
            return try await driver.run()
        } catch let error as KeywayError where requiresPerson && error.describesTheKey && !driver.hasSeenPerson {
            try await awaitTouch(in: ceremony)
            throw error
        }
    }

    func ceremony(rpID: String? = nil, timeout wanted: Duration? = nil) -> Ceremony {
        Ceremony(
            interaction: interaction, timeout: timeout ?? wanted ?? Self.defaultTimeout, relyingPartyID: rpID,
            alwaysWaits: timeout != nil)
    }
}
