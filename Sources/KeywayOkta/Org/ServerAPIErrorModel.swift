import KeywayHTTP
import KeywayOAuth

/// An org's refusal. Any part of its body may be missing.
public struct ServerAPIErrorModel: Sendable {
    /// The HTTP status.
    public let statusCode: Int
    /// Okta's error code, such as `E0000154`.
    public let errorCode: ServerErrorCode?
    /// The `error` of an OAuth endpoint, such as `invalid_grant`.
    public let oauthError: String?
    /// The org's own description of the error.
    public let errorSummary: String?
    /// The id of this error, which Okta's support asks for.
    public let errorId: String?
    /// The org's more detailed reasons.
    public let errorCauses: [String]
    /// Whether the token is from too old a sign-in.
    package let needsFreshSignIn: Bool
    let retryAfter: Duration?
    /// The enrollment that made the request, if one did.
    var enrollmentID: String?
    /// Whether the body has `"status": "REJECT"`, with which the org refuses an answer.
    let wasRejected: Bool

    init(_ response: HTTPResponse) {
        let body = response.object
        statusCode = response.status
        errorCode = body?["errorCode"]?.string.map(ServerErrorCode.init)
        oauthError = body?["error"]?.string
        errorSummary = (body?["errorSummary"] ?? body?["error_description"])?.string?.printable
        errorId = body?["errorId"]?.string?.printable
        errorCauses = body?["errorCauses"]?.array?.compactMap { $0["errorSummary"]?.string?.printable } ?? []
        let demand = response.header("WWW-Authenticate") ?? ""
        needsFreshSignIn = demand.firstRange(of: "insufficient_authentication_context") != nil
        retryAfter = response.rateLimitPause
        wasRejected = body?["status"] == "REJECT"
    }

    var state: EnrollmentState? { errorCode?.state ?? (statusCode == 410 ? .reset : nil) }

    /// Whether a new token could help.
    var blamesToken: Bool { statusCode == 401 && errorCode != .featureNotEnabled }

    var keywayError: KeywayError {
        let code = errorCode?.rawValue ?? oauthError
        let (cause, remedy) = code.flatMap { explanations[$0] } ?? generalExplanation
        let detail = (errorCauses.first ?? errorSummary).map { ": \($0.quoted)" } ?? ""
        let source = code?.truncated(toBytes: 40) ?? "HTTP \(statusCode)"
        let isTransient = statusCode >= 500 || statusCode == 429 || statusCode == 408
        let kind: KeywayError.Code = isTransient ? .oktaUnavailable : .oktaRefused
        var error = KeywayError(kind, "\(cause) (\(source)\(detail))", remedy: remedy)
        error.reply = self
        return error
    }

    private var generalExplanation: Explanation {
        if needsFreshSignIn { return ("the access token is from too old a sign-in", "sign in again for a new one") }
        if wasRejected { return ("the org rejected the answer", "start the sign-in again") }
        return switch statusCode {
        case 300..<400: ("the org sent a redirect, which Keyway does not follow", "check the org's address")
        case 401: ("the org did not accept the access token", "sign in again for a new one")
        case 404: ("the server has no such address", "check that it is an Okta org on Identity Engine")
        case 410: ("the org no longer has this enrollment", enrollAgain)
        case 429: ("the org limits the rate of requests", later)
        case 500...: ("the org's server failed", later)
        default: ("the org refused the request", nil)
        }
    }

    private typealias Explanation = (cause: String, remedy: Remedy?)
    private var later: Remedy { "try again in a minute" }
    private var enrollAgain: Remedy { .removing(enrollmentID) { "\($0), then enroll again" } }

    /// An enrollment uses only the JWT Bearer grant, for its maintenance token. The other grants are for a sign-in.
    private var allowGrant: Remedy {
        enrollmentID == nil
            ? .signInByRedirect
            : "ask an admin to allow the app the JWT Bearer grant; saving the custom authenticator does that"
    }

