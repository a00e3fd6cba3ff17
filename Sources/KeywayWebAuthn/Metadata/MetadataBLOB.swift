import FoundationEssentials

/// The list of authenticator models that the FIDO Metadata Service (version 3) publishes, with their roots and status.
public struct MetadataBLOB: Sendable {
    /// The serial number, which grows with each edition.
    public let number: Int
    /// The latest day on which to download it again, such as `2026-09-01`.
    public let nextUpdate: String?
    /// FIDO's terms of use.
    public let legalHeader: String?
    /// The models that WebAuthn can meet. Entries that cannot be read are left out.
    public let models: [AuthenticatorModel]
    /// The SHA-256 of the root that its signer leads to, and that root in DER.
    package let root: (fingerprint: String, der: Bytes)
    private let modelsByIdentifier: [String: [AuthenticatorModel]]

    /// Reads a BLOB of at most 64 MiB, and checks that `mds.fidoalliance.org` signed it.
    ///
    /// - Parameters:
    ///   - contents: The file that the service publishes.
    ///   - roots: What the signer's certificate must lead to. By default it is GlobalSign Root R46 or GlobalSign Root
    ///     CA - R3, found in the BLOB or among the system's roots.
    ///   - time: When those certificates must be valid.
    public init(_ contents: Data, roots: AttestationRoots? = nil, at time: Date = Date()) throws {
        let signed = try SignedMetadata(contents)
        let root = try signed.verify(roots: roots, at: time).der()
        try self.init(payload: signed.payload(), root: root)
    }

    /// Reads a payload whose signature has been checked already.
    package init(payload: JSONValue, root: Bytes) throws {
        guard let number = payload["no"]?.int, let entries = payload["entries"]?.array else {
            throw KeywayError(.malformedInput, "the metadata BLOB lacks its serial number or its entries")
        }
        self.number = number
        self.root = (try Crypto.sha256(root).hex, root)
        nextUpdate = payload["nextUpdate"]?.string
        legalHeader = payload["legalHeader"]?.string
        models = entries.compactMap(AuthenticatorModel.init(entry:))
        modelsByIdentifier = Dictionary(
            models.flatMap { model in model.identifiers.map { ($0, [model]) } }, uniquingKeysWith: +)
    }

    /// The entry for an AAGUID, if there is one.
    public func model(aaguid: UUID) -> AuthenticatorModel? { model(identifier: aaguid.uuidString.lowercased()) }

    /// The entry for an AAGUID or a key identifier, in lower case. Of several, one with a warning comes first.
    package func model(identifier: String) -> AuthenticatorModel? {
        let entries = models(identifier: identifier)
        return entries.first(where: \.isCompromised) ?? entries.first
    }

    /// Every entry that claims the identifier.
    func models(identifier: String) -> [AuthenticatorModel] { modelsByIdentifier[identifier] ?? [] }

    /// Whether the day of ``nextUpdate`` is over, in UTC, so that a revocation may be missing.
    public func isOverdue(at time: Date = Date()) -> Bool {
        let lastSecond = nextUpdate.flatMap { try? Date("\($0.prefix(10))T23:59:59Z", strategy: .iso8601) }
        return lastSecond.map { time > $0 } ?? false
    }

    /// Whether the serial numbers of the two can be compared: they lead to one root, or each to one of FIDO's.
    package func sharesRoot(with other: MetadataBLOB) -> Bool {
        root.fingerprint == other.root.fingerprint
            || [root.fingerprint, other.root.fingerprint].allSatisfy(SignedMetadata.defaultRoots.contains)
    }
}
