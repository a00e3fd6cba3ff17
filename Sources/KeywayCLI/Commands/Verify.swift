import FoundationEssentials
import Keyway

private let site = Option("rp", "ID", "The rp id that the response must be for")
private let challenge = Option("challenge", "BASE64", "The challenge that was sent")
private let origin = Option("origin", "URL", "An origin to accept; https://ID by default", isRepeatable: true)
private let registration = Option("registration", "FILE", "For an assertion: the registration of its credential")
private let publicKey = Option("public-key", "COSE_BASE64", "For an assertion: its credential's public key")
private let counter = Option(
    "counter", "N", "For an assertion: the stored signature counter; by default the registration's, or 0")
private let appID = Option("app-id", "URL", "For an assertion: the U2F AppID that the options named")
private let roots = Option(
    "attestation-roots", "FILE", "For a registration: certificates that its attestation must lead to")
private let requireVerification = Option(
    "require-verification", "Refuse a response made without a PIN or a fingerprint")
private let allowCrossOrigin = Option("allow-cross-origin", "Accept a response made inside another site's frame")

extension Command {
    static let verify = Command(
        name: "verify", summary: "Check a registration or an assertion, as a server would", operands: ["[FILE]"],
        options: [
            site, challenge, origin, registration, publicKey, counter, appID, roots, requireVerification,
            allowCrossOrigin,
        ],
        details: "Exits with 8, naming the reason, if the response is refused. It knows the attestation formats none, "
            + "packed and fido-u2f, and the algorithms ES256, ES384, ES512, Ed25519, Ed448 and RS256; any other is "
            + "refused by name.",
        examples: [
            "keyway verify alice.json --rp example.com --challenge c2VydmVyLW5vbmNl",
            "keyway verify assertion.json --rp example.com --challenge c2VydmVyLW5vbmNl --registration alice.json",
        ]
    ) { invocation in
        var verifier = try Verifier(relyingPartyID: invocation.required(site), origins: invocation.all(origin))
        verifier.requiresUserVerification = invocation.has(requireVerification)
        verifier.allowsCrossOrigin = invocation.has(allowCrossOrigin)
        verifier.appID = invocation[appID]
        _ = try invocation.required(challenge)
        let expected = try invocation.base64(challenge)?.data ?? Data()
        let document = try await Input.json(invocation.operands.first)
        if JSONField(document)["response"]?["attestationObject"] != nil {
            try await check(RegistrationResponse(json: document.json()), verifier, expected, invocation)
        } else {
            try await check(AuthenticationResponse(json: document.json()), verifier, expected, invocation)
        }
    }
}

private func check(_ response: RegistrationResponse, _ verifier: Verifier, _ challenge: Data, _ invocation: Invocation)
    async throws
{
    // Otherwise a script that expects an assertion could be handed a registration, which anyone can make.
    if let stray = [registration, publicKey, counter, appID].first(where: invocation.has) {
        throw invocation.usageError("the input is a registration, and --\(stray.name) is for an assertion")
    }
    var verifier = verifier
    if let path = invocation[roots] { verifier.attestationRoots = try AttestationRoots(await Input.data(path)) }
    let verified = try verifier.verify(response, challenge: challenge)
    let model = verified.aaguid.uuidString.lowercased()
    var json = summary("registration", id: response.id, verified.state)
    json["publicKey"] = .base64URL(verified.publicKey)
    json["algorithm"] = JSONValue(verified.algorithm.rawValue)
    json["aaguid"] = JSONValue(model)
    json["format"] = JSONValue(verified.attestationFormat)
    json["attestationTrusted"] = JSONValue(verified.isAttestationTrusted)
    let trust = verified.isAttestationTrusted ? "trusted" : "not checked against any root"
    try invocation.output.result(
        json,
        rows: rows("registration", id: response.id, verified.state) + [
            ["public key", verified.publicKey.base64URL], ["algorithm", verified.algorithm.description],
            ["aaguid", model],
            ["attestation", "\(verified.attestationFormat), \(trust)"],
        ])
}

private func check(
    _ response: AuthenticationResponse, _ verifier: Verifier, _ challenge: Data, _ invocation: Invocation
)
    async throws
{
    guard !invocation.has(roots) else {
        throw invocation.usageError("the input is an assertion, and --\(roots.name) is for a registration")
    }
    var stored: (key: Data, count: UInt32)
    switch (invocation[registration], try invocation.base64(publicKey)) {
    case (nil, let key?): stored = (key.data, 0)
    case (let path?, nil):
        guard let object = AttestationObject(try await Input.registration(path).attestationObject) else {
            throw KeywayError(.invalidInput, "the attestation object in \(path) is malformed")
        }
        try response.requireCredential(object.credential.id.data)
        stored = (object.credential.encodedKey.data, object.authenticatorData.signCount)
    default: throw invocation.usageError("an assertion needs either --registration FILE or --public-key COSE_BASE64")
    }
    stored.count = try invocation.integer(counter, as: UInt32.self) ?? stored.count
    let state = try verifier.verify(response, challenge: challenge, publicKey: stored.key, signCount: stored.count)
    try invocation.output.result(
        summary("assertion", id: response.id, state), rows: rows("assertion", id: response.id, state))
}

private func summary(_ kind: String, id: Data, _ state: CredentialState) -> JSONValue {
    [
        "verified": true, "type": JSONValue(kind), "credentialId": .base64URL(id),
        "signCount": JSONValue(state.signCount),
        "userVerified": JSONValue(state.isUserVerified), "backupEligible": JSONValue(state.isBackupEligible),
        "backedUp": JSONValue(state.isBackedUp),
    ]
}

private func rows(_ kind: String, id: Data, _ state: CredentialState) -> [[String?]] {
    [
        ["valid", kind], ["credential", id.base64URL], ["counter", String(state.signCount)],
        ["user verified", state.isUserVerified ? "yes" : "no"],
    ]
}
