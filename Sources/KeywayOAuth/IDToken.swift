import FoundationEssentials

/// The claims of an OpenID Connect ID token.
///
/// Its signature is not checked. The token comes straight from the token endpoint over TLS, which OpenID Connect Core
/// (3.1.3.7) accepts in place of the signature.
struct IDToken {
    /// How far this machine's clock may be ahead of the server's.
    private static let allowedClockSkew = 300.0
    private let claims: JSONValue

    /// Reads the claims, and checks none of them. Nil unless `text` is a JWT whose claims can be read.
    init?(_ text: String) {
        guard let claims = JWS(Bytes(text.utf8))?.claims, claims.members != nil else { return nil }
        self.claims = claims
    }

    /// Checks the issuer, the audience and the expiry.
    func check(for client: OAuthClient) throws {
        let issuer = claims["iss"]?.string ?? ""
        guard client.provider.isIssuer(issuer) else {
            throw Self.refused("its issuer is \(issuer.quoted), and not \(client.provider.issuer.quoted)")
        }
        let (audience, own) = (claims["aud"].map { $0.array ?? [$0] } ?? [], JSONValue(client.id))
        guard audience.contains(own), claims["azp"] ?? own == own else {
            throw Self.refused("its audience is not the client \(client.id.quoted)")
        }
        guard let expiry = claims["exp"]?.double, expiry + Self.allowedClockSkew > Date().timeIntervalSince1970 else {
            throw Self.refused("it has expired", remedy: "check this machine's clock")
        }
    }

    func check(nonce: String) throws {
        guard claims["nonce"] == JSONValue(nonce) else { throw Self.refused("its nonce is not this sign-in's") }
    }

    /// A refresh must not change the user (OpenID Connect Core, 12.2).
    func check(subjectOf earlier: IDToken) throws {
        guard claims["sub"] == earlier.claims["sub"] else { throw Self.refused("it is for another user") }
    }

    static func refused(_ cause: String, remedy: String = "check the server's address and the client id")
        -> KeywayError
    {
        KeywayError(.untrustedReply, "the ID token is refused: \(cause)", remedy: remedy)
    }
}
