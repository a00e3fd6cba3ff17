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
    /// The certificates from its signer to that root; empty if it was made from a payload.
    package private(set) var signerPath: [Certificate] = []
    private let modelsByIdentifier: [String: [AuthenticatorModel]]

    /// Reads a BLOB of at most 64 MiB, and checks that `mds.fidoalliance.org` signed it.
    ///
    /// - Parameters:
    ///   - contents: The file that the service publishes.
    ///   - roots: What the signer's certificate must lead to. By default it is GlobalSign Root R46 or GlobalSign Root
    ///     CA - R3, found in the BLOB or among the system's roots. The revocation lists in `roots` count, and none is
    ///     downloaded.
    ///   - time: When those certificates must be valid.
    public init(_ contents: Data, roots: AttestationRoots? = nil, at time: Date = Date()) throws {
        let signed = try SignedMetadata(contents)
        let path = try signed.verify(roots: roots, at: time)
        try self.init(payload: signed.payload(), root: path.last?.der() ?? [])
        signerPath = path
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
        return entries.first(where: \.isCompromised) ?? entries.first { $0.gravestWarning != nil } ?? entries.first
    }

    /// Every entry that claims the identifier.
    func models(identifier: String) -> [AuthenticatorModel] { modelsByIdentifier[identifier] ?? [] }

    /// Whether the day of ``nextUpdate`` is over, in UTC, so that a revocation may be missing.
    public func isOverdue(at time: Date = Date()) -> Bool { daysPastNextUpdate(at: time) >= 1 }

    /// Throws from 30 days past ``nextUpdate``. Until then, the service may be down or an update late.
    func requireCurrent(at time: Date) throws {
        guard daysPastNextUpdate(at: time) >= 30 else { return }
        throw KeywayError(
            .untrustedMetadata,
            "the metadata BLOB is not trusted: it is 30 days or more past its next update, \((nextUpdate ?? "").quoted)",
            remedy: Remedy(
                "download the metadata again; to verify something old, give the time at which it was made",
                hint:
                    "get the latest, such as with keyway metadata update; --at TIME checks something old as at that time"
            ))
    }

    /// A BLOB that names no day is never late, and one whose day cannot be read always is.
    private func daysPastNextUpdate(at time: Date) -> Double {
        guard let nextUpdate else { return 0 }
        let day = try? Date("\(nextUpdate.prefix(10))T00:00:00Z", strategy: .iso8601)
        return time.timeIntervalSince(day ?? .distantPast) / 86_400
    }

    /// Whether this is a later edition than `other`, or one whose serial number cannot be compared with it.
    package func supersedes(_ other: MetadataBLOB) -> Bool { number > other.number || !sharesRoot(with: other) }

    /// Whether the two lead to one root, or each to one of FIDO's.
    private func sharesRoot(with other: MetadataBLOB) -> Bool {
        root.fingerprint == other.root.fingerprint
            || [root.fingerprint, other.root.fingerprint].allSatisfy(SignedMetadata.defaultRoots.contains)
    }
}
