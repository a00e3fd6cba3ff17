import FoundationEssentials
import Keyway

private let serverOptions = Option(
    "options", "FILE", "The options that the server sent, in place of --rp and --challenge")
private let site = Option("rp", "ID", "The rp id that the response must be for")
private let challenge = Option("challenge", "BASE64", "The challenge that was sent")
private let origin = Option(
    "origin", "URL", "An origin to accept; https://ID by default, or with --options, KEYWAY_ORIGIN if it is set",
    isRepeatable: true)
private let registration = Option(
    "registration", "FILE",
    "For an assertion: its credential's record, which verify --json printed, or its registration")
private let userID = Option(
    "user-id", "BASE64", "The account's id. An assertion may name no other, and a registration's record keeps it")
private let publicKey = Option("public-key", "COSE_BASE64", "For an assertion: its credential's public key")
private let counter = Option(
    "counter", "N", "For an assertion: the stored signature counter; by default the registration's, or 0")
private let appID = Option("app-id", "URL", "For an assertion: the U2F AppID that the options named")
private let requireVerification = Option(
    "require-verification", "Refuse a response made without a PIN or a fingerprint")
private let allowCrossOrigin = Option("allow-cross-origin", "Accept a response made in a frame inside any site")
private let allowTopOrigin = Option(
    "allow-top-origin", "URL", "Accept a response made in a frame inside this site", isRepeatable: true)
private let sameBackupEligibility = Option(
    "same-backup-eligibility", "Refuse an assertion whose backup eligibility is not its registration's")

extension Command {
    static let verify = Command(
        name: "verify", summary: "Check a registration or an assertion, as a server would", operands: ["[FILE]"],
        options: [serverOptions, site, challenge, origin, registration, publicKey, userID, counter, appID]
            + Option.trustOptions + [.verificationTime, requireVerification, allowTopOrigin, allowCrossOrigin]
            + [sameBackupEligibility, .pick, .challengeIsText],
        details: "Exits with 8, naming the reason, if the response is refused. With --options, the response must be of "
            + "their kind, and meet their verification level, allow list and algorithms, even where those are misspelt. "
            + "If they have no allow list, an assertion must have a user handle.\nIt knows the "
            + "attestation "
            + "formats none, packed, fido-u2f, tpm, android-key and apple, and the algorithms ECDSA, EdDSA, RSA and, "
            + "with OpenSSL 3.5, ML-DSA. Any other is refused by name.",
        examples: [
            "keyway verify alice.json --rp example.com --challenge c2VydmVyLW5vbmNl",
            "keyway verify alice.json --options creation.json --trusted --json > record.json",
            "keyway verify assertion.json --options request.json --registration record.json",
        ]
    ) { invocation in
        let sent = try await Sent(invocation)
        var verifier = try sent.verifier(invocation)
        verifier.requiresUserVerification = invocation.has(requireVerification)
        verifier.allowsCrossOrigin = invocation.has(allowCrossOrigin)
        verifier.requiresSameBackupEligibility = invocation.has(sameBackupEligibility)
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
            if let stray = Option.findingOptions.first(where: invocation.has) {
                throw invocation.usageError("--\(stray.name) goes with --options")
            }
            _ = try (invocation.required(site), invocation.required(challenge))
            challengeBytes = try invocation.base64(challenge)?.data ?? Data()
            return
        }
        let document = try await invocation.optionsDocument(at: path, expecting: nil)
        switch document.kind {
        case .creation: creation = try CreationOptions(document).asMeant()
        case .request: request = try RequestOptions(document).asMeant()
        }
        challengeBytes = creation?.challenge ?? request?.challenge ?? Data()
        if let given = try invocation.base64(challenge), given.data != challengeBytes {
            throw invocation.usageError("--challenge differs from the challenge in the options; leave it out")
        }
    }

    /// Options without an rp id are for the origin's host, as in a browser.
    func verifier(_ invocation: Invocation) throws -> Verifier {
        let origins = invocation.all(invocation.has(serverOptions) ? .ceremonyOrigin : origin)
        let topOrigins = invocation.all(allowTopOrigin)
        guard topOrigins.isEmpty || !invocation.has(allowCrossOrigin) else {
            throw invocation.usageError("--allow-cross-origin accepts any site; leave it out for --allow-top-origin")
        }
        if let id = invocation[site] ?? creation?.relyingParty.id ?? request?.relyingPartyID {
            return try Verifier(relyingPartyID: id, origins: origins, topOrigins: topOrigins)
        }
        let hosts = Set(try origins.filter(Verifier.isWebAddress).map { try Origin(url: $0).host })
        guard let host = hosts.first, hosts.count == 1 else {
            throw invocation.usageError(
                "the options name no rp id; give --rp ID, or the one --origin that they came from")
        }
        return try Verifier(relyingPartyID: host, origins: origins, topOrigins: topOrigins)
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
    let record = CredentialRecord(
        id: response.id, publicKey: verified.publicKey, signCount: verified.state.signCount,
        userID: try invocation.account(known: verified.userHandle, from: "the options"))
    var json = record.json(type: "registration", verified.state)
    json["algorithm"] = JSONValue(verified.algorithm.rawValue)
    json["aaguid"] = JSONValue(aaguid)
    json["aaguidTrusted"] = JSONValue(verified.isAAGUIDTrusted)
    json["format"] = JSONValue(verified.attestationFormat)
    json["attestationType"] = JSONValue(verified.attestationType.rawValue)
    json["attestationTrusted"] = JSONValue(verified.isAttestationTrusted)
    json["model"] = verified.model?.jsonValue
    let trust = verified.isAttestationTrusted ? "trusted" : "not checked against any root"
    try invocation.output.result(
        json,
        rows: record.rows(type: "registration", verified.state) + [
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
    var record: CredentialRecord
    switch (invocation[registration], try invocation.base64(publicKey)) {
    case (nil, let key?): record = CredentialRecord(id: response.id, publicKey: key.data, signCount: 0)
    case (let path?, nil): record = try await CredentialRecord(path: path)
    default: throw invocation.usageError("an assertion needs either --registration FILE or --public-key COSE_BASE64")
    }
    record.userID = try invocation.account(known: record.userID, from: "the record")
    guard record.wasBackupEligible != nil || !verifier.requiresSameBackupEligibility else {
        throw invocation.usageError(
            "--same-backup-eligibility needs --registration, with a registration or a record that has backupEligible")
    }
    let verifier = try sent.request.map { try verifier.following($0, for: response) } ?? verifier
    try response.requireCredential(record.id)
    try response.requireAccount(record.userID)
    let state = try verifier.verify(
        response, challenge: sent.challengeBytes, publicKey: record.publicKey,
        signCount: invocation.integer(counter, as: UInt32.self) ?? record.signCount,
        wasBackupEligible: record.wasBackupEligible)
    record.signCount = state.signCount
    try invocation.output.result(record.json(type: "assertion", state), rows: record.rows(type: "assertion", state))
}

extension Invocation {
    /// The account's id: that of `--user-id`, which may not contradict one that is `known` from `source`.
    fileprivate func account(known: Data?, from source: String) throws -> Data? {
        guard let text = try base64(userID).flatMap({ _ in self[userID] }) else { return known }
        let given = try JSONField(JSONValue(text.trimmed), path: "--user-id").exactBytes()
        guard known ?? given == given else { throw usageError("--user-id differs from the user id in \(source)") }
        return given
    }
}
