import KeywayHTTP

/// One run of the authorization code flow, with its PKCE verifier (RFC 7636), `state` and `nonce`.
package struct AuthorizationRequest: Sendable {
    package let redirectURI: String
    package let state: String
    let nonce: String
    /// What starts the flow at the authorization endpoint, but for `response_type`.
    package let parameters: Parameters
    /// What proves to the token endpoint that the code is this run's.
    package let proof: Parameters

    package init(clientID: String, redirectURI: String, scopes: [String]) throws {
        let verifier = try Crypto.random(32).base64URL
        self.redirectURI = redirectURI
        (state, nonce) = (try Crypto.random(16).base64URL, try Crypto.random(16).base64URL)
        parameters = [
            ("client_id", clientID), ("redirect_uri", redirectURI), ("scope", scopes.joined(separator: " ")),
            ("state", state), ("nonce", nonce),
            ("code_challenge", try Crypto.sha256(Bytes(verifier.utf8)).base64URL), ("code_challenge_method", "S256"),
        ]
        proof = [("code_verifier", verifier), ("redirect_uri", redirectURI)]
    }

    /// The whole query for the authorization endpoint.
    package var query: Parameters { [("response_type", "code")] + parameters }

    /// The code in the authorization endpoint's redirect, which is read and not followed.
    ///
    /// Nil if the server shows a page of its own, or leads to one, as it does to ask for a login or for consent.
    package func code(in response: HTTPResponse, from provider: Provider, hiding secrets: [String]) throws -> String? {
        if (200..<300).contains(response.status) { return nil }
        guard (300..<400).contains(response.status), let location = response.header("Location") else {
            try response.requireSuccess("authorization code", hiding: secrets)
            return nil
        }
        let result = location.queryParameters
        if let error = result["error"] {
            throw KeywayError(oauthError: error, description: result["error_description"]?.hiding(secrets))
        }
        guard let code = result["code"], !code.isEmpty else { return nil }
        try check(result, isFrom: provider)
        return code
    }

    /// Checks that the query of a redirect with a code answers this request.
    package func check(_ result: [String: String], isFrom provider: Provider) throws {
        // `iss` is RFC 9207's defence against a code from another server.
        guard result["state"] == state, result["iss"].map(provider.isIssuer) ?? !provider.promisesIssuer else {
            throw KeywayError(
                .untrustedReply,
                "the authorization code is refused: its state or issuer is missing, or not this sign-in's",
                remedy: "sign in again, and check that no proxy changes the reply")
        }
    }
}
