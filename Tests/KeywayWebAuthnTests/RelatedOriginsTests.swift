import FoundationEssentials
import KeywayWebAuthn
import Testing

private func allows(_ origin: String, listed: [String]) async throws -> Bool {
    let related = RelatedOrigins(documents: ["Example.com": JSONValue.object(["origins": listed.jsonValue]).json()])
    let error = await failure { try await Origin(origin).relyingPartyID(for: "example.com", relatedOrigins: related) }
    #expect(error == nil || error?.exceptionName == "SecurityError")
    return error == nil
}

private let fiveLabels = ["a.com", "www.b.de", "c.co.uk", "d.org", "e.net"].map { "https://" + $0 }

@Test(arguments: [
    ("https://shop.example", ["HTTPS://Shop.Example:443/path"], true),
    ("https://xn--bcher-kva.example", ["https://bücher.example"], true),
    ("https://shop.example", ["http://shop.example", "https://shop.example:8443", "https://www.shop.example"], false),
    ("https://e.net", fiveLabels, true), ("https://f.com", fiveLabels + ["https://f.com"], false),
    // A label that was already seen still counts past the limit.
    ("https://login.c.fr", fiveLabels + ["https://f.com", "https://login.c.fr"], true),
    // Entries that are no URL, or have no registrable domain, use up no label.
    ("https://e.net", ["x", "android:y", "https://co.uk", "https://10.0.0.1"] + fiveLabels, true),
    ("http://localhost", ["http://localhost"], false), ("https://shop.example", [], false),
])
func relatedOriginsFollowTheSpecification(origin: String, listed: [String], isAllowed: Bool) async throws {
    #expect(try await allows(origin, listed: listed) == isAllowed)
}

@Test(arguments: [nil, "example.com", "login.example.com", "10.0.0.1", "example.org/x?", "a@example.org"])
func noDocumentIsSoughtForAnRPIDThatIsTheOriginsOwnOrNoDomain(claimed: String?) async throws {
    let related = RelatedOrigins { id in
        Issue.record("asked for \(id)")
        return nil
    }
    let origin = try Origin("https://login.example.com")
    let id = try? await origin.relyingPartyID(for: claimed, relatedOrigins: related)
    #expect(id == (try? origin.relyingPartyID(for: claimed)))
}
