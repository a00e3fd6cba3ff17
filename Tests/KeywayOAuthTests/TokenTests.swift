import FoundationEssentials
import KeywayOAuth
import TestSupport
import Testing

func makeToken(_ changes: JSONValue = [:], without missing: String = "") throws -> Token {
    var document: JSONValue = [
        "access_token": "secret-access-0", "refresh_token": "secret-refresh-0", "id_token": "secret-id",
        "token_type": "Bearer", "scope": "openid profile", "expires_in": 3600, "expires_at": 1_000_000_000,
        "issuer": "https://id.example.com", "client_id": "cli",
    ]
    for (name, value) in changes.members ?? [] { document[name] = value }
    document[missing] = nil
    return try Token(json: document.json())
}

@Suite struct TokenTests {
    @Test func theMembersAreReadAndUnknownOnesAreKept() throws {
        let token = try makeToken(["tokenId": "session"])
        #expect(token.accessToken == "secret-access-0" && token.refreshToken == "secret-refresh-0")
        #expect(token.idToken == "secret-id" && token.tokenType == "Bearer" && token.scope == "openid profile")
        #expect(token.expiresIn == 3600 && token.expiresAt == 1_000_000_000 && token.clientId == "cli")
        #expect(try JSONValue(parsing: token.json())["tokenId"] == "session")
    }

    @Test func codableUsesTheNamesOfATokenFile() throws {
        let token = try makeToken()
        let encoded = try JSONEncoder().encode(token)
        #expect(try JSONValue(parsing: encoded).dictionary == JSONValue(parsing: token.json()).dictionary)
        #expect(try JSONDecoder().decode(Token.self, from: encoded) == token)
    }

    @Test func printingShowsNoSecret() throws {
        let token = try makeToken()
        var text = "\(token) \(String(reflecting: token)) \([token])"
        dump(token, to: &text)
        #expect(text.contains("id.example.com") && !text.contains("secret-"))
    }

    @Test func expiryTakesAThreshold() throws {
        let token = try makeToken(["expires_at": JSONValue(Int(Date().timeIntervalSince1970) + 1000)])
        #expect(!token.isExpired && token.isExpired(threshold: 2000) && !token.isExpired(threshold: .min))
        #expect(try makeToken().isExpired)
    }

    @Test(arguments: ["access_token", "issuer", "client_id", "expires_at"])
    func aMissingOrUnusableMemberIsNamed(member: String) async {
        var unusable: JSONValue = [:]
        unusable[member] = "secret-\r\nHeader: x"
        let errors = [await failure { try makeToken(without: member) }, await failure { try makeToken(unusable) }]
        for error in errors {
            #expect(error?.code == .invalidInput && error?.message.contains(member) == true)
            #expect(error?.message.contains("secret-") == false)
        }
    }

    @Test(arguments: [
        ("https://acme.okta.com", true), ("https://acme.okta.com:443/a?b", true), ("HTTPS://ACME.okta.com/a", true),
        ("https://id.acme.example/a", true), ("http://acme.okta.com/a", false), ("https://acme.okta.com:444/", false),
        ("https://acme.okta.com.other.example/", false), ("https://acme.okta.com@other.example/", false),
        ("https://acme.okta.com:443@other.example/", false), (#"https://acme.okta.com\@other.example/"#, false),
        ("https://acme.okta.com/a\r\nb", false), ("//acme.okta.com/a", false), ("/a", false),
    ])
    func onlyTheNamedOriginAndItsAliasesAreTrusted(url: String, isTrusted: Bool) {
        let origins = TrustedOrigins("https://acme.okta.com", aliases: ["https://id.acme.example"])
        #expect(origins.contains(url) == isTrusted)
    }

    @Test func aRefusedLinkIsNamedByItsOriginAlone() async {
        let origins = TrustedOrigins("https://acme.okta.com")
        let error = await failure { try origins.checked("https://other.example/secret?secret", name: "link") }
        #expect(error?.code == .untrustedReply && error?.message.contains("https://other.example") == true)
        #expect(error?.message.contains("secret") == false)
    }
}
