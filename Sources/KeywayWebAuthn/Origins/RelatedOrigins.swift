import FoundationEssentials

/// Lets an origin use the rp id of another site that lists it in `https://RPID/.well-known/webauthn` (WebAuthn Level 3,
/// "Using Web Authentication across related origins").
///
/// This type holds the rules and is given the documents. KeywayHTTP adds `RelatedOrigins.fetched(using:)`, which
/// downloads them.
public struct RelatedOrigins: Sendable {
    /// How many differently named sites a document may list. `example.com` and `example.co.uk` count as one.
    private static let labelLimit = 5

    /// Gives an rp id's document, or nil if there is none.
    package let document: @Sendable (_ relyingPartyID: String) async throws -> Data?

    /// Asks `document` for an rp id's `/.well-known/webauthn`, and only when that id is foreign to the origin. The id is
    /// in lower-case ASCII. Return nil to refuse it.
    public init(document: @escaping @Sendable (_ relyingPartyID: String) async throws -> Data?) {
        self.document = document
    }

    /// Uses documents that are at hand, by rp id, and refuses every other foreign rp id.
    public init(documents: [String: Data]) {
        self.init { id in try documents.first { try DomainName.ascii($0.key) == id }?.value }
    }

    /// Throws unless `document` lists `origin` under one of its first five labels.
    fileprivate static func require(_ origin: Origin, in document: Data, of id: String) throws {
        let entries = try JSONValue(parsing: document.octets, name: "its document")["origins"]?.array
        guard let entries, entries.allSatisfy({ $0.string != nil }) else {
            throw KeywayError(
                .originRefused, "its document is not an object whose origins member is an array of strings")
        }
        let listed = entries.compactMap(\.string).compactMap { try? Origin(url: $0) }
        var labels = Set<Substring>()
        for entry in listed where !DomainName.isAddress(entry.host) {
            guard let label = try DomainName.site(of: entry.host)?.prefix(while: { $0 != "." }) else { continue }
            if labels.count < labelLimit { labels.insert(label) }
            guard entry == origin else { continue }
            if labels.contains(label) { return }
            throw KeywayError(
                .originRefused, "it lists the origin past the limit of \(labelLimit) labels",
                remedy: "have \(id) list the origin earlier; example.com and example.de are one label")
        }
        guard !listed.contains(origin) else {
            throw KeywayError(.originRefused, "\(origin.host) has no registrable domain, so its entry does not count")
        }
        throw KeywayError(
            .originRefused, "it does not list the origin",
            remedy: "check the origin's scheme, host and port, or have \(id) add it to /.well-known/webauthn")
    }
}

extension Origin {
    /// Returns the rp id for a ceremony at this origin, as ``relyingPartyID(for:)`` does, but also allows a foreign rp
    /// id that lists this origin as related.
    public func relyingPartyID(for claimed: String?, relatedOrigins: RelatedOrigins?) async throws -> String {
        let refusal: KeywayError
        do {
            return try relyingPartyID(for: claimed)
        } catch let error as KeywayError where error.code == .originRefused {
            refusal = error
        }
        try requireSecureDomain()
        guard let relatedOrigins, let id = try claimed.flatMap(DomainName.ascii), !DomainName.isAddress(id) else {
            throw refusal
        }
        do {
            if let document = try await relatedOrigins.document(id) {
                try RelatedOrigins.require(self, in: document, of: id)
                Trace.log("origin: \(id) lists \(self) as a related origin")
                return id
            }
        } catch {
            let cause = KeywayError(error)
            guard cause.code != .cancelled, cause.code != .missingLibrary else { throw cause }
            // Whatever went wrong, WebAuthn makes it a SecurityError.
            let message = "the rp id \(id.quoted) does not allow \(self) as a related origin: \(cause.message)"
            throw KeywayError(.originRefused, message, remedy: cause.fullRemedy)
        }
        throw refusal
    }
}
