import FoundationEssentials
import Keyway

private let serverOptions = Option(
    "options", "FILE", "The options that the server sent, in place of --rp and --challenge")
private let site = Option("rp", "ID", "The rp id that the response must be for")
private let challenge = Option("challenge", "BASE64", "The challenge that was sent")
private let origin = Option(
    "origin", "URL", "An origin to accept; https://ID by default, or with --options, KEYWAY_ORIGIN if it is set",
    isRepeatable: true)
private let registration = Option("registration", "FILE", "For an assertion: the registration of its credential")
private let publicKey = Option("public-key", "COSE_BASE64", "For an assertion: its credential's public key")
private let counter = Option(
    "counter", "N", "For an assertion: the stored signature counter; by default the registration's, or 0")
private let appID = Option("app-id", "URL", "For an assertion: the U2F AppID that the options named")
private let requireVerification = Option(
    "require-verification", "Refuse a response made without a PIN or a fingerprint")
private let allowCrossOrigin = Option("allow-cross-origin", "Accept a response made inside another site's frame")

extension Command {
    static let verify = Command(
        name: "verify", summary: "Check a registration or an assertion, as a server would", operands: ["[FILE]"],
        options: [serverOptions, site, challenge, origin, registration, publicKey, counter, appID] + Option.trustOptions
            + [.verificationTime, requireVerification, allowCrossOrigin],
        details: "Exits with 8, naming the reason, if the response is refused. With --options, the response must be of "
            + "their kind, and meet their verification level, allow list and algorithms.\nIt knows the attestation "
            + "formats none, packed, fido-u2f, tpm, android-key and apple, and the algorithms ECDSA, EdDSA, RSA and, "
            + "with OpenSSL 3.5, ML-DSA. Any other is refused by name.",
        examples: [
            "keyway verify alice.json --rp example.com --challenge c2VydmVyLW5vbmNl",
            "keyway verify alice.json --options creation.json --trusted",
            "keyway verify assertion.json --options request.json --registration alice.json",
        ]
    ) { invocation in
        let sent = try await Sent(invocation)
        var verifier = try sent.verifier(invocation)
        verifier.requiresUserVerification = invocation.has(requireVerification)
        verifier.allowsCrossOrigin = invocation.has(allowCrossOrigin)
        verifier.appID = invocation[appID]
        verifier.time = try invocation.verificationTime()
        let document = try await Input.json(invocation.operands.first)
        if JSONField(document)["response"]?["attestationObject"] != nil {
            try await check(RegistrationResponse(json: document.json()), verifier, sent, invocation)
        } else {
            try await check(AuthenticationResponse(json: document.json()), verifier, sent, invocation)
        }
    }
}

/// What the server sent, as far as the command line says.
private struct Sent {
    var creation: CreationOptions?
    var request: RequestOptions?
    let challengeBytes: Data

    init(_ invocation: Invocation) async throws {
        guard let path = invocation[serverOptions] else {
            _ = try (invocation.required(site), invocation.required(challenge))
            challengeBytes = try invocation.base64(challenge)?.data ?? Data()
            return
        }
        let document = try await invocation.optionsDocument(at: path, expecting: nil)
        switch document.kind {
        case .creation: creation = try CreationOptions(document)
        case .request: request = try RequestOptions(document)
        }
        challengeBytes = creation?.challenge ?? request?.challenge ?? Data()
        if let given = try invocation.base64(challenge), given.data != challengeBytes {
            throw invocation.usageError("--challenge differs from the challenge in the options; leave it out")
        }
    }

    /// Options without an rp id are for the origin's host, as in a browser.
    func verifier(_ invocation: Invocation) throws -> Verifier {
        let origins = invocation.all(invocation.has(serverOptions) ? .ceremonyOrigin : origin)
        if let id = invocation[site] ?? creation?.relyingParty.id ?? request?.relyingPartyID {
            return try Verifier(relyingPartyID: id, origins: origins)
        }
        let hosts = Set(try origins.filter(Verifier.isWebAddress).map { try Origin(url: $0).host })
        guard let host = hosts.first, hosts.count == 1 else {
            throw invocation.usageError(
                "the options name no rp id; give --rp ID, or the one --origin that they came from")
        }
        return try Verifier(relyingPartyID: host, origins: origins)
    }
}

private func wrongKind(_ response: String, options: String) -> KeywayError {
    KeywayError(
        .malformedResponse, "the response is \(response), and the options ask for \(options)",
        remedy: "give the options that it was made for")
}

private func check(_ response: RegistrationResponse, _ verifier: Verifier, _ sent: Sent, _ invocation: Invocation)
    async throws
{
    // Otherwise a script that expects an assertion could be handed a registration, which anyone can make.
    guard sent.request == nil else { throw wrongKind("a registration", options: "an assertion") }
    if let stray = [registration, publicKey, counter, appID].first(where: invocation.has) {
        throw invocation.usageError("the input is a registration, and --\(stray.name) is for an assertion")
    }
    var verifier = verifier
    try await invocation.addTrust(to: &verifier, for: response)
    let verified =
        try sent.creation.map { try verifier.verify(response, options: $0) }
        ?? verifier.verify(response, challenge: sent.challengeBytes)
    let aaguid = verified.aaguid.uuidString.lowercased()
    var json = summary("registration", id: response.id, verified.state)
    json["publicKey"] = .base64URL(verified.publicKey)
    json["algorithm"] = JSONValue(verified.algorithm.rawValue)
    json["aaguid"] = JSONValue(aaguid)
    json["aaguidTrusted"] = JSONValue(verified.isAAGUIDTrusted)
    json["format"] = JSONValue(verified.attestationFormat)
    json["attestationType"] = JSONValue(verified.attestationType.rawValue)
    json["attestationTrusted"] = JSONValue(verified.isAttestationTrusted)
    json["model"] = verified.model.map { JSONValue($0) }
    let trust = verified.isAttestationTrusted ? "trusted" : "not checked against any root"
    try invocation.output.result(
        json,
        rows: rows("registration", id: response.id, verified.state) + [
            ["public key", verified.publicKey.base64URL], ["algorithm", verified.algorithm.description],
            ["aaguid", verified.isAAGUIDTrusted ? aaguid : "\(aaguid) (only a claim)"], ["model", verified.model],
            ["attestation", "\(verified.attestationFormat), \(trust)"],
            ["attestation type", verified.attestationType.rawValue],
        ])
}

private func check(_ response: AuthenticationResponse, _ verifier: Verifier, _ sent: Sent, _ invocation: Invocation)
    async throws
{
    guard sent.creation == nil else { throw wrongKind("an assertion", options: "a registration") }
    if let stray = Option.trustOptions.first(where: invocation.has) {
        throw invocation.usageError("the input is an assertion, and --\(stray.name) is for a registration")
    }
    let verifier = try sent.request.map { try verifier.following($0, for: response) } ?? verifier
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
    let state = try verifier.verify(
        response, challenge: sent.challengeBytes, publicKey: stored.key, signCount: stored.count)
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
