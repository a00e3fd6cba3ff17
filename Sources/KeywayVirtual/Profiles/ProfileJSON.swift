import FoundationEssentials

extension VirtualKey.Profile {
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
                    remedy: "`keyway virtual profiles --json` shows all the members")
            }
            try member.read(&self, JSONField(value, path: name))
        }
        guard speaksU2F || speaksCTAP2 else {
            throw KeywayError(.invalidInput, "versions names neither U2F_V2 nor a FIDO_2 version")
        }
    }

    package var jsonValue: JSONValue { JSONValue(storage: .object(Self.members.map { ($0.name, $0.write(self)) })) }

    private static let members: [Member] = [
        Member("name", \.name, read: { try $0.string() }, write: { JSONValue($0) }),
        Member("summary", \.summary, read: { try $0.string() }, write: { JSONValue($0) }),
        Member("versions", \.versions),
        Member("extensions", \.extensions),
        Member(name: "options", read: { try $0.mergeOptions($1) }, write: { $0.optionsJSON }),
        Member(
            "algorithms", \.algorithms, read: readAlgorithms, write: { JSONValue($0.map { JSONValue($0.rawValue) }) }),
        Member("transports", \.transports),
        Member(
            "pinUvAuthProtocols", \.pinProtocols, read: { try $0.elements().map { try $0.int(in: 1...2) } },
            write: { JSONValue($0.map { JSONValue($0) }) }),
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
            guard algorithm.keyKind != nil else {
                let known = KeyKind.allCases.map(\.algorithm.description).joined(separator: ", ")
                throw KeywayError(
                    .invalidInput, "\(element.path) is \(algorithm), which the virtual key lacks",
                    remedy: "choose from \(known)")
            }
            return algorithm
        }
    }

    private static func readAttestation(_ field: JSONField) throws -> AttestationKind {
        guard let kind = AttestationKind(rawValue: try field.string()) else {
            throw KeywayError(.invalidInput, "\(field.path) is not certificate, self or none")
        }
        return kind
    }
}

/// How one of a profile's properties is read from and written to JSON.
private struct Member: Sendable {
    typealias Path<Value> = WritableKeyPath<VirtualKey.Profile, Value> & Sendable

    let name: String
    let read: @Sendable (inout VirtualKey.Profile, JSONField) throws -> Void
    let write: @Sendable (VirtualKey.Profile) -> JSONValue
}

extension Member {
    init<Value>(
        _ name: String, _ path: any Path<Value>, read: @escaping @Sendable (JSONField) throws -> Value,
        write: @escaping @Sendable (Value) -> JSONValue
    ) {
        self.init(name: name, read: { $0[keyPath: path] = try read($1) }, write: { write($0[keyPath: path]) })
    }

    init(_ name: String, _ path: any Path<Bool>) {
        self.init(name, path, read: { try $0.bool() }, write: { JSONValue($0) })
    }

    init(_ name: String, _ path: any Path<[String]>) {
        self.init(name, path, read: { try $0.elements().map { try $0.string() } }, write: { .strings($0) })
    }

    init(_ name: String, _ path: any Path<Int>, _ range: ClosedRange<Int>) {
        self.init(name, path, read: { try $0.int(in: range) }, write: { JSONValue($0) })
    }

    init(_ name: String, optional path: any Path<Int?>, _ range: ClosedRange<Int>) {
        self.init(
            name, path, read: { $0.value.isNull ? nil : try $0.int(in: range) },
            write: { $0.map { JSONValue($0) } ?? .null })
    }
}

extension JSONField {
    func int(in range: ClosedRange<Int>) throws -> Int {
        let number = try int()
        guard range.contains(number) else {
            throw KeywayError(.invalidInput, "\(path) is not between \(range.lowerBound) and \(range.upperBound)")
        }
        return number
    }
}
