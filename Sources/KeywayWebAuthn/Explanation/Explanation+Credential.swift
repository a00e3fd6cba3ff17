import FoundationEssentials

extension Explanation {
    /// Explains a registration or an assertion. It shows as much as it can of one that a server would refuse.
    init(credential: JSONField, model: ModelLookup) throws {
        // Some pages post the response alone, or its members beside the id.
        let response = try credential["clientDataJSON"] == nil ? credential.required("response") : credential
        let attestation = response["attestationObject"]
        if attestation == nil {
            self.init(kind: "assertion", "assertion, the response to a sign-in")
        } else {
            self.init(kind: "registration", "registration, a new credential")
        }
        add("id", row: "credential id", try (credential["rawId"] ?? credential["id"])?.bytes().base64URL)
        let encoded = try response.required("clientDataJSON")
        let clientData = try JSONValue(parsing: encoded.bytes().octets, name: encoded.path)
        include(Self(clientData: clientData), as: "clientData")

        let origin = clientData["origin"]?.string.flatMap { try? Origin(url: $0) }
        if let attestation {
            try addAttestationObject(attestation, origin: origin, model: model)
        } else {
            let data = try response.required("authenticatorData")
            try addAuthenticatorData(data.bytes().octets, at: data.path, in: nil, origin: origin, model: model)
            add("userHandle", row: "user handle", try response["userHandle"]?.bytes().base64URL)
            let signature = try response["signature"]?.bytes()
            add(
                "signature", signature.map(JSONValue.base64URL), row: "signature", signature.map { "\($0.count) bytes" }
            )
        }
        add("transports", response["transports"]?.value, row: "transports", response["transports"]?.strings.listed)
        add("authenticatorAttachment", row: "attachment", credential["authenticatorAttachment"]?.value.string)
        addClientExtensions(credential["clientExtensionResults"]?.value)
    }

    init(clientData: JSONValue) {
        self.init(members: clientData.members == nil ? [:] : clientData)
        add("kind", nil)
        let labels = ["crossOrigin": "in a frame", "topOrigin": "top origin"]
        for (name, value) in clientData.members ?? [] {
            let label = labels[name] ?? (["type", "challenge", "origin"].contains(name) ? name : nil)
            let text = value.string ?? value.bool?.yesOrNo ?? value.description
            add(row: label ?? "other client data", label == nil ? "\(name): \(value)" : text)
        }
    }

    /// The format of an attestation statement, its algorithm and its certificates.
    init(statement: CBOR, format: String) {
        self.init()
        let chain = statement["x5c"]?.array?.compactMap(\.bytes) ?? statement.safetyNetChain
        let meaning =
            format == "none" ? ": nothing proves the model" : format == "packed" && chain.isEmpty ? ", self-signed" : ""
        add("format", format, row: "attestation", format + meaning)
        let algorithm = statement["alg"]?.int.map(COSEAlgorithm.init)
        add("algorithm", algorithm?.rawValue, row: "", algorithm.map { "signed with \($0)" })
        let certificates = chain.enumerated().map { Self(certificate: $1, label: "certificate \($0 + 1)") }
        add("certificates", JSONValue(certificates.map(\.json)))
        for (label, text) in certificates.flatMap(\.rows) { add(row: label, text) }
    }

    private init(certificate der: Bytes, label: String) {
        self.init(members: ["der": .base64URL(der)])
        guard let certificate = Certificate(der: der) else {
            add("problem", row: label, "cannot be read as X.509")
            return
        }
        let (subject, issuer) = (certificate.subjectName, certificate.issuerName)
        let (start, end) = (certificate.notBefore?.ISO8601Format(), certificate.notAfter?.ISO8601Format())
        add("subject", subject, row: label, subject.isEmpty ? "(no subject)" : subject)
        add("issuer", issuer, row: "", "issued by \(issuer)")
        add("serialNumber", certificate.serialNumber)
        add("notBefore", start)
        add("notAfter", end, row: "", "valid from \(start ?? "?") to \(end ?? "?")")
    }

    private mutating func addAttestationObject(_ field: JSONField, origin: Origin?, model: ModelLookup) throws {
        let bytes = try field.bytes()
        guard let map = CBOR(decoding: bytes.octets), let data = map["authData"]?.bytes, let format = map["fmt"]?.text
        else { throw KeywayError(.malformedInput, "\(field.path) is not a CBOR map with fmt and authData") }
        try addAuthenticatorData(data, at: field.path, in: AttestationObject(bytes), origin: origin, model: model)
        include(Self(statement: map["attStmt"] ?? [:], format: format), as: "attestation")
    }

    private mutating func addAuthenticatorData(
        _ bytes: Bytes, at path: String, in object: AttestationObject?, origin: Origin?, model: ModelLookup
    ) throws {
        guard let part = Self(authenticatorData: bytes, in: object, origin: origin, model: model) else {
            throw KeywayError(.malformedInput, "the authenticator data in \(path) is shorter than 37 bytes")
        }
        include(part, as: "authenticatorData")
    }

    /// prf results and large blobs are left out, because people paste this output into bug reports.
    private mutating func addClientExtensions(_ results: JSONValue?) {
        guard var results else { return }
        if results["prf"]?["results"] != nil { results["prf"]?["results"] = "(secret)" }
        if results["largeBlob"]?["blob"] != nil { results["largeBlob"]?["blob"] = "(secret)" }
        add("clientExtensionResults", results)
        add(row: "client extensions", lines: results.members?.map { "\($0): \($1)" } ?? [])
    }
}

extension CBOR {
    /// The certificates of an android-safetynet statement, which are in the header of its JWS.
    fileprivate var safetyNetChain: [Bytes] {
        let digits = String(decoding: self["response"]?.bytes?.prefix { $0 != UInt8(ascii: ".") } ?? [], as: UTF8.self)
        let header = try? Bytes(base64: digits).map { try JSONValue(parsing: $0) }
        return header?["x5c"]?.array?.compactMap { $0.string.flatMap { Bytes(base64: $0) } } ?? []
    }
}

extension Bool {
    package var yesOrNo: String { self ? "yes" : "no" }
}
