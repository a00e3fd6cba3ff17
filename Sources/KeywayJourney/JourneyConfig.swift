/// Where a journey runs, and how it reaches keys. Change it in the closure of ``Journey/createJourney(_:)``.
public final class JourneyConfig {
    /// The server with its context path, such as `https://id.example.com/am`.
    public var serverUrl: String?
    /// The realm: `root`, `alpha`, or a path such as `alpha/europe`.
    public var realm = "root"
    /// The name of the session cookie. If it is nil, the server is asked when the name is first needed.
    public var cookie: String?
    /// The seconds that one request may take.
    public var timeout = 30.0
    /// A PEM file of roots to trust besides the system's.
    public var caFile: String?
    /// The origin for the `Origin` header and for WebAuthn; by default that of ``serverUrl``.
    public var origin: String?
    /// The language for prompts, as `Accept-Language` takes it; by default the server's.
    public var language: String?
    /// How keys and the user are reached.
    public var keys = KeyAccess()
    var oidc: OidcClientConfig?

    init() {}
}

/// How one journey is started.
public struct JourneyOptions: Sendable {
    /// Runs the journey even if there is a valid session.
    public var forceAuth = false
    /// Authenticates without making a session.
    public var noSession = false

    var query: Parameters { (forceAuth ? [("ForceAuth", "true")] : []) + (noSession ? [("noSession", "true")] : []) }
}
