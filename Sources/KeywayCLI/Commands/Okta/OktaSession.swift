import FoundationEssentials
import KeywayOAuth
import KeywayOkta

enum OktaOption {
    static let org = Option("org", "URL", "The org's address, such as https://acme.okta.com")
    static let clientID = Option("client-id", "ID", "The client id of the app that the authenticator is linked to")
    static let enrollment = Option("enrollment", "ID", "The enrollment to use where there are several")
    static let token = SecretOption(
        "token-file", variable: "KEYWAY_OKTA_TOKEN", "an access token, in place of a sign-in")
    static let redirectURI = Option(
        "redirect-uri", "URI", "Sign in with a browser on this machine, through this registered loopback URI")
    static let server = Option("authorization-server", "ID", "Sign in at this custom authorization server")
    static let allowUnverified = Option(
        "allow-unverified", "If user verification fails or is cancelled, approve without it and tell the org so")

    /// For a command that reaches the org of an enrollment.
    static let reaching = [enrollment, .caFile]
    static let signingIn = [token.option, redirectURI, server]
    static let verifying = [SecretOption.appPIN.option] + Option.keyOptions
}

/// One run of an `okta` command.
struct OktaSession: Sendable {
    let invocation: Invocation
    let authenticator: PushAuthenticator
    /// From `--token-file` or the environment. It is read once, since the file may be a pipe.
    let givenToken: AuthToken?

    var output: Output { invocation.output }

    static func builder(_ invocation: Invocation, _ adjust: (ApplicationConfig) -> Void = { _ in }) throws
        -> DeviceAuthenticatorBuilder
    {
        let config = ApplicationConfig(applicationName: "keyway", applicationVersion: keywayVersion)
        config.caFile = invocation[.caFile]
        config.requestTimeout = try invocation.timeout() ?? config.requestTimeout
        adjust(config)
        return DeviceAuthenticatorBuilder(applicationConfig: config).addLogger(invocation.output.warn)
    }

    /// The org that `--org` and `--client-id` name.
    static func namedOrg(_ invocation: Invocation) throws -> DeviceAuthenticatorConfig {
        guard let url = URL(string: try invocation.required(OktaOption.org)) else {
            throw invocation.usageError("--org takes a URL such as https://acme.okta.com")
        }
        return DeviceAuthenticatorConfig(orgURL: url, oidcClientId: try invocation.required(OktaOption.clientID))
    }

    static func givenToken(_ invocation: Invocation) async throws -> AuthToken? {
        guard let text = try await invocation.secret(OktaOption.token)?.trimmed else { return nil }
        guard text.hasPrefix("{") else { return .bearer(text) }
        // A token file, as `okta login` writes it.
        if let file = try invocation.tokenFile(at: invocation[OktaOption.token.option]) {
            return .bearer(try await file.token().accessToken)
        }
        let document = try JSONValue(parsing: Bytes(text.utf8), name: "the given token")
        return .bearer(try Token(document, name: "the given token").unlessExpired(else: .notRefreshable).accessToken)
    }

    /// A `platform` is given only to enroll, and only that makes the file of enrollments.
    init(_ invocation: Invocation, platform: DevicePlatform? = nil, displayName: String? = nil) async throws {
        let usesKeys = invocation.command.options.contains { $0.name == Option.device.name }
        let keys = usesKeys ? try await invocation.keyAccess() : KeyAccess(sources: [])
        let pin = try await invocation.applicationPIN(for: "your Okta key")
        givenToken = try await Self.givenToken(invocation)
        self.invocation = invocation
        authenticator = try await Self.builder(invocation) {
            ($0.platform, $0.displayName, $0.keys, $0.applicationPIN) = (platform, displayName, keys, pin)
        }.open(creating: platform != nil)
    }

    /// The enrollment that `--enrollment` names, or else all, which may be none. Damaged ones get a warning, or are
    /// the error if there is no other.
    func stored() async throws -> (usable: [AuthenticatorEnrollment], damaged: [DamagedEnrollment]) {
        let (all, wanted) = (try await authenticator.storedEnrollments(), invocation[OktaOption.enrollment])
        let usable = all.usable.filter { wanted == nil || $0.enrollmentId == wanted }
        let damaged = all.damaged.filter { wanted == nil || $0.id == wanted }
        if usable.isEmpty, let only = damaged.first { throw only.error }
        for each in damaged { output.warn(each.error.explanation) }
        return (usable, damaged)
    }

    /// The enrollment that `--enrollment` names, or else all. There is at least one.
    func enrollments() async throws -> [AuthenticatorEnrollment] {
        let chosen = try await stored().usable
        guard !chosen.isEmpty else { throw noEnrollment }
        return chosen
    }

    /// A damaged enrollment counts too, so that a change meant for it is never made to another.
    func soleEnrollment() async throws -> AuthenticatorEnrollment {
        let (chosen, damaged) = try await stored()
        guard let only = chosen.first else { throw noEnrollment }
        guard chosen.count == 1, damaged.isEmpty else { throw Self.choiceNeeded(among: chosen) }
        return only
    }

    private var noEnrollment: KeywayError {
        guard let wanted = invocation[OktaOption.enrollment] else {
            return KeywayError(
                .noEnrollment, "this machine has no Okta enrollment", remedy: "make one with keyway okta enroll")
        }
        return KeywayError(
            .noEnrollment, "this machine has no Okta enrollment with the id \(wanted.quoted)",
            remedy: "see keyway okta list")
    }

    static func choiceNeeded(among enrollments: [AuthenticatorEnrollment]) -> KeywayError {
        let listing = enrollments.map { "\($0.enrollmentId) (\($0))" }.joined(separator: ", ")
        return KeywayError(.usage, "several enrollments match: \(listing)", remedy: "name one with --enrollment")
    }

    /// Runs `work` with a `manage` token, which is never stored: the one that was given, or else one from a sign-in.
    func managing<Value>(_ org: DeviceAuthenticatorConfig, _ work: (AuthToken) async throws -> Value) async throws
        -> Value
    {
        if let givenToken { return try await work(givenToken) }
        let token = try await signIn(at: org, afresh: false)
        do {
            return try await work(token)
        } catch let error as DeviceAuthenticatorError where error.keywayError.refusal?.needsFreshSignIn == true {
            output.warn("the org wants a more recent sign-in")
            return try await work(signIn(at: org, afresh: true))
        }
    }

    private func signIn(at org: DeviceAuthenticatorConfig, afresh: Bool) async throws -> AuthToken {
        let signIn = try await SignIn(
            authenticator, config: org, server: invocation[OktaOption.server], within: invocation.timeout())
        guard let redirect = invocation[OktaOption.redirectURI] else {
            return try await signIn.byDeviceGrant { url, code in
                output.prompt(
                    "signIn", "To sign in, open \(url) on any device. The code is \(code).",
                    ["url": url, "code": code])
            }
        }
        return try await signIn.byRedirect(to: redirect, afresh: afresh) { url in
            output.prompt(
                "signIn", "To sign in, open this in a browser on this machine: \(url)", ["url": url])
        }
    }
}
