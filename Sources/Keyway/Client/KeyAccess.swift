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
        let ceremony = ceremony(rpID: request.rpID, timeout: request.options.timeout)
        do {
            return try await SelectionDriver(self, in: ceremony) {
                try $0.attempt(request, in: ceremony)
            } check: {
                try $0.checked(against: request)
            }.run()
        } catch var error as KeywayError where error.code == .missingCapability {
            error.exceptionName = "ConstraintError"
            throw error
        }
    }

    /// An assertion under any rp id. Origin rules are the caller's business.
    package func getAssertion(_ request: AssertionRequest) async throws -> AssertionResult {
        let ceremony = ceremony(rpID: request.rpID, timeout: request.options.timeout)
        return try await SelectionDriver(self, in: ceremony) {
            try $0.attempt(request, in: ceremony)
        } check: {
            try $0.checked(against: request)
        }.run()
    }

    func ceremony(rpID: String? = nil, timeout wanted: Duration? = nil) -> Ceremony {
        Ceremony(
            interaction: interaction, timeout: timeout ?? wanted ?? Self.defaultTimeout, relyingPartyID: rpID,
            alwaysWaits: timeout != nil)
    }
}
