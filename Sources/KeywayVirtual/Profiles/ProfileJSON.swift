import FoundationEssentials

extension VirtualKey.Profile {
    private typealias Member = ProfileMember

    /// Reads a profile: an object with the members that differ from its `base`, by default `standard`.
    ///
    /// In `options`, `null` takes an option away. A member that is unknown is refused, as it is probably misspelt.
    public init(json: Data) throws { try self.init(JSONValue(parsing: json.octets, name: "the profile")) }

    /// Every member, in the form that ``init(json:)`` reads.
    public func json() -> Data { jsonValue.json() }

    package init(_ document: JSONValue) throws {
        let root = try JSONField(document).object()
        self = try root["base"].map { try Self(named: $0.string()) } ?? .standard
        (name, summary) = ("custom", "based on \(name)")
        for (name, value) in document.members ?? [] where name != "base" {
            guard let member = Self.members.first(where: { $0.name == name }) else {
                throw KeywayError(
                    .invalidInput, "a profile has no member \(name.quoted)",
                    remedy: Remedy(
                        "the JSON of a built-in profile shows all the members",
                        hint: "`keyway virtual profiles --json` shows all the members"))
            }
            try member.read(&self, JSONField(value, path: name))
        }
        guard speaksU2F || speaksCTAP2 else {
            throw KeywayError(.invalidInput, "versions names neither U2F_V2 nor a FIDO_2 version")
        }
        guard minPINLength <= longestPIN else { throw KeywayError(.invalidInput, "minPINLength is above maxPINLength") }
    }

    package var jsonValue: JSONValue { JSONValue(storage: .object(Self.members.map { ($0.name, $0.write(self)) })) }

    /// Whether a key that was made with `stored` is of this kind. A built-in profile goes by its name, since a release
    /// may refine it, and any other by its members.
    func describes(_ stored: Self) -> Bool {
        let isBuiltIn = Self.builtIn.contains { $0.jsonValue == jsonValue }
        return isBuiltIn && name == stored.name
            || with { ($0.name, $0.summary) = (stored.name, stored.summary) }.jsonValue == stored.jsonValue
    }

    private static let members: [Member] = [
        Member("name", \.name, read: { try $0.string() }, write: { JSONValue($0) }),
        Member("summary", \.summary, read: { try $0.string() }, write: { JSONValue($0) }),
        Member("versions", \.versions),
        Member("extensions", \.extensions),
        Member(name: "options", read: { try $0.mergeOptions($1) }, write: { $0.optionsJSON }),
        Member(
            "algorithms", \.algorithms, read: readAlgorithms, write: { $0.map(\.rawValue).jsonValue }),
        Member("transports", \.transports),
        Member(
            "pinUvAuthProtocols", \.pinProtocols, read: { try $0.elements().map { try $0.int(in: 1...2) } },
            write: { $0.jsonValue }),
        Member("maxMsgSize", optional: \.maxMessageSize, 256...65535),
        Member("maxCredentialCountInList", optional: \.maxCredentialCountInList, 1...Limit.credentialListLength),
        Member("maxCredentialIdLength", optional: \.maxCredentialIDLength, 16...Limit.credentialIDBytes),
        Member("maxSerializedLargeBlobArray", \.maxLargeBlobArraySize, 1024...Limit.documentBytes),
        Member("maxCredBlobLength", \.maxCredBlobLength, 32...1024),
        Member("minPINLength", \.minPINLength, 4...63),
        Member("maxRPIDsForSetMinPINLength", \.maxRPIDsForMinPINLength, 0...255),
        Member("credentialIdLength", \.credentialIDLength, 16...Limit.credentialIDBytes),
        Member("discoverableSlots", \.discoverableSlots, 0...1_000_000),
        Member("fingerprintSlots", \.fingerprintSlots, 1...255),
        Member("fingerprintTries", \.fingerprintTries, 1...25),
        Member("touchTimeoutSeconds", \.touchTimeoutSeconds, 1...86400),
        Member("countsSignatures", \.countsSignatures),
        Member("backupEligible", \.backupEligible),
        Member("backedUp", \.backedUp),
        Member("attestation", \.attestation, read: readAttestation, write: { JSONValue($0.rawValue) }),
        Member("enterpriseRpIds", \.enterpriseRPIDs),
        Member("firmwareVersion", optional: \.firmwareVersion, 0...Int(Int32.max)),
        Member("maxPINLength", optional: \.maxPINLength, 8...63),
        Member("pinComplexityPolicy", optional: \.pinComplexityPolicy),
        Member("longTouchForReset", optional: \.longTouchForReset),
        Member("transportsForReset", \.transportsForReset),
        Member("touchTimeoutStatus", \.touchTimeoutStatus, read: readStatus, write: writeStatus),
        Member("pinRequiredStatus", \.pinRequiredStatus, read: readStatus, write: writeStatus),
        Member("selectionStatus", optional: \.selectionStatus, read: readStatus, write: writeStatus),
        Member("touchesBeforeNoCredentials", optional: \.touchesBeforeNoCredentials),
        Member("forgetsMinPINLengthRpIds", \.forgetsMinPINLengthRPIDs),
        Member("ignoresAlwaysUvToggle", \.ignoresAlwaysUVToggle),
        Member("storedRpIdLength", optional: \.storedRPIDLength, 1...253),
        Member("deletedCredentialsStillSign", \.deletedCredentialsStillSign),
        Member("keepsPowerCycleState", \.keepsPowerCycleState),
        Member("assertionEndsToken", \.assertionEndsToken),
        Member("claimsUv", \.claimsUV),
        Member("keepsU2fCredentialsApart", \.keepsU2FCredentialsApart),
    ]

    private mutating func mergeOptions(_ field: JSONField) throws {
        for (name, _) in try field.object().value.members ?? [] { options[name] = try field[name]?.bool() }
    }

    /// With `null` for what `standard` has and this lacks, so that the JSON needs no `base`.
    private var optionsJSON: JSONValue {
        let removed = Self.standard.options.mapValues { _ in JSONValue.null }
        return JSONValue(removed.merging(options.mapValues { JSONValue($0) }) { $1 })
    }

    private static func readAlgorithms(_ field: JSONField) throws -> [COSEAlgorithm] {
        try field.elements().map { element in
            let algorithm = COSEAlgorithm(rawValue: try element.int())
            guard algorithm.signingKind != nil else {
                let known = KeyKind.allCases.map(\.algorithm.description).joined(separator: ", ")
                throw KeywayError(
                    .invalidInput, "\(element.path) is \(algorithm), which the virtual key lacks",
                    remedy: "choose from \(known)")
            }
            return algorithm
        }
    }

    /// A number, or a string such as `"0x27"`, since JSON has no hexadecimal and CTAP's statuses are known by it.
    private static func readStatus(_ field: JSONField) throws -> CTAPStatus {
        guard let text = field.value.string, text.lowercased().hasPrefix("0x") else {
            return CTAPStatus(UInt8(clamping: try field.int(in: 1...255)))
        }
        guard let code = UInt8(text.dropFirst(2), radix: 16), code != 0 else {
            throw KeywayError(.invalidInput, "\(field.path) is not between 0x01 and 0xff")
        }
        return CTAPStatus(code)
    }

    private static func writeStatus(_ status: CTAPStatus) -> JSONValue { JSONValue("0x\([status.rawValue].hex)") }

    private static func readAttestation(_ field: JSONField) throws -> AttestationKind {
        guard let kind = AttestationKind(rawValue: try field.string()) else {
            throw KeywayError(.invalidInput, "\(field.path) is not certificate, self or none")
        }
        return kind
    }
}
