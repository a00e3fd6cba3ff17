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

    /// The user that the token is about.
    var subject: String? { claims["sub"]?.string }
    private var issuer: String { claims["iss"]?.string ?? "" }
    private var audience: [JSONValue] { claims["aud"].map { $0.array ?? [$0] } ?? [] }

    /// Checks the issuer, the audience, the subject and the expiry.
    ///
    /// After a refresh they are those of the `earlier` token (OpenID Connect Core, 12.2). Its issuer may be another
    /// address of an Okta org, which the sign-in knew of and a token file does not.
    func check(for client: OAuthClient, after earlier: IDToken? = nil) throws {
        guard client.provider.isIssuer(issuer) || earlier?.issuer.isIdentical(to: issuer) == true else {
            throw Self.refused("its issuer is \(issuer.quoted), and not \(client.provider.issuer.quoted)")
        }
        let own = JSONValue(client.id)
        guard audience.contains(own), claims["azp"] ?? own == own,
            audience.allSatisfy({ $0 == own }) || audience == earlier?.audience
        else { throw Self.refused("its audience is not the client \(client.id.quoted) alone") }
        guard let subject, earlier?.subject?.isIdentical(to: subject) ?? true else {
            throw Self.refused(subject == nil ? "it names no user" : "it is for another user")
        }
        guard let expiry = claims["exp"]?.double, expiry + Self.allowedClockSkew > Date().timeIntervalSince1970 else {
            throw Self.refused("it has expired", remedy: "check this machine's clock")
        }
    }

    func check(nonce: String) throws {
        guard claims["nonce"] == JSONValue(nonce) else { throw Self.refused("its nonce is not this sign-in's") }
    }

    static func refused(_ cause: String, remedy: String = "check the server's address and the client id")
        -> KeywayError
    {
        KeywayError(.untrustedReply, "the ID token is refused: \(cause)", remedy: remedy)
    }
}
