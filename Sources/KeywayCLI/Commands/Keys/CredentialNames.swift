import Keyway

extension Option {
    static let onlySite = Option("rp", "ID", "Only the credentials for this rp id")
}

extension Invocation {
    /// The value of `--rp` as an rp id. It must be a domain name, unless it is in a form that only a listing shows:
    /// with a scheme that is not the web's, such as `ssh:`, or with the ellipsis of a key that shortened it.
    func wantedSite() throws -> String? {
        guard let text = self[.onlySite] else { return nil }
        let scheme = text.prefix { $0 != ":" }.lowercased()
        let hasOwnScheme =
            text.contains(":") && scheme.allSatisfy(\.isLetter) && !["http", "https", "localhost"].contains(scheme)
        return hasOwnScheme || text.contains("…") ? text : try DomainName.relyingPartyID(text)
    }
}

/// How the command line names, orders and finds the credentials of a key.
extension [StoredCredential] {
    private static let shortestID = 8

    /// Those of `site`, or all if it is nil. If it has none, those whose rp id is listed as `site`, since a key may have
    /// cut a longer id short.
    func at(_ site: String?) -> Self {
        guard let site else { return self }
        let own = filter { $0.belongs(to: site) }
        return own.isEmpty ? filter { $0.relyingPartyID == site } : own
    }

    var sortedBySite: Self {
        map { ([$0.relyingPartyID, $0.account.label.lowercased(), $0.id.base64URL], $0) }
            .sorted { $0.0.lexicographicallyPrecedes($1.0) }.map(\.1)
    }

    /// How much of an id tells all of these apart. Some keys begin every id alike.
    var shortIDLength: Int {
        let ids = Set(map(\.id.base64URL))
        return (Self.shortestID...).first { length in Set(ids.map { $0.prefix(length) }).count == ids.count } ?? .max
    }

    /// The one credential of `site` that `text` means: by its id, else the start of its id, else its user name.
    func named(_ text: String, at site: String?) throws -> StoredCredential {
        let (all, start) = (at(site), text.replacing("+", with: "-").replacing("/", with: "_"))
        let byMeaning = [
            all.filter { $0.id.octets == Bytes(base64: text) },
            all.filter { text.count >= Self.shortestID && $0.id.base64URL.hasPrefix(start) },
            all.filter { !text.isEmpty && $0.account.name == text },
        ]
        let matches = byMeaning.first { !$0.isEmpty } ?? []
        if let match = matches.first, matches.count == 1 { return match }
        guard matches.isEmpty else {
            let listing = matches.map { "\($0.id.base64URL) at \($0.relyingPartyID)" }.joined(separator: ", ")
            throw KeywayError(
                .usage, "several credentials match \(text.quoted): \(listing)",
                remedy: "give the whole id of one, or name the site with --rp")
        }
        let (asSite, length) = ((try? DomainName.relyingPartyID(text)) ?? text, shortIDLength)
        if let accounts = all.at(asSite).sortedBySite.map({ "\($0.account.label) (\($0.shortID(length)))" }).listed {
            throw KeywayError(
                .usage, "\(text.quoted) is a site, where the key holds passkeys for: \(accounts)",
                remedy:
                    "name one by its id; to delete them all, give --rp \(asSite.shellQuoted) --all"
            )
        }
        throw KeywayError(
            .noCredential, "the key has no credential with the id or user name \(text.quoted)",
            remedy: "see keyway credentials list")
    }
}

extension StoredCredential {
    /// The start of its id. Two dashes would begin an option, so the first is then spelt as in standard base64.
    func shortID(_ length: Int) -> String {
        let start = id.base64URL.prefix(length)
        return start.hasPrefix("--") ? "+" + start.dropFirst() : String(start)
    }

    var json: JSONValue {
        .object([
            "id": .base64URL(id), "rpId": relyingPartyID, "userId": .base64URL(account.id), "name": account.name,
            "displayName": account.displayName, "algorithm": algorithm?.rawValue, "protection": protection?.name,
            "publicKey": publicKey.map(JSONValue.base64URL),
        ])
    }
}
