import FoundationEssentials
import KeywayHTTP
import KeywayOAuth

/// What one sign-in needs on either pipeline: the org, the requests to it, and the password.
struct LoginAttempt {
    /// A sign-in has about five steps. One that goes on much longer is in a loop.
    static let stepLimit = 20

    let settings: OktaLogin
    let org: Org
    let isClassic: Bool
    let transport: OAuthTransport
    private(set) var hasSentPassword = false
    private var passwordSlip: String?
    private var hasEnrolledKey = false
    /// What an error must not repeat, should the org quote it.
    private var secrets: [String] = []

    init(_ settings: OktaLogin) async throws {
        self.settings = settings
        let origin = try Org.origin(of: settings.org.trimmed)
        transport = .toOrg(try HTTPClient(caFile: settings.caFile, timeout: settings.timeout).send)
        let response = try await transport.send("GET", "\(origin)/.well-known/okta-organization")
        try response.requireAvailable()
        guard response.status == 200, let document = response.object, document["id"]?.string != nil else {
            throw LoginFailure.unreadable("\(origin) does not describe an Okta org (HTTP \(response.status))")
        }
        org = try Org(anyPipeline: JSONField(document), origin: origin)
        isClassic = document["pipeline"] == "v1"
    }

    var canGivePassword: Bool { !hasSentPassword && (settings.password != nil || settings.askForPassword != nil) }
    var wantsToEnrollKey: Bool { settings.registersKey && !hasEnrolledKey }

    /// The password, for the one request that may carry it. A second wrong try would bring a lockout nearer.
    mutating func takePassword() async throws -> JSONValue {
        guard !hasSentPassword else { throw wrongPassword(": it asks for the password again") }
        let given = if let known = settings.password { known } else { try await settings.askForPassword?() }
        guard let password = given, !password.isEmpty else {
            throw KeywayError(
                .passwordNeeded, "the org asks for the user's password, and none was given",
                remedy: Remedy(
                    "give the user's password",
                    hint: "give it with --password-file or KEYWAY_OKTA_PASSWORD, or run this on a terminal"))
        }
        (hasSentPassword, passwordSlip) = (true, password.unseenEnd)
        secrets.append(password)
        return JSONValue(password)
    }

    /// The error for a refused password, with the slip that may have caused it.
    func wrongPassword(_ detail: String) -> KeywayError {
        LoginFailure.wrongPassword(detail + (passwordSlip.map { "; the password that was given \($0)" } ?? ""))
    }

    /// Returns `link` if it is the org's own. Check before a ceremony too, so that no touch is asked for in vain.
    func checked(_ link: String) throws -> String { try org.origins.checked(link, name: "link to the next step") }

    /// Posts JSON to a link of the org's. The reply is a JSON object, whatever its status.
    mutating func post(_ body: JSONValue, to link: String?, type: String = "application/json", accept: String? = nil)
        async throws -> (response: HTTPResponse, document: JSONValue)
    {
        guard let link else { throw LoginFailure.unreadable("it has no link to the next step") }
        secrets += ["stateToken", "stateHandle", "interactionHandle"].compactMap { body[$0]?.string }
        let response = try await transport.send(
            "POST", checked(link),
            headers: ["Content-Type": type, "Accept": accept ?? type], body: body.json())
        try response.requireAvailable()
        guard let document = response.object else {
            throw LoginFailure.unreadable("it is not JSON (HTTP \(response.status))")
        }
        return (response, document)
    }

    /// The org's own code and words, in brackets, to end a message with.
    func detail(code: String?, _ text: String?) -> String {
        let parts = [code?.truncated(toBytes: 80), text?.hiding(secrets).quoted].compactMap(\.self)
        return parts.isEmpty ? "" : " (\(parts.joined(separator: ": ")))"
    }

    /// Tells the user at once, since the key stays enrolled even if a later step fails.
    mutating func noteEnrollment() {
        hasEnrolledKey = true
        notify("The security key is now enrolled at \(org.origin).")
    }

    func noteSuccess() {
        if wantsToEnrollKey { notify("The org did not offer to enroll a security key, so none was enrolled.") }
    }

    /// Shows the org's messages, each with the pages that it links to.
    func show(_ messages: [JSONValue]) {
        for message in messages.prefix(20) {
            guard let text = message["message"]?.string else { continue }
            let links = message["links"]?.array?.compactMap { $0["url"]?.string } ?? []
            let line = ([text] + links).joined(separator: " ").hiding(secrets)
            notify("The org says: \(line.truncated(toBytes: 600).printable)")
        }
    }

    func notify(_ message: String) { settings.keys.interaction.notify(InteractionEvent(.notice, message)) }
}
