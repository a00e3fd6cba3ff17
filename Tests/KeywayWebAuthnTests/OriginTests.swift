import KeywayWebAuthn
import Testing

@Test(arguments: [
    ("HTTPS://Example.COM:443/", "https://example.com"), ("https://example.com:8443/a?b#c", "https://example.com:8443"),
    ("http://localhost:80", "http://localhost"), ("http://app.localhost:3000", "http://app.localhost:3000"),
    ("https://example.com\\@evil.example", "https://example.com"), (" https://example.com:\n", "https://example.com"),
])
func anOriginIsWrittenAsABrowserWould(typed: String, written: String) throws {
    #expect(try Origin(typed).description == written)
}

/// From IANA's test domains and Unicode's IDNA deviations.
@Test(arguments: [
    ("Bücher.example", "xn--bcher-kva.example"), ("пример.рф", "xn--e1afmkfd.xn--p1ai"),
    ("例え.テスト", "xn--r8jz45g.xn--zckzah"), ("faß.de", "xn--fa-hia.de"),
])
func internationalNamesAreComparedInASCII(name: String, ascii: String) throws {
    #expect(try Origin("https://" + name).description == "https://" + ascii)
    #expect(try Origin("https://login." + ascii).relyingPartyID(for: name) == ascii)
}

@Test(arguments: [
    "example.com", "http://example.com", "ftp://example.com", "https://", "https://127.0.0.1", "https://[::1]",
    "https://0x7f.1", "https://user:secret@example.com", "https://example.com:99999", "https://exa mple.com",
    "https://a..example", "http://localhost.example.com",
])
func whatABrowserRefusesIsRefused(origin: String) async {
    let error = await failure { try Origin(origin) }
    #expect(error?.code == .originRefused)
    #expect(error?.description.contains("secret") == false)
}

/// The first rows are from HTML's table for "is a registrable domain suffix of or is equal to".
@Test(arguments: [
    ("example.com", "example.com", true), ("example.com", "example.com.", false),
    ("example.com.", "example.com", false),
    ("example.com", "www.example.com", true), ("com", "example.com", false), ("example", "example", true),
    ("compute.amazonaws.com", "example.compute.amazonaws.com", false),
    ("example.compute.amazonaws.com", "www.example.compute.amazonaws.com", false),
    ("amazonaws.com", "www.example.compute.amazonaws.com", false), ("amazonaws.com", "test.amazonaws.com", true),
    ("co.uk", "example.co.uk", false), ("github.io", "alice.github.io", false), ("ample.com", "example.com", false),
    ("login.example.com", "example.com", false), ("example.com:443", "example.com", false), ("", "example.com", false),
])
func anRPIDMustBelongToTheOrigin(id: String, host: String, isAllowed: Bool) async {
    let error = await failure { try Origin("https://" + host).relyingPartyID(for: id) }
    #expect(error?.exceptionName == (isAllowed ? nil : "SecurityError"))
}

@Test func theRPIDNeverHasThePort() throws {
    #expect(try Origin("https://example.com:8443").relyingPartyID(for: nil) == "example.com")
}

@Test(arguments: [
    ("https://u2f.example.com/app.json", true), ("https://example.org/app.json", false), ("http://example.com", false),
])
func anAppIDMustBeOnTheSameSite(appID: String, isAllowed: Bool) async {
    #expect(await (failure { try Origin("https://login.example.com").check(appID: appID) } == nil) == isAllowed)
}