    private var explanations: [String: Explanation] {
        [
            "E0000001": ("the org found the request invalid", nil),
            "E0000003": ("the org could not read the request", "check that no proxy changes it"),
            "E0000004": ("the org could not authenticate the request", "sign in again"),
            "E0000006": (
                "the access token does not permit this",
                "use a token with the scope \(Scope.manage), which an admin grants to the app"
            ),
            "E0000007": (
                "the org has no such record for this user",
                .removing(enrollmentID) {
                    "check that the token is the enrolled user's; if the enrollment is gone, \($0)"
                }
            ),
            "E0000008": (
                "the org does not know this address", .removing(enrollmentID) { "if the enrollment was deleted, \($0)" }
            ),
            "E0000009": ("the org had an internal error", later),
            "E0000010": ("the org is read-only for maintenance", "try again later"),
            "E0000011": ("the access token is invalid or has expired", "sign in again for a new one"),
            "E0000015": (
                "the org does not have custom authenticators switched on", "ask an admin; a new token will not help"
            ),
            "E0000028": ("the request lacks a parameter", "check the client id"),
            "E0000047": ("the org's rate limit was reached", later),
            "E0000149": ("the org does not accept this version of its API", "upgrade Keyway"),
            "E0000152": ("this device is suspended or deactivated in the org", "ask an admin to activate the device"),
            "E0000153": ("this device was deleted from the org", enrollAgain),
            "E0000154": ("this enrollment was reset or removed", enrollAgain),
            "E0000155": ("the user's account is not active", "ask an admin to unlock or activate it"),
            "E0000156": (
                "the user was deleted from the org",
                .removing(enrollmentID) { "the enrollment is of no more use: \($0)" }
            ),
            "E0000158": ("the org requires user verification", .enrollWithVerification),
            "E0000180": ("this enrollment is suspended", "ask an admin to lift the suspension"),
            "E0000212": (
                "the sign-in came from a site that the org does not trust", "it may be phishing: tell your admin"
            ),
            "E0000214": (
                "the user has no enrollment that takes CIBA requests",
                Remedy(
                    "switch CIBA on for the enrollment", hint: "run `keyway okta update --ciba`")
            ),
            "E0000265": ("this device is already being registered", later),
            "access_denied": ("the sign-in was refused", "check that the user is assigned to the app"),
            "expired_token": ("the sign-in was not finished in time", "start again"),
            "invalid_client": ("the org does not know this client", "check the client id, and that its app is native"),
            "invalid_grant": (
                "the org did not accept the grant",
                "check this machine's clock, and that the enrollment still exists in the org"
            ),
            "invalid_scope": ("the app may not ask for this scope", "ask an admin to grant it under Okta API Scopes"),
            "invalid_token": (
                "the org does not take tokens from this authenticator",
                "ask an admin to link the app to the custom authenticator"
            ),
            "unauthorized_client": ("the app may not use this grant type", allowGrant),
        ]
    }
}

extension KeywayError {
    /// What the org said, if this is its refusal.
    package var refusal: ServerAPIErrorModel? { reply as? ServerAPIErrorModel }

    var isNetworkFailure: Bool {
        [.serverUnreachable, .untrustedCertificate, .connectionLost, .serverTimedOut, .responseTooLarge].contains(code)
    }

    /// Whether the same request may work later.
    package var isTransient: Bool { isNetworkFailure || [.oktaUnavailable, .oktaBadReply].contains(code) }

    /// Whether the org wants an access token for the request, or another one.
    var demandsToken: Bool { [401, 403].contains(refusal?.statusCode) }

    /// Whether a request that had no token is worth a sign-in to get one.
    package var signInMayHelp: Bool { demandsToken && refusal?.errorCode != .featureNotEnabled }

    /// Whether a request that failed this way may still have taken effect. A redirect or a server error may follow a
    /// change that was made.
    var leavesOutcomeUnknown: Bool {
        if let refusal { return (300..<400).contains(refusal.statusCode) || refusal.statusCode >= 500 }
        return !(wasNeverSent || code == .invalidInput)
    }

    /// The same failure with another remedy.
    func advising(_ remedy: String) -> Self { reworded(message, remedy: Remedy(remedy)) }
}
