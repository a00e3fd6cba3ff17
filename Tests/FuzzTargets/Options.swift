import FoundationEssentials
import KeywayVirtual

extension FuzzTarget {
    /// JSON, options, origins and the virtual key's profiles.
    static let options = FuzzTarget(
        name: "options",
        seeds: { documents.map { Bytes($0.utf8) } + [VirtualKey.Profile.fingerprint.json().octets] },
        check: { input in
            guard let json = try unlessRefused({ try JSONValue(parsing: input) }) else {
                return try checkOrigin(String(decoding: input, as: UTF8.self), claiming: nil)
            }
            try require(
                JSONValue(parsing: json.encoded).encoded == json.encoded, "JSON survives being written and read")
            try require(json.description.isPrintable, "written JSON holds no control character")
            let results = [
                try isStable(json, read: { try CreationOptions($0) }, write: { $0.json() }),
                try isStable(json, read: { try RequestOptions($0) }, write: { $0.json() }),
                try isStable(json, read: { try VirtualKey.Profile($0) }, write: { $0.json() }),
                try checkOrigin(json["origin"]?.string ?? "", claiming: json["rpId"]?.string),
            ]
            return results.contains(true)
        })
}

private func isStable<Value>(_ json: JSONValue, read: (JSONValue) throws -> Value, write: (Value) -> Data) throws
    -> Bool
{
    guard let written = try unlessRefused({ write(try read(json)) }) else { return false }
    try require(write(read(JSONValue(parsing: written))) == written, "\(Value.self) reads back what it writes")
    return true
}

private func checkOrigin(_ text: String, claiming claim: String?) throws -> Bool {
    guard let origin = try unlessRefused({ try Origin(text) }) else { return false }
    try require(Origin(origin.description) == origin, "an origin reads back what it writes")
    try require(URLComponents(string: origin.description)?.encodedHost == origin.host, "URL parsers agree on the host")
    guard let id = try unlessRefused({ try origin.relyingPartyID(for: claim) }) else { return true }
    let labels = id.split(separator: ".")
    try require(
        id == origin.host || labels.count > 1 && origin.host.split(separator: ".").suffix(labels.count) == labels[...],
        "an rp id is the host, or a parent of it below the top level")
    return true
}

private let documents = [
    """
    {"publicKey": {"rp": {"id": "example.com", "name": "Ex\\u00e4mple \\ud83d\\ude00"}, "challenge": "-_8A",
    "user": {"id": {"type": "Buffer", "data": [1, 255]}, "name": "alice", "displayName": "Alice"}, "timeout": 6e4,
    "pubKeyCredParams": [{"type": "public-key", "alg": -7}, {"alg": "-257"}], "attestation": "direct",
    "excludeCredentials": [{"type": "public-key", "id": [1, -2], "transports": ["usb"]}], "hints": ["security-key"],
    "authenticatorSelection": {"residentKey": "required", "requireResidentKey": true, "userVerification": "required",
    "authenticatorAttachment": "cross-platform"}, "extensions": {"credProps": true, "prf": {"eval": {"first": "AQ"}},
    "largeBlob": {"support": "required"}, "credBlob": "AQ==", "minPinLength": 1, "hmacCreateSecret": true,
    "credentialProtectionPolicy": "userVerificationRequired", "enforceCredentialProtectionPolicy": true,
    "appidExclude": "https://example.com/app"}}}
    """,
    """
    {"challenge": "=?BINARY?B?AQID?=", "rpId": "example.com", "timeout": "60000", "userVerification": "discouraged",
    "allowCredentials": [{"id": {"0": 1}}], "extensions": {"appid": "https://example.com/app", "getCredBlob": true,
    "largeBlob": {"write": "AQ"}, "prf": {"evalByCredential": {"AQ": {"first": "AQ", "second": "Ag"}}}}}
    """,
    #"{"origin": "https://login.example.co.uk:8443/path?query#part", "rpId": "example.co.uk"}"#,
    #"{"origin": "HTTPS://www.Bücher.example", "rpId": "xn--bcher-kva.example"}"#,
    "http://app.localhost:80",
]
