import FoundationEssentials
import Keyway
import KeywayHTTP

private let fetch = Option(
    "related-origins",
    "Allow an origin that the rp id lists in https://RPID/.well-known/webauthn, which is then fetched")
private let file = Option(
    "related-origins-file", "RPID=FILE", "Read that list from FILE, for this one rp id", isRepeatable: true)

extension Option {
    /// What every command that applies the origin rules accepts. ``Invocation/keyAccess`` reads them.
    static let relatedOriginOptions = [fetch, file]
}

extension Invocation {
    /// The lists that the options allow: an rp id's file if it has one, and otherwise the download.
    func relatedOrigins() async throws -> RelatedOrigins? {
        guard has(fetch) || has(file) else { return nil }
        var documents: [String: Data] = [:]
        for value in all(file) {
            let parts = value.split(separator: "=", maxSplits: 1).map(String.init)
            guard parts.count == 2 else {
                throw usageError("--\(file.name) takes RPID=FILE, such as example.com=list.json")
            }
            let id = try DomainName.relyingPartyID(parts[0])
            guard documents[id] == nil else { throw usageError("--\(file.name) is given twice for \(id)") }
            documents[id] = try await Input.data(parts[1])
        }
        guard has(fetch) else { return RelatedOrigins(documents: documents) }
        let online = RelatedOrigins.fetched(
            using: try HTTPClient(caFile: self[.caFile], timeout: timeout() ?? .seconds(30)))
        return RelatedOrigins { [documents] id in
            if let document = documents[id] { document } else { try await online.document(id) }
        }
    }
}
