import FoundationEssentials
import KeywayHTTP

/// The grants that a sign-in uses, by their `grant_type`.
package enum Grant: String, Sendable {
    case authorizationCode = "authorization_code"
    case interactionCode = "interaction_code"
    case refreshToken = "refresh_token"

    /// The name that an admin's console has for it.
    var title: String {
        switch self {
        case .authorizationCode: "Authorization Code"
        case .interactionCode: "Interaction Code"
        case .refreshToken: "Refresh Token"
        }
    }
}

extension HTTPResponse {
    /// The JSON object of a successful reply, which errors call `what`.
    package func oauthObject(_ what: String, grant: Grant = .authorizationCode, hiding secrets: [String] = []) throws
        -> JSONValue
    {
        try requireSuccess(what, grant: grant, hiding: secrets)
        guard let object else { throw unexpected(what) }
        return object
    }

    /// Throws if the reply has an OAuth error, or a status other than 2xx.
    package func requireSuccess(_ what: String, grant: Grant = .authorizationCode, hiding secrets: [String] = []) throws
    {
        try requireAvailable()
        let document = object
        // Okta refuses an unknown client with the body of its other APIs.
        if let error = (document?["error"] ?? document?["errorCode"])?.string ?? bearerError {
            let detail = (document?["error_description"] ?? document?["errorSummary"])?.string
            throw KeywayError(oauthError: error.hiding(secrets), description: detail?.hiding(secrets), grant: grant)
        }
        if (400..<500).contains(status) {
            throw KeywayError(
                .oauthRefused, "the server refused to give the \(what) (HTTP \(status))",
                remedy: "check the server's address, the client id and the redirect URI")
        }
        guard (200..<300).contains(status) else { throw unexpected(what) }
    }

    /// Throws if the server failed or limits the rate of requests.
    package func requireAvailable() throws {
        guard status == 429 || status >= 500 else { return }
        let wait = secondsUntilAllowed.map { "\(Int($0) + 1) s" } ?? "a minute"
        let cause = status == 429 ? "the server's rate limit was reached" : "the server failed"
        throw KeywayError(.oauthUnavailable, "\(cause) (HTTP \(status))", remedy: "try again in \(wait)")
    }

    package func unexpected(_ what: String) -> KeywayError {
        KeywayError(
            .oauthBadReply, "the reply (HTTP \(status)) is not the \(what) that was asked for",
            remedy: "check the server's address, and that no proxy or maintenance page answers in its place")
    }

    /// The error that a resource such as userinfo gives in a header alone (RFC 6750, section 3).
    private var bearerError: String? {
        guard status >= 400, let demand = header("WWW-Authenticate") else { return nil }
        return ["invalid_token", "insufficient_scope"].first { demand.contains($0) }
    }
}

extension KeywayError {
    /// The failure that an OAuth `error` stands for (RFC 6749, sections 4.1.2.1 and 5.2).
    package init(oauthError error: String, description: String?, grant: Grant = .authorizationCode) {
        let source = "(\(error.truncated(toBytes: 40))\(description.map { ": \($0.quoted)" } ?? ""))"
        switch error {
        case "consent_required":
            self.init(
                .consentNeeded, "the app needs the user's consent \(source)",
                remedy: "give it once in a browser, or ask an admin to let the app skip it")
        case "unauthorized_client", "unsupported_grant_type", "unsupported_response_type":
            self.init(
                .oauthRefused, "the app may not use the \(grant.title) grant \(source)",
                remedy: "ask an admin to allow the app that grant, on its authorization server too")
        case "server_error", "temporarily_unavailable":
            self.init(.oauthUnavailable, "the server failed \(source)", remedy: "try again in a minute")
        default:
            let (cause, remedy) = Self.oauthExplanations[error] ?? ("the server refused the request", nil)
            self.init(.oauthRefused, "\(cause) \(source)", remedy: remedy)
        }
    }

    private static let oauthExplanations: [String: (cause: String, remedy: String?)] = {
        let policy = (
            "the app's policy wants more than this sign-in gave",
            "ask an admin which factors the app's sign-on policy requires"
        )
        let redirect = "check that the redirect URI is exactly one that the app has registered"
        return [
            "access_denied": ("the server denied access", "check that the user is assigned to the app"),
            "invalid_client": (
                "the server does not know this client", "check the client id, and that it is public and has no secret"
            ),
            "invalid_grant": ("the code or refresh token has expired, or was used or revoked", "sign in again"),
            "invalid_request": ("the server found the request invalid", redirect),
            "redirect_uri_mismatch": ("the redirect URI is not registered", redirect),
            "invalid_scope": (
                "the app may not ask for this scope", "ask for other scopes, or have an admin allow them"
            ),
            "invalid_token": ("the access token has expired or was revoked", "sign in again"),
            "insufficient_scope": ("the access token lacks a scope", "sign in again with the scope openid"),
            "login_required": policy, "interaction_required": policy,
        ]
    }()
}

extension HTTPResponse {
    /// How long the server wants no more requests; nil if it does not say. A wrong clock cannot stretch it past 5 minutes.
    package var rateLimitPause: Duration? { secondsUntilAllowed.map { .seconds(min($0, 300)) } }

    private var secondsUntilAllowed: Double? {
        func number(_ name: String) -> Double? { header(name).flatMap { UInt32($0) }.map(Double.init) }
        let isSpent = status == 429 || number("X-Rate-Limit-Remaining") == 0
        let untilReset = isSpent ? number("X-Rate-Limit-Reset").map { $0 - Date().timeIntervalSince1970 } : nil
        return [untilReset, number("Retry-After")].compactMap(\.self).max().map { max($0, 0) }
    }
}
