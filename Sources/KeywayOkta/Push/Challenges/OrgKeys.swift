import FoundationEssentials
import KeywayHTTP

/// The keys that sign challenges, kept in memory for as long as the org allows and at most an hour.
struct OrgKeys: Sendable {
    private struct KeySet {
        let keys: [String: PublicKey]
        let fetched = ContinuousClock.now
        let expiry: Date
    }

    private static let setLimit = 32

    let client: OrgClient
    private let sets = Locked<[String: KeySet]>([:])

    /// Finds the org's signing key with this id. Nil if the org has no such key, by a list that is no older than
    /// `receipt`.
    func key(_ kid: String, of org: Org, server: String?, receipt: ContinuousClock.Instant) async throws -> PublicKey? {
        let name = "\(org.origin) \(server ?? "")"
        if let set = sets.value[name], set.fetched > receipt || (set.expiry > Date() && set.keys[kid] != nil) {
            return set.keys[kid]
        }
        let set = try await fetch(org, server: server)
        sets.withLock { sets in
            if sets.count >= Self.setLimit { sets = [:] }
            sets[name] = set
        }
        return set.keys[kid]
    }

    private func fetch(_ org: Org, server: String?) async throws -> KeySet {
        let configuration: HTTPResponse
        do {
            configuration = try await client.openIDConfiguration(of: org, server: server)
        } catch let error as KeywayError where server != nil && error.refusal != nil && !error.isTransient {
            // The org's reply would quote the server's id, which is unverified text.
            throw ChallengeToken.untrusted("names an authorization server that the org does not have")
        }
        let url = try configuration.read("OpenID configuration") {
            try org.owned($0.text("jwks_uri"), name: "jwks_uri")
        }
        let response = try await client.get(url)
        let keys = try response.read("signing keys", Self.keys)
        return KeySet(keys: keys, expiry: Date() + Self.lifetime(response.header("Cache-Control") ?? ""))
    }

    /// The RSA signing keys of a JWK set, by kid.
    static func keys(in document: JSONField) throws -> [String: PublicKey] {
        var keys: [String: PublicKey] = [:]
        for jwk in try document.required("keys").elements().map(\.value) {
            func number(_ name: String) -> Bytes? { jwk[name]?.string.flatMap { Bytes(base64: $0) } }
            guard jwk["kty"] == "RSA", jwk["use"] ?? "sig" == "sig", let kid = jwk["kid"]?.string,
                let modulus = number("n"), let exponent = number("e")
            else { continue }
            keys[kid] = PublicKey(rsaModulus: modulus, exponent: exponent)
        }
        return keys
    }

    private static func lifetime(_ cacheControl: String) -> Double {
        let directives = cacheControl.lowercased().split(separator: ",").map { String($0).trimmed }
        if directives.contains("no-store") || directives.contains("no-cache") { return 0 }
        let maxAge = directives.first { $0.hasPrefix("max-age=") }.flatMap { UInt32($0.dropFirst(8)) }
        return Double(min(maxAge ?? 300, 3600))
    }
}
