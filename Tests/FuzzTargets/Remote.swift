@testable import KeywayRemote

extension FuzzTarget {
    /// What another host sends to `keyway serve`: the framing, the request, and the desk's rules for it.
    static let remote = FuzzTarget(
        name: "remote",
        seeds: { try requests.map { MessageSocket.frame(try JSONValue(parsing: Bytes($0.utf8))) } },
        check: { input in
            // Mutation seldom keeps the length right, so the rest is also tried under its true one.
            let body = Bytes(input.dropFirst(4))
            return try [input, Bytes(bigEndian: UInt32(body.count)) + body].map(isAdmitted).contains(true)
        })
}

private func isAdmitted(_ input: Bytes) throws -> Bool {
    let policy = Policy(relyingPartyIDs: ["example.com"], allowsSecrets: false)
    var reader = ByteReader(input)
    let admitted = try unlessRefused {
        let request = try RemoteRequest(
            MessageSocket.message { count in
                guard let bytes = reader.bytes(count) else { throw KeywayError(.malformedInput, "it is cut short") }
                return bytes
            })
        return (request, try policy.admit(request), try policy.withholdingSecrets(from: request.options).0)
    }
    guard let (request, rpID, options) = admitted else { return false }
    try require(rpID == "example.com", "only the listed rp id is admitted")
    let used = try unlessRefused { try request.origin.relyingPartyID(for: request.relyingPartyID) }
    try require(used ?? rpID == rpID, "the client uses the rp id that was admitted")
    switch options {
    case .register(let options):
        let inputs = options.extensions
        try require(!inputs.wantsPRF && !inputs.hmacCreateSecret && inputs.largeBlob == .discouraged, "no secret")
    case .assert(let options):
        try require(!options.extensions.wantsPRF && !options.extensions.wantsLargeBlob, "no secret")
    }
    return true
}

private let requests = [
    """
    {"version": 1, "ceremony": "register", "origin": "https://login.example.com", "timeout": 60000, "waitsForKey": true,
    "options": {"rp": {"id": "example.com"}, "user": {"id": "AQ", "name": "a"}, "challenge": "AAAA",
    "pubKeyCredParams": [], "extensions": {"prf": {}, "largeBlob": {}, "appidExclude": "https://example.com/app"}}}
    """,
    """
    {"version": 1, "ceremony": "assert", "origin": "https://example.com", "topOrigin": "https://example.org",
    "timeout": 1, "options": {"challenge": "AAAA", "allowCredentials": [{"id": "AQ"}],
    "extensions": {"appid": "https://a.example.com/app", "prf": {"eval": {"first": "AQ"}}, "largeBlob": {"read": true}}}}
    """,
]
